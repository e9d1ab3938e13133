#include "core/view.h"

#include <algorithm>
#include <utility>

namespace foothill {

int64_t View::end_byte() const {
  if (empty()) return first_byte();
  int64_t last = offset;
  for (int axis = 0; axis < rank(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return (last + 1) * size_of(type);
}

std::optional<int64_t> View::uniform_stride() const {
  if (empty()) return 1;
  std::optional<int64_t> step;
  int64_t inner_span = 0;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    if (!step) step = strides[axis];
    if (strides[axis] - inner_span != *step) return std::nullopt;
    inner_span += (shape[axis] - 1) * strides[axis];
  }
  return step.value_or(1);
}

bool View::may_overlap_itself() const {
  if (empty()) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) continue;
    int64_t finer_span = 0;
    for (int other = 0; other < rank(); ++other) {
      if (std::pair(strides[other], other) < std::pair(strides[axis], axis)) {
        finer_span += (shape[other] - 1) * strides[other];
      }
    }
    if (strides[axis] <= finer_span) return true;
  }
  return false;
}

View View::split(int axis, IntArray extents) const {
  View result = *this;
  result.shape.take(axis);
  const int64_t stride = result.strides.take(axis);
  int64_t inner_count = 1;
  for (size_t part = extents.size(); part-- > 0;) {
    result.shape.insert(axis, extents[part]);
    result.strides.insert(axis, extents[part] > 1 ? inner_count * stride : 0);
    inner_count *= extents[part];
  }
  return result;
}

View View::with_unit_axis(int axis) const {
  View result = *this;
  result.shape.insert(axis, 1);
  result.strides.insert(axis, 0);
  return result;
}

std::optional<View> View::merged(int first, int last) const {
  View result = *this;
  View inner{buffer, type};
  for (int axis = first; axis < last; ++axis) {
    inner.shape.push_back(result.shape.take(first));
    inner.strides.push_back(result.strides.take(first));
  }
  const std::optional<int64_t> stride = inner.uniform_stride();
  if (!stride) return std::nullopt;
  result.shape.insert(first, inner.count());
  result.strides.insert(first, inner.count() > 1 ? *stride : 0);
  return result;
}

View View::slice(int axis, int64_t first, int64_t length, int64_t step) const {
  View result = *this;
  if (length > 0) result.offset += first * strides[axis];
  result.shape[axis] = length;
  result.strides[axis] = length > 1 ? strides[axis] * step : 0;
  return result;
}

View View::at(int axis, int64_t index) const {
  View result = slice(axis, index, 1);
  result.shape.take(axis);
  result.strides.take(axis);
  return result;
}

View View::moved(int from, int to) const {
  View result = *this;
  result.shape.insert(to, result.shape.take(from));
  result.strides.insert(to, result.strides.take(from));
  return result;
}

View View::diagonal(int first, int second) const {
  View result = *this;
  result.shape[first] = std::min(shape[first], result.shape.take(second));
  result.strides[first] += result.strides.take(second);
  if (result.shape[first] <= 1) result.strides[first] = 0;
  return result;
}

View View::broadcast(const Shape& target) const {
  View result{buffer, type, offset, target, target};
  const int added = target.size() - rank();
  for (int axis = 0; axis < target.size(); ++axis) {
    result.strides[axis] = axis >= added && shape[axis - added] > 1 ? strides[axis - added] : 0;
  }
  return result;
}

View View::distinct() const {
  View result = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides[axis] == 0) result.shape[axis] = std::min<int64_t>(shape[axis], 1);
  }
  return result;
}

View View::components() const {
  if (!is_complex(type)) return with_unit_axis(rank());
  View result = as(component_of(type));
  result.offset *= 2;
  for (int64_t& stride : result.strides) stride *= 2;
  result.shape.push_back(2);
  result.strides.push_back(1);
  return result;
}

View View::as(ElementType other) const {
  View result = *this;
  result.type = other;
  return result;
}

}  // namespace foothill
