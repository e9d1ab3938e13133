#include <algorithm>
#include <utility>

#include "lower/memory/arena.h"
#include "lower/memory/fused_values.h"
#include "lower/memory/fusion.h"
#include "plan/build/reductions.h"

namespace foothill::lower {
namespace {

constexpr size_t most_fused_steps = 48;

/// Threads share the lines, and a line stays in the cache between its passes. Lines that lie side
/// by side are taken many at once, so those must be shorter.
constexpr int64_t least_lines = 8;
constexpr int64_t longest_line = 1 << 18;
constexpr int64_t longest_scattered_line = 1024;

/// Each task keeps a copy of the totals.
constexpr int64_t most_totals = 8192;

/// Null for a step that cannot be fused.
const Shape* fusible_shape(const Step& step) {
  if (const auto* reduce = step_as<Reduce>(step))
    return is_fusible(*reduce) ? &reduce->terms.shape() : nullptr;
  if (!is_elementwise(step)) return nullptr;
  const auto* copy = step_as<Copy>(step);
  return copy != nullptr ? &copy->output.shape : &step_as<Map>(step)->output.shape;
}

bool is_large(const Step& step, int64_t least_elements) {
  const Shape* shape = fusible_shape(step);
  return shape != nullptr && element_count(*shape) >= least_elements;
}

/// Alone, such a map would first spread or convert its operands in passes of their own.
bool has_hidden_passes(const Step& step) {
  const auto* map = step_as<Map>(step);
  if (map == nullptr || !is_plain_arithmetic(map->formula)) return false;
  const auto is_prepared = [&](const Formula::Argument& argument) {
    const View* view = std::get_if<View>(&argument);
    return view != nullptr && (is_half(view->type) || view->distinct().count() < view->count());
  };
  return std::ranges::any_of(map->formula.arguments, is_prepared);
}

AxisSet axes_reduced_by(const Reduce& step) {
  AxisSet axes;
  for (int axis = 0; axis < step.output.rank(); ++axis)
    axes[axis] = step.output.shape[axis] < step.terms.shape()[axis];
  return axes;
}

bool makes_good_lines(const Reduce& step) {
  const auto is_view = [](const Formula::Argument& argument) { return argument.index() == 0; };
  const View& terms = std::get<View>(*std::ranges::find_if(step.terms.arguments, is_view));
  bool has_runs = false;
  for (int axis = 0; axis < terms.rank(); ++axis)
    has_runs |= terms.strides[axis] == 1 && step.output.shape[axis] < terms.shape[axis];
  const int64_t length = terms.count() / step.output.count();
  return step.output.count() >= least_lines &&
         length <= (has_runs ? longest_line : longest_scattered_line);
}

/// Steps that share a Fused step, and the small ones between them, which go before it or after it.
class Chain {
 public:
  Chain(Plan& plan, std::span<Step> steps)
      : plan_(plan),
        shape_(*fusible_shape(steps[0])),
        steps_(steps.first(std::min(steps.size(), most_fused_steps))),
        line_axes_(choose_line_axes()),
        values_(plan, shape_, line_axes_) {
    while (members_.size() < steps_.size() && take(steps_[members_.size()])) {
    }
  }

  size_t length() const { return members_.size(); }
  bool saves_a_pass() const {
    return passes_ > 1 || (passes_ == 1 && has_hidden_passes(steps_[0]));
  }

  /// Adds its steps to the plan.
  void emit(FunctionRef<bool(BufferId)> is_needed_later) && {
    Fused fused = std::move(values_).finish([&](BufferId buffer) {
      return is_needed_later(buffer) ||
             std::ranges::count(after_, static_cast<int32_t>(buffer), &Touch::space) > 0;
    });
    std::vector<Step> after;
    auto totals = fused.totals.begin();
    for (size_t k = 0; k < members_.size(); ++k) {
      if (members_[k] == Member::before) plan_.steps().push_back(std::move(steps_[k]));
      if (members_[k] == Member::after) after.push_back(std::move(steps_[k]));
      if (members_[k] != Member::total) continue;
      View& sums = totals++->view;
      sums = plan_.temporary(sums.type, sums.shape);
      plan_.fill(Scalar::of(0), sums);
      step_as<Reduce>(steps_[k])->terms = Formula::of(sums);
      after.push_back(std::move(steps_[k]));
    }
    plan_.add(std::move(fused));
    std::ranges::move(after, std::back_inserter(plan_.steps()));
  }

 private:
  enum class Member : uint8_t { before, inside, total, after };

