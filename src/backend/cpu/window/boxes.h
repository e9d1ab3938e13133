#pragma once

// Kernels on images take them a box at a time, and copy each into the layout that suits them.

#include <algorithm>
#include <bit>

#include "backend/array.h"
#include "core/arithmetic.h"

namespace foothill::cpu {

/// A span of each axis.
using Box = InlineVector<Span, max_axes>;

/// Boxes that cover a shape. They are numbered with the first axis changing fastest, so what a
/// kernel has worked out about the later ones lasts from box to box.
struct Boxes {
  Shape shape;
  Shape piece = shape;

  int64_t count() const {
    int64_t boxes = 1;
    for (int axis = 0; axis < shape.size(); ++axis) boxes *= ceil_divide(shape[axis], piece[axis]);
    return boxes;
  }

  Box at(int64_t number) const {
    Box box;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const int64_t pieces = ceil_divide(shape[axis], piece[axis]);
      const int64_t first = number % pieces * piece[axis];
      box.push_back({first, std::min(piece[axis], shape[axis] - first)});
      number /= pieces;
    }
    return box;
  }

  /// Halves the pieces of one axis, down to `least`, for as long as boxes are too large.
  void shrink(int axis, int64_t least, FunctionRef<bool()> is_too_large) {
    while (piece[axis] >= 2 * std::max<int64_t>(least, 1) && is_too_large())
      piece[axis] = ceil_divide(piece[axis], 2);
  }
};

inline Array cropped(Array array, const Box& box) {
  for (int axis = 0; axis < box.size(); ++axis) {
    array.data += box[axis].first * array.strides[axis];
    array.shape[axis] = box[axis].count;
    if (box[axis].count == 1) array.strides[axis] = 0;
  }
  return array;
}

/// Planes that are worked on side by side, one in each lane of a vector.
constexpr int64_t most_lanes = 16;

/// 4, 8 or 16.
inline int lanes_for(int64_t planes) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(planes, 4, most_lanes)));
}

/// Lays out (plane, ...) with the planes innermost, and room for `lanes` of them.
inline Array interleaved(std::byte* data, ElementType type, const Shape& shape, int lanes) {
  Array array = Array::dense(data, type, shape);
  for (int64_t& stride : array.strides) stride *= lanes;
  array.strides[0] = shape[0] > 1 ? array.width() : 0;
  return array;
}

/// Copies planes into that layout as FLOAT, with zeros in the spare lanes.
void interleave(std::byte* data, const Array& planes, int lanes);

}  // namespace foothill::cpu
