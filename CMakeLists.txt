cmake_minimum_required(VERSION 3.25)
project(Foothill VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Runs programs written for Ascend NPUs on an ordinary Linux machine")

option(FOOTHILL_BUILD_TESTS "Build the tests and the benchmark's helper" ${PROJECT_IS_TOP_LEVEL})
option(FOOTHILL_CUDA "Build the CUDA back end if nvcc is found" ON)
option(FOOTHILL_UNOPTIMISED_CUDA "Compile its kernels quickly, for a machine that will not run them" OFF)
option(FOOTHILL_SIMULATED_GPU "Also build it for the tests' simulated GPU" ${FOOTHILL_BUILD_TESTS})
option(FOOTHILL_ONE_SIMD_TARGET "Compile kernels only for the oldest processor, which is quicker" OFF)
option(FOOTHILL_COMPILE_BY_LAYER "Compile in larger units, which is quicker except after an edit" OFF)
option(FOOTHILL_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${FOOTHILL_WARNINGS_AS_ERRORS})
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# Scalar functions join truth values with & and |, so that they have no branch.
add_compile_options(-Wno-bitwise-instead-of-logical)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Subproject.cmake)
endif()

find_package(Threads REQUIRED)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(hwy 1.0.3 CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_library(SLEEF_LIBRARY sleef REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

include(cmake/Backtrace.cmake)
include(cmake/Cuda.cmake)
include(cmake/Folders.cmake)
include(cmake/Layout.cmake)
include(cmake/Generate.cmake)
include(cmake/Simd.cmake)

add_subdirectory(src)
if(FOOTHILL_BUILDS_PLUG_IN)
  add_subdirectory(src/backend/cuda)
endif()
add_subdirectory(tools/user/command)

# Another project's `install` would put libraries with the vendor's names among its own.
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(FOOTHILL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
