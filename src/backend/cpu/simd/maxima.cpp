#include "backend/cpu/simd/maxima.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/maxima.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// Lets one row of the box, whose first element is at `row_place`, into a row of results.
template <int Lanes, bool IsFirst>
void pool_box_row(PooledAxis axis, const float* row, int64_t row_place, float* maxima,
                  int32_t* places) {
  const hn::CappedTag<float, Lanes> d;
  const hn::RebindToSigned<decltype(d)> di;
  constexpr int64_t step = lanes<decltype(d)>;
  constexpr int64_t vectors = Lanes / step;
  const auto dilation = hn::Set(di, static_cast<int32_t>(axis.dilation));
  for (const auto [first, count] : axis.windows) {
    const float* tap = row + first * Lanes;
    auto place = hn::Set(di, count > 0 ? static_cast<int32_t>(row_place + first) : 0);
    std::array<hn::Vec<decltype(d)>, vectors> best;
    std::array<hn::Vec<decltype(d)>, vectors> best_place;
    for (int k = 0; k < vectors; ++k) {
      best[k] = IsFirst ? hn::Set(d, -std::numeric_limits<float>::infinity())
                        : hn::Load(d, maxima + k * step);
      best_place[k] = hn::BitCast(d, IsFirst ? place : hn::Load(di, places + k * step));
    }
    for (int64_t left = count; left > 0; --left, tap += axis.dilation * Lanes) {
      for (int k = 0; k < vectors; ++k) {
        const auto value = hn::Load(d, tap + k * step);
        const auto wins = hn::Or(hn::Gt(value, best[k]), hn::Not(hn::Eq(value, value)));
        best[k] = hn::IfThenElse(wins, value, best[k]);
        best_place[k] = hn::IfThenElse(wins, hn::BitCast(d, place), best_place[k]);
      }
      place = hn::Add(place, dilation);
    }
    for (int k = 0; k < vectors; ++k) {
      hn::Store(best[k], d, maxima + k * step);
      hn::Store(hn::BitCast(di, best_place[k]), di, places + k * step);
    }
    maxima += Lanes;
    places += Lanes;
  }
}

template <int Lanes>
void pool_box(PooledBox box) {
  const auto& [z, y, x] = box.axes;
  const int64_t length = std::ssize(x.windows) * Lanes;
  for (const Span layers : z.windows) {
    for (const Span rows : y.windows) {
      if (layers.count == 0 || rows.count == 0) {
        std::fill_n(box.maxima, length, -std::numeric_limits<float>::infinity());
        std::fill_n(box.places, length, 0);
      }
      for (int64_t j = 0; j < layers.count; ++j) {
        for (int64_t k = 0; k < rows.count; ++k) {
          const int64_t layer = layers.first + j * z.dilation;
          const int64_t row = rows.first + k * y.dilation;
          (j + k == 0 ? pool_box_row<Lanes, true>
                      : pool_box_row<Lanes, false>)(x,
                                                    box.input + layer * z.stride + row * y.stride,
                                                    box.first_place + layer * z.place_stride +
                                                        row * y.place_stride,
                                                    box.maxima, box.places);
        }
      }
      box.maxima += length;
      box.places += length;
    }
  }
}

}  // namespace

void find_box_maxima(const PooledBox& box, int lanes) {
  (lanes == 4 ? pool_box<4> : lanes == 8 ? pool_box<8> : pool_box<16>)(box);
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_box_maxima);

void find_maxima(const PooledBox& box, int lanes) {
  HWY_DYNAMIC_DISPATCH(find_box_maxima)(box, lanes);
}

}  // namespace foothill::cpu::simd
#endif
