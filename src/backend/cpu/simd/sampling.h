#pragma once

// Samples an image between its pixels, in FLOAT, as GridSample and its gradient do.

#include <array>
#include <cstddef>
#include <cstdint>

#include "plan/composites.h"

namespace foothill::cpu::simd {

/// Points are taken in groups of this many.
constexpr int64_t point_group = 64;

/// Some channels of one image.
struct SampledImage {
  std::byte* data;
  ElementType type;
  /// If 4, 8 or 16, each pixel is that many aligned FLOATs, and a spare one of zeros lies before
  /// the first. If 0, the planes are apart.
  int lanes;
  int64_t channels;
  /// In bytes.
  int64_t channel_stride;
  /// In the order of the coordinates. These strides count elements.
  int axes;
  std::array<int32_t, 3> extents;
  std::array<int32_t, 3> strides;
};

/// Rows with an element for each point are `pitch` apart, aligned, and have room for whole groups.
struct Points {
  /// A row for each axis.
  const float* coordinates;
  int64_t count;
  int64_t pitch;
};

/// Samples and their gradient have such a row for each lane or, with none, for each channel.
struct SamplingKernels {
  void (*sample)(const GridSample& how, const SampledImage& image, Points points, float* samples);
  /// Adds the samples' gradient to a FLOAT image, in the order of the points. It spoils the spare
  /// pixel.
  void (*spread)(const GridSample& how, const SampledImage& image, Points points,
                 const float* gradient);
  /// Adds to the gradient of the coordinates, which is laid out as they are.
  void (*add_slopes)(const GridSample& how, const SampledImage& image, Points points,
                     const float* gradient, float* slopes);
};

SamplingKernels sampling_kernels();

}  // namespace foothill::cpu::simd
