#pragma once

#include "backend/cpu/simd/block.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Rows of FLOAT are quickest in groups of this many, if they are no shorter than that.
constexpr int64_t summed_together = 4;

/// The matrices have contiguous rows, and may be the same. Each line leaves its last sum in
/// `totals`, as a DOUBLE for floats, and starts from what is there if it `continues`.
struct RunningSums {
  using Kernel = void (*)(const Block& sums, const Block& terms, BlockSize size, std::byte* totals,
                          bool continues);

  Kernel along_rows;
  Kernel down_columns;
};

/// `type` is FLOAT, DOUBLE or an integer of 64 bits.
RunningSums running_sums(ElementType type);

}  // namespace foothill::cpu::simd
