#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "core/origin.h"

namespace foothill::cuda {

/// For a status that has been dealt with, which CUB would take for the result of its next launch.
void forget_last_error() noexcept;

/// Throws an Error that names the function in which a call of CUDA failed.
void check(cudaError_t status, Origin caller = Origin::here());
void check(cublasStatus_t status, Origin caller = Origin::here());

/// For releases, which may not throw. A failure is printed.
void check_release(cudaError_t status, Origin caller = Origin::here()) noexcept;
void check_release(cublasStatus_t status, Origin caller = Origin::here()) noexcept;

}  // namespace foothill::cuda
