#pragma once

#include "plan/plan.h"

namespace foothill::lower {

/// Whether two or more steps that could be fused have this many elements.
bool may_fuse(const Plan& plan, int64_t least_elements);

/// Joins neighbouring maps and reductions of one shape into Fused steps. Only the order of
/// additions changes. No input may be overwritten before it is read, and the addresses must stay as
/// they are.
void fuse(Plan& plan, int64_t least_elements);

}  // namespace foothill::lower
