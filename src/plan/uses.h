#pragma once

// What steps do with the caller's memory, for tools that watch them.

#include "plan/plan.h"

namespace foothill {

struct Use {
  const View& view;
  Access access;
  /// If the view is the table of this, only the places that its index chooses are touched.
  const Lookup* lookup;
  /// Whether the data decides how much of the view is touched.
  bool is_partial;
};

/// Leaves out temporaries, empty views, and a copy of some elements onto themselves.
void for_each_use(const Step& step, const Plan& plan, FunctionRef<void(const Use&)> visit);

/// Visits the parts of a partial use's view that are touched. The step must have passed its checks
/// and, if the use is a write with no lookup, have run.
void for_each_touched_part(const Use& use, const Step& step, const Plan& plan,
                           FunctionRef<void(const View&)> visit);

/// About how many bytes of its arguments a plan reads or writes, each counted once.
int64_t argument_bytes(const Plan& plan);

}  // namespace foothill
