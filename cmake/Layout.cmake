# The build folder has the layout of an installation, so that either can be used in the same way.

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib64")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib64")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/include" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
foreach(folder acl aclnn foothill hccl)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/${folder}"
       "${PROJECT_BINARY_DIR}/include/${folder}" SYMBOLIC)
endforeach()
configure_file("${CMAKE_CURRENT_LIST_DIR}/set_env.sh" "${PROJECT_BINARY_DIR}/set_env.sh" COPYONLY)

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" "${PROJECT_BINARY_DIR}/include/aclnnop"
        DESTINATION include)
install(FILES "${CMAKE_CURRENT_LIST_DIR}/set_env.sh" DESTINATION .)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION share/doc/foothill)

# torch_npu refuses an installation that lacks these folders.
foreach(package compiler opp runtime)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/${package}/version.info" CONTENT "Version=9.1.0\n")
  install(DIRECTORY "${PROJECT_BINARY_DIR}/${package}" DESTINATION .)
endforeach()
