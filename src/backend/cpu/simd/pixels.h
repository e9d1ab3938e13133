#pragma once

// Moves pixels between a tensor, however it is stored, and FLOAT that has channels in its lanes.

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/element_type.h"
#include "core/rounding.h"

namespace foothill::cpu::simd {

/// Some channels of a box of pixels, in both places. The strides count bytes.
struct PixelMove {
  struct Axis {
    int64_t extent;
    int64_t stored_stride;
    int64_t float_stride;
  };

  std::byte* stored;
  int64_t channel_stride;
  std::byte* floats;
  /// From one vector of channels to the next.
  int64_t vector_stride;
  int64_t channels;
  /// It is fast if the channels or the last axis are stored side by side.
  std::array<Axis, 3> axes;
};

struct PixelKernels {
  /// Fills the last vector of each pixel with zeros.
  void (*load)(const PixelMove& move, Rounding rounding);
  /// `bias` is null, or whole vectors.
  void (*store)(const PixelMove& move, const float* bias);
};

/// For FLOAT, FLOAT16 or BF16.
PixelKernels pixel_kernels(ElementType type);

}  // namespace foothill::cpu::simd
