file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
add_library(foothill_cuda MODULE ${sources})
target_link_libraries(foothill_cuda PRIVATE foothill_core CUDA::cudart_static CUDA::cublas)
target_link_options(foothill_cuda PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    LINKER:-z,defs)
foothill_compile_by_folder(foothill_cuda)
set_target_properties(foothill_cuda PROPERTIES CUDA_STANDARD 20 CUDA_ARCHITECTURES OFF)
set_property(GLOBAL APPEND PROPERTY FOOTHILL_LIBRARIES foothill_cuda)

set(nvcc_options
    # One pass of the slow front end serves both. Later GPUs compile its output as they load it.
    -arch=compute_80 -code=sm_80,sm_90,compute_80
    --expt-relaxed-constexpr
    # As on the CPU, a product is rounded before it is added.
    --fmad=false
    # fmt 9 takes nvcc for a compiler without constexpr.
    -DFMT_USE_CONSTEXPR=1
    # A lambda's template parameter that no argument uses, and a pointless comparison in a template.
    --diag-suppress=445,186
    -Xfatbin=-compress-all
    -Xcompiler=-fno-strict-aliasing)
set_property(TARGET foothill_cuda PROPERTY COMPILE_OPTIONS
             "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>" "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")
