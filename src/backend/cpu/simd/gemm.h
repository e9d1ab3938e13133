#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "backend/cpu/simd/lookahead.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// A matrix whose elements are at `data` + `rows[r]` + `columns[c]`.
struct Scattered {
  const std::byte* data;
  const int64_t* rows;
  const int64_t* columns;
};

/// Multiplies a matrix of any layout by a panel: a dense one of at most `columns`, whose rows are
/// padded to whole vectors. So are the contiguous rows of the product.
struct GemmKernel {
  /// It wastes nothing on a multiple of this many rows.
  int64_t rows;
  int64_t lanes;
  int64_t columns;
  void (*multiply)(Block product, Block left, const std::byte* panel, BlockSize size, int64_t depth,
                   bool accumulate);
  /// The same for at most `rows`, and panels that follow each other. It advances `ahead` at each.
  void (*sweep)(Block product, Block left, const std::byte* panels, BlockSize size, int64_t depth,
                bool accumulate, Lookahead& ahead);
  /// Only for FLOAT and DOUBLE.
  void (*multiply_scattered)(Block product, Scattered left, const std::byte* panel, BlockSize size,
                             int64_t depth, bool accumulate) = nullptr;
  /// The depth is a multiple of this.
  int64_t depth_unit = 1;
};

/// For FLOAT or DOUBLE.
GemmKernel gemm_kernel(ElementType type);

/// Each element of the operands is 32 bits of narrower ones that are neighbours in depth, and the
/// left matrix has contiguous rows. BF16 gives FLOAT, with subnormals taken as zero, and INT16 and
/// INT8 give INT32. Every processor has the one for INT16. Only `sweep` may be called.
std::optional<GemmKernel> narrow_gemm_kernel(ElementType operands);

}  // namespace foothill::cpu::simd
