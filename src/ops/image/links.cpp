#include "ops/image/links.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "ops/formulas.h"
#include "ops/lookups.h"
#include "ops/requirements.h"
#include "ops/results.h"
#include "ops/temporaries.h"

namespace foothill::ops {

void require_listable(double entries) {
  require(entries <= most_links,
          "one axis has {} pairs of a source and a result; expected at most {}", entries,
          most_links);
}

Links::Links(int64_t source_count, int64_t target_count, double bound)
    : source_count_(source_count), target_count_(target_count) {
  require_listable(bound);
}

void Links::add(int64_t source, int64_t target, double weight) {
  sources_.push_back(source);
  targets_.push_back(target);
  weights_.push_back(weight);
}

Links Links::reversed() && {
  std::swap(source_count_, target_count_);
  std::swap(sources_, targets_);
  return std::move(*this);
}

bool Links::is_identity() const {
  return source_count_ == target_count_ && std::ssize(sources_) == source_count_ &&
         sources_ == targets_ &&
         std::ranges::adjacent_find(sources_, std::greater_equal()) == sources_.end() &&
         std::ranges::count(weights_, 1) == source_count_;
}

void Links::apply(Plan& plan, const View& input, int axis, const View& out) const {
  plan.fill(Scalar::of(0), out);
  const View sources = listed(plan, sources_);
  const View targets = listed(plan, targets_);
  std::vector<int64_t> bits(weights_.size());
  std::ranges::transform(weights_, bits.begin(),
                         [](double x) { return std::bit_cast<int64_t>(x); });
  View weights = converted(plan, listed(plan, std::move(bits)).as(ElementType::float64), out.type);
  while (weights.rank() < out.rank() - axis) weights = weights.with_unit_axis(1);

  // The links are taken in pieces, so that their terms are never more than an image.
  Shape shape = out.shape;
  shape[axis] = std::min(std::max(source_count_, target_count_), sources.count());
  const View room = plan.temporary(out.type, shape);
  const View table = converted(plan, input, out.type);
  for (int64_t first = 0; first < sources.count(); first += shape[axis]) {
    const int64_t count = std::min(shape[axis], sources.count() - first);
    const View terms = room.slice(axis, 0, count);
    plan.add(Gather{slices_along(table, axis, sources.slice(0, first, count)), terms});
    update<function::Multiply>(plan, terms, weights.slice(0, first, count));
    plan.add(Scatter{Combine::add, terms, slices_along(out, axis, targets.slice(0, first, count))});
  }
}

void resample(Plan& plan, const View& input, const std::vector<Links>& axes, const View& out) {
  if (input.empty() || out.empty()) return plan.fill(Scalar::of(0), out);
  std::vector<int> order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](int k) { return axes[k].is_identity(); });
  // Axes that shrink come first, so that nothing on the way is larger than both ends.
  std::ranges::stable_sort(order, {}, [&](int k) {
    return static_cast<double>(axes[k].target_count()) / axes[k].source_count();
  });

  const ElementType type = working_type(input.type);
  View current = input;
  for (const int k : order) {
    const int axis = input.rank() - static_cast<int>(axes.size()) + k;
    Shape shape = current.shape;
    shape[axis] = axes[k].target_count();
    const View next = k == order.back() ? workplace(plan, type, out) : plan.temporary(type, shape);
    axes[k].apply(plan, current, axis, next);
    current = next;
  }
  plan.copy(current, out);
}

void resample_back(Plan& plan, const View& gradient, std::vector<Links> axes, const View& out) {
  for (Links& links : axes) links = std::move(links).reversed();
  resample(plan, gradient, axes, out);
}

}  // namespace foothill::ops
