#pragma once

#include "plan/plan.h"

namespace foothill::ops {

/// Every precision that the card may be told to use is met by FLOAT's.
void require_math_type(int8_t cube_math_type);

/// Multiplies the matrices in the last two axes, computing in `type`. The axes before those are
/// broadcast to the ones of `out`.
void multiply_matrices(Plan& plan, ElementType type, const View& left, const View& right,
                       const View& out);

}  // namespace foothill::ops
