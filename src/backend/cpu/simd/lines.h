#pragma once

// Kernels that work in place along contiguous lines of floats.

#include "backend/cpu/simd/block.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Takes the softmax of each row of a dense matrix of FLOAT or DOUBLE.
void softmax(ElementType type, std::byte* rows, BlockSize size);

}  // namespace foothill::cpu::simd