  bool is_small(const Step& step) const {
    int64_t most = 0;
    for_each_view(step, [&](const View& view, Access) { most = std::max(most, view.count()); });
    return most <= element_count(shape_) / 2 && !can_fault(step);
  }

  /// Those of the last reduction that a pass over the elements waits for, or else of the first.
  AxisSet choose_line_axes() const {
    std::vector<const Reduce*> reductions;
    const Reduce* chosen = nullptr;
    for (const Step& step : steps_) {
      const Shape* shape = fusible_shape(step);
      if (shape == nullptr || *shape != shape_) {
        if (is_small(step)) continue;
        break;
      }
      const auto* reduce = step_as<Reduce>(step);
      if (reduce == nullptr && !reductions.empty()) chosen = reductions.back();
      if (reduce != nullptr && makes_good_lines(*reduce)) reductions.push_back(reduce);
    }
    if (chosen == nullptr && !reductions.empty()) chosen = reductions[0];
    return chosen != nullptr ? axes_reduced_by(*chosen) : AxisSet();
  }

  bool follows_later_step(const std::vector<Touch>& touches) const {
    return std::ranges::find_first_of(after_, touches, &Touch::conflicts_with) != after_.end();
  }

  bool take(const Step& step) {
    const std::vector<Touch> touches = touches_of(step, plan_);
    const bool must_wait = follows_later_step(touches);
    if (!must_wait && join(step, touches)) return true;
    if (!is_small(step)) return false;
    const bool goes_after = must_wait || values_.conflicts_with(touches);
    if (goes_after) after_.insert(after_.end(), touches.begin(), touches.end());
    members_.push_back(goes_after ? Member::after : Member::before);
    return true;
  }

  bool join(const Step& step, const std::vector<Touch>& touches) {
    const Shape* shape = fusible_shape(step);
    const auto* reduce = step_as<Reduce>(step);
    const bool is_pass = shape != nullptr && *shape == shape_;
    if (!is_pass && (shape == nullptr || reduce != nullptr || passes_ == 0 ||
                     *shape != kept_shape(shape_, line_axes_)))
      return false;
    // Work that has nothing to do with the rest would only crowd the cache.
    const bool is_linked = passes_ == 0 || touches.back().space != Touch::arguments ||
                           values_.shares_a_view_with(touches);
    if (!is_linked || has_self_overlapping_output(step) || !values_.admits(touches)) return false;

    Member member = Member::inside;
    if (const auto* copy = step_as<Copy>(step)) {
      values_.add(Formula::of(copy->input), copy->output);
    } else if (reduce == nullptr) {
      values_.add(step_as<Map>(step)->formula, step_as<Map>(step)->output);
    } else if (line_axes_.any() && axes_reduced_by(*reduce) == line_axes_) {
      values_.add(*reduce);
    } else if (reduce->reduction == Reduction::sum && reduce->output.count() <= most_totals) {
      values_.add_to_totals(*reduce, {.type = ElementType::float64, .shape = reduce->output.shape});
      after_.push_back(touches.back());
      member = Member::total;
    } else {
      return false;
    }
    members_.push_back(member);
    passes_ += is_pass ? 1 : 0;
    return true;
  }

  Plan& plan_;
  Shape shape_;
  std::span<Step> steps_;
  AxisSet line_axes_;
  FusedValues values_;
  std::vector<Member> members_;
  std::vector<Touch> after_;
  int passes_ = 0;
};

}  // namespace

bool may_fuse(const Plan& plan, int64_t least_elements) {
  int passes = 0;
  for (const Step& step : plan.steps()) {
    if (is_large(step, least_elements)) passes += has_hidden_passes(step) ? 2 : 1;
  }
  return passes > 1;
}

void fuse(Plan& plan, int64_t least_elements) {
  const std::vector<Lifetime> lifetimes = lifetimes_in(plan);
  std::vector<Step> steps = std::exchange(plan.steps(), {});
  plan.steps().reserve(steps.size());
  for (size_t first = 0; first < steps.size();) {
    const std::span rest = std::span(steps).subspan(first);
    if (is_large(rest[0], least_elements)) {
      if (Chain chain(plan, rest); chain.saves_a_pass()) {
        first += chain.length();
        std::move(chain).emit([&](BufferId buffer) {
          return plan.buffer(buffer).role != Buffer::Role::temporary ||
                 lifetimes[static_cast<size_t>(buffer)].last >= first;
        });
        continue;
      }
    }
    plan.steps().push_back(std::move(steps[first++]));
  }
}

}  // namespace foothill::lower
