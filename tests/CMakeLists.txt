find_package(GTest CONFIG REQUIRED)

add_library(foothill_test_support STATIC support/api.cpp support/kernels.cpp)
target_include_directories(foothill_test_support PUBLIC .)
target_link_libraries(foothill_test_support PUBLIC Foothill::Foothill Foothill::acl_op_compiler Foothill::hccl
                      foothill_core GTest::gmock_main)
# The sanitizers are for the library; in test code, optimising only costs build time.
target_compile_options(foothill_test_support PUBLIC -O0)
target_precompile_headers(foothill_test_support PRIVATE <gmock/gmock.h> <fmt/format.h> <future> <random>)

function(foothill_test target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE foothill_test_support)
  target_precompile_headers(${target} REUSE_FROM foothill_test_support)
  foothill_compile_by_folder(${target})
  add_test(NAME ${target} COMMAND ${target} --gtest_brief=1)
endfunction()

file(GLOB unit_tests CONFIGURE_DEPENDS */*_test.cpp)
foothill_test(foothill_tests ${unit_tests})
foothill_test(foothill_stress runtime/stress.cpp)

file(GLOB scenarios CONFIGURE_DEPENDS check/scenarios/*.cpp)
add_executable(foothill_scenarios ${scenarios})
target_link_libraries(foothill_scenarios PRIVATE Foothill::Foothill Threads::Threads)
target_compile_options(foothill_scenarios PRIVATE -O0 -g)
foothill_compile_by_folder(foothill_scenarios)

add_subdirectory(fuzz)
if(FOOTHILL_SIMULATED_GPU AND CUDAToolkit_FOUND)
  add_subdirectory(cuda)
endif()
