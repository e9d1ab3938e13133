# Options for files that Highway compiles once for each target that is left enabled. On x86 the
# lowest is SSSE3, as the emulated target would double the build time.

set(FOOTHILL_VECTORISE $<$<NOT:$<CONFIG:Debug,Sanitized>>:-O3>)
set(FOOTHILL_SIMD_OPTIONS ${FOOTHILL_VECTORISE} -DHWY_BROKEN_EMU128=0)
# In a sanitized build these checks would double the time, and kernels have nothing for them to find.
if(CMAKE_BUILD_TYPE STREQUAL "Sanitized")
  list(APPEND FOOTHILL_SIMD_OPTIONS -fno-sanitize=null,vptr,object-size -fno-sanitize-address-use-after-scope)
endif()
if(FOOTHILL_ONE_SIMD_TARGET)
  list(APPEND FOOTHILL_SIMD_OPTIONS -DHWY_COMPILE_ONLY_STATIC)
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND FOOTHILL_SIMD_OPTIONS -mssse3 -DHWY_WANT_AVX3_DL
       "-DHWY_DISABLED_TARGETS=~(HWY_AVX3_DL|HWY_AVX2|HWY_SSSE3)")
  # A sanitized build only runs where it is made, so it has only that processor's kernels.
  if(CMAKE_BUILD_TYPE STREQUAL "Sanitized" AND NOT FOOTHILL_ONE_SIMD_TARGET)
    list(APPEND FOOTHILL_SIMD_OPTIONS -march=native -DHWY_COMPILE_ONLY_STATIC)
  endif()
else()
  list(APPEND FOOTHILL_SIMD_OPTIONS -DHWY_COMPILE_ONLY_STATIC "-DHWY_DISABLED_TARGETS=~(HWY_NEON|HWY_EMU128)")
endif()
# Highway's NEON target names this extension, and GCC inlines its vectors only where that is on. No
# kernel uses it, so a processor may lack it.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  list(APPEND FOOTHILL_SIMD_OPTIONS -march=armv8-a+crypto)
endif()
