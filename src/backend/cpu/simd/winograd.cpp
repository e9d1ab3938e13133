#include "backend/cpu/simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

template <size_t Length>
using Line = std::array<hn::Vec<Floats>, Length>;

HWY_INLINE hn::Vec<Floats> halved(hn::Vec<Floats> v) { return hn::Mul(v, hn::Set(Floats(), 0.5F)); }

template <size_t Length>
struct Same {
  static constexpr int64_t inputs = Length, outputs = Length;
  static HWY_INLINE Line<outputs> apply(const Line<inputs>& x) { return x; }
};

struct Plain {
  using FromPixels = Same<1>;
  using FromTaps = Same<1>;
  using ToTaps = Same<1>;
  using FromGradients = Same<1>;
  using ToResults = Same<1>;
};

/// Those for gradients are the transposes of the others.
struct ThreeTaps {
  struct FromPixels {
    static constexpr int64_t inputs = 4, outputs = 4;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& x) {
      return {hn::Sub(x[0], x[2]), hn::Add(x[1], x[2]), hn::Sub(x[2], x[1]), hn::Sub(x[3], x[1])};
    }
  };

  struct FromTaps {
    static constexpr int64_t inputs = 3, outputs = 4;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& w) {
      const auto ends = hn::Add(w[0], w[2]);
      return {w[0], halved(hn::Add(ends, w[1])), halved(hn::Sub(ends, w[1])), w[2]};
    }
  };

  struct ToTaps {
    static constexpr int64_t inputs = 4, outputs = 3;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& m) {
      const auto mean = halved(hn::Add(m[1], m[2]));
      return {hn::Add(m[0], mean), halved(hn::Sub(m[1], m[2])), hn::Add(mean, m[3])};
    }
  };

  struct FromGradients {
    static constexpr int64_t inputs = 2, outputs = 4;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& g) {
      return {g[0], hn::Add(g[0], g[1]), hn::Sub(g[0], g[1]), g[1]};
    }
  };

  struct ToResults {
    static constexpr int64_t inputs = 4, outputs = 2;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& m) {
      return {hn::Add(hn::Add(m[1], m[2]), m[0]), hn::Add(hn::Sub(m[1], m[2]), m[3])};
    }
  };
};

struct OneTap {
  using FromPixels = Same<2>;

  struct FromTaps {
    static constexpr int64_t inputs = 1, outputs = 2;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& w) { return {w[0], w[0]}; }
  };

  struct ToTaps {
    static constexpr int64_t inputs = 2, outputs = 1;
    static HWY_INLINE Line<outputs> apply(const Line<inputs>& m) { return {hn::Add(m[0], m[1])}; }
  };
};

HWY_INLINE std::byte* start_of(const Tiles& tiles, int64_t tile) {
  return tiles.data + (tiles.starts != nullptr ? tiles.starts[tile] : tile * tiles.stride);
}

template <class Down, class Along>
bool transform(Tiles target, Tiles source, int64_t count, int64_t channels) {
  constexpr bool gives_results = Down::outputs * Along::outputs < Down::inputs * Along::inputs;
  const Floats d;
  // Only a finite number less itself is 0.
  auto residue = hn::Zero(d);
  for (int64_t tile = 0; tile < count; ++tile) {
    const std::byte* from = start_of(source, tile);
    std::byte* to = start_of(target, tile);
    for (int64_t channel = 0; channel < channels; channel += lanes<Floats>) {
      std::array<Line<Along::inputs>, Down::outputs> grid;
#pragma GCC unroll 4
      for (int64_t column = 0; column < Along::inputs; ++column) {
        Line<Down::inputs> line;
#pragma GCC unroll 4
        for (int64_t row = 0; row < Down::inputs; ++row)
          line[row] = load(d, from + column * source.column_stride + row * source.row_stride);
        const Line<Down::outputs> mapped = Down::apply(line);
#pragma GCC unroll 4
        for (int64_t row = 0; row < Down::outputs; ++row) grid[row][column] = mapped[row];
      }
#pragma GCC unroll 4
      for (int64_t row = 0; row < Down::outputs; ++row) {
        const Line<Along::outputs> mapped = Along::apply(grid[row]);
#pragma GCC unroll 4
        for (int64_t column = 0; column < Along::outputs; ++column) {
          store(d, mapped[column], to + row * target.row_stride + column * target.column_stride);
          if constexpr (gives_results)
            residue = hn::Or(residue, hn::Sub(mapped[column], mapped[column]));
        }
      }
      from += sizeof residue;
      to += sizeof residue;
    }
  }
  return hn::AllTrue(d, hn::Eq(residue, hn::Zero(d)));
}

template <class Down, class Along>
constexpr WinogradKernels kernels_of() {
  WinogradKernels kernels{transform<typename Down::FromPixels, typename Along::FromPixels>,
                          transform<typename Down::FromTaps, typename Along::FromTaps>,
                          transform<typename Down::ToTaps, typename Along::ToTaps>, nullptr,
                          nullptr};
  if constexpr (!std::same_as<Down, OneTap> && !std::same_as<Along, OneTap>) {
    kernels.from_gradients = transform<typename Down::FromGradients, typename Along::FromGradients>;
    kernels.to_results = transform<typename Down::ToResults, typename Along::ToResults>;
  }
  return kernels;
}

/// In the order of `TileAxis`.
constexpr std::array<std::array<WinogradKernels, 3>, 3> kernels{{
    {WinogradKernels{}, kernels_of<Plain, ThreeTaps>(), kernels_of<Plain, OneTap>()},
    {kernels_of<ThreeTaps, Plain>(), kernels_of<ThreeTaps, ThreeTaps>(),
     kernels_of<ThreeTaps, OneTap>()},
    {kernels_of<OneTap, Plain>(), kernels_of<OneTap, ThreeTaps>(), kernels_of<OneTap, OneTap>()},
}};

}  // namespace

const WinogradKernels* find_winograd_kernels(TileAxis down, TileAxis along) {
  return &kernels[static_cast<size_t>(down)][static_cast<size_t>(along)];
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_winograd_kernels);

const WinogradKernels& winograd_kernels(TileAxis down, TileAxis along) {
  return *HWY_DYNAMIC_DISPATCH(find_winograd_kernels)(down, along);
}

}  // namespace foothill::cpu::simd
#endif
