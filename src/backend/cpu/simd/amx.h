#pragma once

#include "backend/cpu/simd/gemm.h"

namespace foothill::cpu::simd {

/// A narrow kernel for BF16 or INT8 on Intel's matrix unit, if this process may use one.
std::optional<GemmKernel> amx_kernel(ElementType operands);

}  // namespace foothill::cpu::simd
