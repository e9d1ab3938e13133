#pragma once

// The geometry of a window that slides over an image and its padding. The padding is never stored:
// the window's taps and positions are cut into patches that lie wholly inside the image.

#include <string_view>
#include <vector>

#include "plan/plan.h"

namespace foothill::ops {

/// Along one axis, tap t at position p is at `p * stride + t * dilation - before`.
struct Slide {
  int64_t taps;
  int64_t dilation;
  int64_t positions;
  int64_t stride;
  int64_t before;
  /// Of the image.
  int64_t extent;

  int64_t place(int64_t tap, int64_t position) const {
    return position * stride + tap * dilation - before;
  }
  bool stays_inside() const { return before <= 0 && place(taps - 1, positions - 1) < extent; }
  bool is_identity() const {
    return taps == 1 && stride == 1 && before == 0 && positions == extent;
  }

  /// Taps and positions change roles, and reach the same places.
  Slide exchanged() const { return {positions, stride, taps, dilation, before, extent}; }
};

struct Range {
  int64_t first;
  int64_t count;
};

struct Patch {
  Range taps;
  Range positions;
};

/// Runs of taps that are inside the image at the same positions.
std::vector<Patch> patches_of(const Slide& slide);

/// What a patch covers. `axis` becomes two: the taps, then the positions.
View under(const View& image, int axis, const Slide& slide, const Patch& patch);

/// Counts the positions of a slide that has all else. With `partial`, a last window may overhang
/// the padding.
void count_positions(Slide& slide, int64_t after, bool partial, const Tensor& image, int axis);

/// Expands a list that has one value, or one for each of `axes`. An empty one gives `fallback`, if
/// there is one.
Dims per_axis(std::string_view name, IntArray values, int axes, int64_t lowest,
              const Dims& fallback = {});

/// With the channels ahead of the image's own axes, whatever its format.
Tensor channels_first(const Tensor& images);

/// The same for an output, which must then have this shape.
View channels_first(const Tensor& out, const Shape& expected);

}  // namespace foothill::ops
