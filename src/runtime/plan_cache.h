#pragma once

// Models repeat their calls, and planning one of many steps takes as long as running it on a few
// thousand elements. So each thread keeps its latest such plans, by all but their addresses.

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "plan/plan.h"

namespace foothill::runtime {

/// What was made of one call. Any thread may use it.
class KnownPlan {
 public:
  KnownPlan(std::vector<int64_t> key, Plan planned)
      : key_(std::move(key)), planned_(std::move(planned)) {}

  const std::vector<int64_t>& key() const { return key_; }
  const Plan& planned() const { return planned_; }

  /// Schedules a plan of the same call. That is done anew only if its arguments overlap otherwise.
  void schedule(Plan& plan);

 private:
  std::vector<int64_t> key_;
  Plan planned_;
  std::mutex mutex_;
  std::vector<int64_t> overlaps_;
  std::optional<Plan> scheduled_;
};

/// Gives steps to a plan that has only its arguments: those that it had last time, or else those
/// that `make_steps` adds. Returns null for a plan that is not worth keeping.
std::shared_ptr<KnownPlan> recall_or_plan(Plan& plan, size_t schema, Rounding rounding,
                                          FunctionRef<void()> make_steps);

}  // namespace foothill::runtime
