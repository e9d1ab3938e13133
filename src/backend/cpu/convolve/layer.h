#pragma once

// A convolution over two axes, as its methods see it. They work on FLOAT with channels in the
// lanes, and convert a region at a time, so any layout will do and no tensor is copied whole.

#include <algorithm>
#include <array>
#include <optional>

#include "plan/plan.h"

namespace foothill::cpu::convolve {

constexpr int64_t float_bytes = sizeof(float);

/// The image, the row and the column. For filters, the input channel and the two of a tap.
using Triple = std::array<int64_t, 3>;

constexpr int64_t volume(const Triple& size) { return size[0] * size[1] * size[2]; }

struct Region {
  Triple first;
  Triple size;

  friend bool operator==(const Region&, const Region&) = default;
};

/// FLOAT in working memory, with room for whole vectors of channels. Strides count bytes.
struct Pixels {
  std::byte* data;
  Triple strides;
  /// From one vector of channels to the next.
  int64_t vector_stride;

  static Pixels dense(std::byte* data, const Triple& size, int64_t stride, int64_t vector_stride) {
    return {data, {size[1] * size[2] * stride, size[2] * stride, stride}, vector_stride};
  }

  /// Its rows and columns, of which it has `size`, in reverse.
  Pixels turned_round(const Triple& size) const {
    return {data + (size[1] - 1) * strides[1] + (size[2] - 1) * strides[2],
            {strides[0], -strides[1], -strides[2]},
            vector_stride};
  }
};

/// Images, or filters whose channels are those of the output. Strides count bytes.
struct Channels {
  std::byte* data;
  ElementType type;
  /// What loading does to its elements.
  Rounding rounding;
  int64_t count;
  int64_t stride;
  int64_t group_stride;
  Triple shape;
  Triple strides;

  /// In the first channel.
  std::byte* at(const Triple& index) const {
    return data + index[0] * strides[0] + index[1] * strides[1] + index[2] * strides[2];
  }
  Channels part(int64_t group, Span channels) const;
  /// The channels change places with the first of the other axes.
  Channels exchanged() const;
  /// The groups as the channels, where each has one.
  Channels across(int64_t groups) const;

  void load(const Pixels& target, const Region& region) const;
  /// `bias` is null, or whole vectors.
  void store(const Pixels& source, const Region& region, const float* bias = nullptr) const;
};

using Slides = std::array<Slide, 2>;

/// For a stride of 1: how the window, turned round, slides over the positions to give the image.
constexpr Slide reversed(const Slide& slide) {
  return {slide.taps,
          slide.dilation,
          slide.extent,
          1,
          (slide.taps - 1) * slide.dilation - slide.before,
          slide.positions};
}

struct Layer {
  static Layer of(const Convolution& step, const Plan& plan);

  bool is_depthwise() const { return input.count == 1 && output.count == 1; }
  int64_t taps() const { return slides[0].taps * slides[1].taps; }
  /// The filters' taps for some input channels.
  Region window(Span inputs) const {
    return {{inputs.first, 0, 0}, {inputs.count, slides[0].taps, slides[1].taps}};
  }
  /// For a depthwise layer: one group, in which each channel has its own window.
  Layer across_groups() const;
  /// Returns `room`, or null if there is no bias.
  const float* load_bias(float* room, int64_t group, Span outputs) const;

  int64_t groups;
  Channels input;
  Channels filters;
  std::optional<Channels> bias;
  Channels output;
  Slides slides;
  bool transposed;
  /// Of a vector of FLOAT.
  int64_t lanes;
};

/// The piece of [0, extent) that begins at `first`.
constexpr Span piece_at(int64_t first, int64_t length, int64_t extent) {
  return {first, std::min(length, extent - first)};
}

}  // namespace foothill::cpu::convolve
