#pragma once

// The maxima of windows and their places, for planes that lie side by side.

#include <array>
#include <cstdint>
#include <span>

#include "plan/windows.h"

namespace foothill::cpu::simd {

struct PooledAxis {
  /// Counted from the first element of the box.
  std::span<const Span> windows;
  int64_t dilation;
  /// How far a step along the axis moves in the box, in floats, and in the numbering of places.
  int64_t stride;
  int64_t place_stride;
};

/// All three arrays are (z, y, x, lane), and aligned to a cache line.
struct PooledBox {
  std::array<PooledAxis, 3> axes;
  const float* input;
  int64_t first_place;
  float* maxima;
  int32_t* places;
};

/// As Pool does, for 4, 8 or 16 lanes.
void find_maxima(const PooledBox& box, int lanes);

}  // namespace foothill::cpu::simd
