#include <algorithm>

#include "lower/memory/touch.h"

namespace foothill::lower {
namespace {

/// The strides and extents that say where a view's elements are, in any order of its axes.
std::vector<std::pair<int64_t, int64_t>> placement_of(const View& view) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] > 0)
      axes.emplace_back(view.strides[axis], view.shape[axis]);
  }
  std::ranges::sort(axes);
  return axes;
}

}  // namespace

bool Touch::conflicts_with(const Touch& other) const {
  const bool commutes = kind == other.kind && kind != Kind::write;
  return space == other.space && !commutes && begin < other.end && other.begin < end;
}

bool Touch::keeps_step_with(const Touch& other, int64_t units) const {
  if (pitch == 0 || pitch != other.pitch) return false;
  const int64_t period = pitch * units;
  const int64_t distance = other.begin - begin;
  const bool has_outer_axes = end - begin > period || other.end - other.begin > period;
  for (const int64_t turns : {0, 1, -1}) {
    const int64_t shift = has_outer_axes ? distance % period + turns * period : distance;
    if (std::max(width, shift + other.width) - std::min<int64_t>(shift, 0) <= pitch) return true;
  }
  return distance == 0 && cut.scale == other.cut.scale &&
         size_of(view->type) == size_of(other.view->type) &&
         placement_of(*view) == placement_of(*other.view) && !view->distinct().may_overlap_itself();
}

bool Touch::fits_slots(int64_t units) const {
  return pitch > 0 && begin % (pitch * units) + width <= pitch;
}

Touch touch_of(const View& view, Touch::Kind kind, const Plan& plan) {
  const Buffer& buffer = plan.buffer(view.buffer);
  const auto base = buffer.is_argument() ? reinterpret_cast<intptr_t>(buffer.address) : 0;
  return {&view, kind, buffer.is_argument() ? Touch::arguments : static_cast<int32_t>(view.buffer),
          base + view.first_byte(), base + view.end_byte()};
}

std::vector<Touch> touches_of(const Step& step, const Plan& plan) {
  using enum Touch::Kind;
  const auto* scatter = step_as<Scatter>(step);
  const bool adds = scatter != nullptr && scatter->combine == Combine::add;
  std::vector<Touch> touches;
  touches.reserve(max_inputs + 1);
  for_each_view(step, [&](const View& view, Access access) {
    touches.push_back(touch_of(view, access == Access::read ? read : adds ? add : write, plan));
  });
  if (const auto* fused = step_as<Fused>(step)) {
    for (Touch& touch : std::span(touches).last(fused->totals.size())) touch.kind = add;
  }
  return touches;
}

std::vector<Touch> touches_of(const Step& step, const Plan& plan, const Division& division,
                              int64_t units) {
  std::vector<Touch> touches = touches_of(step, plan);
  for (size_t k = 0; k < touches.size(); ++k) {
    Touch& touch = touches[k];
    if (division.axes[k] < 0) continue;
    const View& view = *touch.view;
    const int size = size_of(view.type);
    touch.cut = {division.axes[k], division.extent / units};
    touch.pitch = view.strides[touch.cut.axis] * touch.cut.scale * size;
    touch.width = size;
    for (int axis = 0; touch.pitch > 0 && axis < view.rank(); ++axis) {
      const int64_t stride = view.strides[axis] * size;
      if (stride % (touch.pitch * units) == 0) continue;
      touch.width += ((axis == touch.cut.axis ? touch.cut.scale : view.shape[axis]) - 1) * stride;
    }
  }
  return touches;
}

}  // namespace foothill::lower
