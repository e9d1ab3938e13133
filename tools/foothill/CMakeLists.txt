add_executable(foothill main.cpp info.cpp run.cpp)
target_link_libraries(foothill PRIVATE foothill_core CLI11::CLI11)
target_compile_definitions(foothill PRIVATE FOOTHILL_VERSION="${PROJECT_VERSION}")
set_target_properties(foothill PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
# Parsing a command line is not worth the time that optimising CLI11 takes.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(foothill ascendcl nnopbase opapi acl_op_compiler runtime hccl acl_tdt_channel ge_runner graph)
install(TARGETS foothill RUNTIME DESTINATION bin)
