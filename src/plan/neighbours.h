#pragma once

// Where the targets of a linear or cubic interpolation lie among its sources.

#include <algorithm>

#include "plan/functions/sampling.h"
#include "plan/weighting.h"

namespace foothill {

/// Sources for each target.
inline double step_of(const Weighting& axis, const Interpolation& how) {
  if (how.align_corners)
    return axis.targets > 1 ? static_cast<double>(axis.sources - 1) / (axis.targets - 1) : 0;
  return how.scale > 0 ? 1 / how.scale : static_cast<double>(axis.sources) / axis.targets;
}

class Neighbours {
 public:
  static bool describe(const Interpolation& how) {
    return how.filter == Filter::linear || how.filter == Filter::cubic;
  }

  Neighbours(const Weighting& axis, const Interpolation& how)
      : last_(axis.sources - 1),
        step_(step_of(axis, how)),
        centre_(how.align_corners ? 0 : 0.5),
        is_cubic_(how.filter == Filter::cubic) {}

  int count() const { return is_cubic_ ? 4 : 2; }

  /// Gives `visit` each of a target's sources, lowest first, and its weight.
  template <typename Visit>
  void for_each(int64_t target, Visit visit) const {
    const double place = step_ * (static_cast<double>(target) + centre_) - centre_;
    // A place may be far past the end. None is below -0.5.
    const int64_t base = place < 0                            ? (is_cubic_ ? -1 : 0)
                         : place < static_cast<double>(last_) ? static_cast<int64_t>(place)
                                                              : last_;
    const double share = std::clamp(place - static_cast<double>(base), 0.0, 1.0);
    if (!is_cubic_) {
      visit(base, 1 - share);
      visit(std::min(base + 1, last_), share);
      return;
    }
    for (int tap = -1; tap <= 2; ++tap)
      visit(std::clamp<int64_t>(base + tap, 0, last_),
            function::CubicWeight::apply(share - tap, -0.75));
  }

 private:
  int64_t last_;
  double step_;
  double centre_;
  bool is_cubic_;
};

}  // namespace foothill
