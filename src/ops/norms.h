#pragma once

#include "plan/plan.h"

namespace foothill::ops {

/// Stores the norm of some order over the axes on which `out` has one element, computed in `type`.
void add_norm(Plan& plan, const View& input, ElementType type, double order, const View& out);

}  // namespace foothill::ops
