#pragma once

// Resizing, averaging, and the gradients of padding and unfolding are all linear along each axis.

#include <vector>

#include "plan/plan.h"

namespace foothill::ops {

/// A sparse matrix that changes one axis: each link adds a weighted source to a target.
class Links {
 public:
  /// Refuses an axis that would need too many links. `bound` is no less than their number.
  Links(int64_t source_count, int64_t target_count, double bound);

  void add(int64_t source, int64_t target, double weight = 1);

  /// The same links the other way, which carry gradients.
  Links reversed() &&;

  int64_t source_count() const { return source_count_; }
  int64_t target_count() const { return target_count_; }
  bool is_identity() const;

  /// `out` is FLOAT or DOUBLE, and its elements do not overlap.
  void apply(Plan& plan, const View& input, int axis, const View& out) const;

 private:
  int64_t source_count_;
  int64_t target_count_;
  std::vector<int64_t> sources_;
  std::vector<int64_t> targets_;
  std::vector<double> weights_;
};

/// The most entries in any table that a planner makes for one axis.
constexpr int64_t most_links = int64_t{1} << 27;

void require_listable(double entries);

/// Changes each of the last axes by its links.
void resample(Plan& plan, const View& input, const std::vector<Links>& axes, const View& out);

/// The gradient of that.
void resample_back(Plan& plan, const View& gradient, std::vector<Links> axes, const View& out);

}  // namespace foothill::ops
