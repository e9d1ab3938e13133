# Undoes those of a parent project's settings that would make Foothill wrong, unlinkable or slow.

set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_DEBUG_POSTFIX "")
add_compile_options(-fno-fast-math -fvisibility=default -fexceptions $<$<CONFIG:>:-O2>)
