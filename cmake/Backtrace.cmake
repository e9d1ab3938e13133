# libbacktrace turns addresses into source lines. GCC brings it, in folders that only GCC searches.

set(gcc_folders ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
find_library(BACKTRACE_LIBRARY backtrace HINTS ${gcc_folders} REQUIRED)
find_path(BACKTRACE_INCLUDE_DIR backtrace.h HINTS ${gcc_folders} PATH_SUFFIXES include REQUIRED)

add_library(foothill_backtrace INTERFACE)
target_link_libraries(foothill_backtrace INTERFACE "${BACKTRACE_LIBRARY}")
# Last, as GCC's other headers are there too, and clang must use its own.
target_compile_options(foothill_backtrace INTERFACE "-idirafter${BACKTRACE_INCLUDE_DIR}")
