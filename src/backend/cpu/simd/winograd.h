#pragma once

// The transforms of Winograd's F(2, 3), which finds two results of a window of three with four
// products. Each lane is a channel of its own.

#include <cstddef>
#include <cstdint>

namespace foothill::cpu::simd {

/// Small grids of pixels, each with its channels side by side as FLOAT. Strides count bytes.
struct Tiles {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
  /// From one tile to the next, unless `starts` lists where each is.
  int64_t stride;
  const int64_t* starts = nullptr;
};

/// Takes whole vectors of channels. Those that give results say whether all of them are finite.
using TileTransform = bool (*)(Tiles target, Tiles source, int64_t count, int64_t channels);

/// What a tile has along one axis.
enum class TileAxis : uint8_t {
  /// One tap, one result and one point.
  plain,
  /// Three taps, two results and four points.
  three_taps,
  /// One tap and two results, whose points are the first and the last of those four.
  one_tap
};

struct WinogradKernels {
  /// To the points.
  TileTransform from_pixels;
  TileTransform from_taps;
  /// From the points, to the gradients of the taps.
  TileTransform to_taps;
  /// Between the points and the results. Null for `one_tap`.
  TileTransform from_gradients;
  TileTransform to_results;
};

/// They are not both plain.
const WinogradKernels& winograd_kernels(TileAxis down, TileAxis along);

}  // namespace foothill::cpu::simd
