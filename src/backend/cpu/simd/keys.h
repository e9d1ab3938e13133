#pragma once

#include "backend/cpu/simd/kernel.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Applies `order_key`. The type is not complex.
Kernel key_kernel(ElementType type);

}  // namespace foothill::cpu::simd
