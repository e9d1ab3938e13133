#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Multiplies a block of `rows` x `depth` by a panel of `depth` x `columns`, both contiguous. The
/// rows of the product are `stride` bytes apart.
struct GemmKernel {
  int64_t rows;
  int64_t columns;
  void (*multiply)(std::byte* product, int64_t stride, const std::byte* block,
                   const std::byte* panel, int64_t depth, bool accumulate);
};

/// For FLOAT or DOUBLE.
GemmKernel gemm_kernel(ElementType type);

}  // namespace foothill::cpu::simd
