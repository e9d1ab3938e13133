#pragma once

// How nvcc runs a kernel. Tests put a header in place of this one, and run the kernels on the host.

#include <cuda_runtime.h>

#include "backend/cuda/geometry.h"
#include "backend/cuda/status.h"
#include "backend/cuda/stream.h"

namespace foothill::cuda {

template <typename Kernel>
__global__ void __launch_bounds__(block_threads)
    run_blocks(const __grid_constant__ Kernel kernel, const int64_t blocks) {
  __shared__ typename Kernel::Shared shared;
  for (int64_t block = blockIdx.x; block < blocks; block += gridDim.x) {
#pragma unroll
    for (int phase = 0; phase < Kernel::phases; ++phase) {
      kernel(phase, block, static_cast<int>(threadIdx.x), shared);
      if (Kernel::phases > 1) __syncthreads();
    }
  }
}

template <typename Kernel>
void launch_blocks(Stream& stream, int64_t blocks, Kernel kernel) {
  void* arguments[] = {&kernel, &blocks};
  check(cudaLaunchKernel(run_blocks<Kernel>, dim3(grid_for(blocks)), dim3(block_threads), arguments,
                         0, stream.handle()));
}

}  // namespace foothill::cuda
