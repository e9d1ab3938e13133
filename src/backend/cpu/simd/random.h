#pragma once

#include <cstddef>
#include <cstdint>

#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Each block of Philox gives 16 bytes of FLOAT or DOUBLE from [0, 1). The offset is half of the
/// counter, so no two offsets share a block.
void draw_blocks(ElementType type, std::byte* numbers, int64_t seed, int64_t offset, int64_t first,
                 int64_t count);

}  // namespace foothill::cpu::simd
