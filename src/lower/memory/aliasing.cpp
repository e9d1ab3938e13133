#include "lower/memory/aliasing.h"

#include <algorithm>
#include <memory_resource>
#include <utility>
#include <vector>

namespace foothill::lower {
namespace {

/// Whether every index names the same bytes in both views, which have one shape.
bool coincide(const Plan& plan, const View& a, const View& b) {
  if (plan.address(a) != plan.address(b) || size_of(a.type) != size_of(b.type)) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return !a.may_overlap_itself();
}

/// Where the steps of a plan write the caller's memory.
class Writes {
 public:
  explicit Writes(const Plan& plan) : plan_(plan) {
    for (size_t index = 0; index < plan.steps().size(); ++index) {
      for_each_view(plan.steps()[index], [&](const View& view, Access access) {
        if (access != Access::write || plan.buffer(view.buffer).role != Buffer::Role::output)
          return;
        if (!view.empty()) writes_.push_back({plan.extent(view, access), index, &view});
      });
    }
    if (!std::ranges::is_sorted(writes_, {}, &Write::begin))
      std::ranges::sort(writes_, {}, &Write::begin);
    uintptr_t reach = 0;
    for (Write& write : writes_) write.reach = reach = std::max(reach, write.extent.end);
  }

  /// Whether part of `input` may be written before step `reader` has read it. A write that follows
  /// the only read of its element is harmless.
  bool spoil(const View& input, size_t reader) const {
    const Extent read = plan_.extent(input, Access::read);
    auto write = std::ranges::upper_bound(writes_, read.begin, {}, &Write::reach);
    for (; write != writes_.end() && write->begin() < read.end; ++write) {
      if (write->step > reader || !write->extent.overlaps(read)) continue;
      const bool in_step = write->step == reader && is_elementwise(plan_.steps()[reader]);
      if (!in_step || !coincide(plan_, *write->view, input)) return true;
    }
    return false;
  }

 private:
  struct Write {
    Extent extent;
    size_t step;
    const View* view;
    /// The furthest end of this write and those that begin before it.
    uintptr_t reach = 0;

    uintptr_t begin() const { return extent.begin; }
  };

  const Plan& plan_;
  /// Most plans have one write, which is not worth an allocation.
  alignas(Write) std::array<std::byte, 3 * sizeof(Write)> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Write> writes_{&memory_};
};

/// Points `input` at a new temporary, and returns the step that fills it. Broadcast axes stay
/// broadcast.
Copy redirect_to_copy(Plan& plan, View& input) {
  const View distinct = input.distinct();
  const View saved = plan.temporary(input.type, distinct.shape);
  input.buffer = saved.buffer;
  input.offset = 0;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input.strides[axis] != 0) input.strides[axis] = saved.strides[axis];
  }
  return {distinct, saved};
}

}  // namespace

void protect_aliased_inputs(Plan& plan) {
  std::vector<Step>& steps = plan.steps();
  const Writes writes(plan);
  std::vector<Step> copies;
  for (size_t reader = 0; reader < steps.size(); ++reader) {
    for_each_view(steps[reader], [&](View& view, Access) {
      if (plan.buffer(view.buffer).role != Buffer::Role::input || view.empty()) return;
      if (writes.spoil(view, reader)) copies.emplace_back(redirect_to_copy(plan, view));
    });
  }
  steps.insert(steps.begin(), copies.begin(), copies.end());
}

}  // namespace foothill::lower
