# The plug-in is built when nvcc is found. Nothing else needs CUDA.

include(CheckLanguage)
if(FOOTHILL_CUDA OR FOOTHILL_SIMULATED_GPU)
  find_package(CUDAToolkit 12.3 QUIET)
endif()
if(FOOTHILL_CUDA AND CUDAToolkit_FOUND)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    enable_language(CUDA)
    # Debian 12's CMake is one release too old to know this.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    set(FOOTHILL_BUILDS_PLUG_IN ON)
  endif()
endif()
