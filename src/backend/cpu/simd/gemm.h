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
  /// Null for pairs.
  void (*multiply_scattered)(Block product, Scattered left, const std::byte* panel, BlockSize size,
                             int64_t depth, bool accumulate);
};

/// For FLOAT or DOUBLE, or for INT32, whose operands are pairs of INT16 that are neighbours in
/// depth.
GemmKernel gemm_kernel(ElementType type);

/// Where the processor has one: each element of the operands is two BF16 that are neighbours in
/// depth, and the product is FLOAT. It takes subnormals as zero.
std::optional<GemmKernel> bfloat16_pair_kernel();

}  // namespace foothill::cpu::simd
