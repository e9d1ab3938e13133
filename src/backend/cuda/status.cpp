#include "backend/cuda/status.h"

#include <cstdio>

#include "core/error.h"

namespace foothill::cuda {

void forget_last_error() noexcept { static_cast<void>(cudaGetLastError()); }

void check(cudaError_t status, Origin caller) {
  if (status == cudaSuccess) return;
  forget_last_error();
  fail(status == cudaErrorMemoryAllocation ? Status::out_of_memory : Status::kernel_fault,
       "CUDA says \"{}\" ({}, in {})", cudaGetErrorString(status), cudaGetErrorName(status),
       caller.function);
}

void check(cublasStatus_t status, Origin caller) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Status::out_of_memory : Status::kernel_fault,
       "cuBLAS says \"{}\" (in {})", cublasGetStatusString(status), caller.function);
}

void check_release(cudaError_t status, Origin caller) noexcept {
  if (status == cudaSuccess || status == cudaErrorCudartUnloading) return;
  forget_last_error();
  std::fprintf(stderr, "foothill: CUDA says \"%s\" (in %s)\n", cudaGetErrorString(status),
               caller.function);
}

void check_release(cublasStatus_t status, Origin caller) noexcept {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  std::fprintf(stderr, "foothill: cuBLAS says \"%s\" (in %s)\n", cublasGetStatusString(status),
               caller.function);
}

}  // namespace foothill::cuda
