#include "backend/array.h"

namespace foothill {

Array Array::of(const View& view, const Plan& plan) {
  // An empty view has no address to offset, and its strides were never checked.
  const bool empty = view.empty();
  Array array{empty ? nullptr : plan.address(view), view.type, view.shape, view.strides};
  for (int axis = 0; axis < view.rank(); ++axis) {
    array.strides[axis] = view.shape[axis] > 1 && !empty ? view.strides[axis] * array.width() : 0;
  }
  return array;
}

Array Array::dense(std::byte* data, ElementType type, const Shape& shape) {
  Array array{data, type, shape, row_major_strides(shape)};
  for (int axis = 0; axis < shape.size(); ++axis) {
    array.strides[axis] *= shape[axis] > 1 ? array.width() : 0;
  }
  return array;
}

Array Array::broadcast(const Scalar& value, const Shape& shape) {
  return {const_cast<std::byte*>(value.data()), value.type(), shape, Dims::filled(shape.size(), 0)};
}

int64_t Array::distinct_bytes() const {
  int64_t bytes = width();
  for (int axis = 0; axis < shape.size(); ++axis) bytes *= strides[axis] != 0 ? shape[axis] : 1;
  return bytes;
}

bool Array::is_contiguous() const {
  int64_t expected = width();
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

Array Array::slice(int axis, int64_t first, int64_t count) const {
  Array part = *this;
  part.data += first * strides[axis];
  part.shape[axis] = count;
  if (count == 1) part.strides[axis] = 0;
  return part;
}

Array Array::reversed(int axis) const {
  Array result = *this;
  result.data += (shape[axis] - 1) * strides[axis];
  result.strides[axis] = -strides[axis];
  return result;
}

int64_t Array::drop_last_axis() {
  shape.take(shape.size() - 1);
  return strides.take(strides.size() - 1);
}

InlineVector<Array, max_inputs> inputs_of(const Formula& formula, const Plan& plan) {
  InlineVector<Array, max_inputs> inputs;
  for (const Formula::Argument& argument : formula.arguments) {
    if (const View* view = std::get_if<View>(&argument)) inputs.push_back(Array::of(*view, plan));
  }
  return inputs;
}

}  // namespace foothill
