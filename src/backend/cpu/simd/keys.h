#pragma once

#include "backend/cpu/simd/kernel.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Applies `order_key`. The type is not complex.
Kernel key_kernel(ElementType type);

constexpr int64_t most_ranked = 96;

/// Gives each key its place in the stable order, by comparing it with all the others. Both arrays
/// have room for `most_ranked`.
void rank(const int32_t* keys, int64_t count, int32_t* ranks);
void rank(const int64_t* keys, int64_t count, int64_t* ranks);

}  // namespace foothill::cpu::simd
