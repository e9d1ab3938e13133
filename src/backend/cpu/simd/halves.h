#pragma once

#include "backend/cpu/simd/kernel.h"
#include "plan/formula.h"

namespace foothill::cpu::simd {

/// The four basic operations on halves, or halves and floats, computed in FLOAT. They are too quick
/// to be worth separate conversions. Null for any other function or types.
Kernel half_kernel(FunctionId function, ElementType left, ElementType right, ElementType result);

}  // namespace foothill::cpu::simd
