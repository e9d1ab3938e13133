#include "backend/cpu/simd/shift.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/shift.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/stream-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

void copy_shifted(const ShiftedRuns& given, OpenRow* streamed) {
  const hn::ScalableTag<uint8_t> d;
  constexpr int64_t step = lanes<decltype(d)>;
  constexpr int64_t lead = 4 * kibibyte;
  const ShiftedRuns runs = given;
  const int64_t last = runs.run_bytes - step;
  const int64_t last_phase = last % runs.period;

  const int64_t run_count = runs.planes.count * runs.vertical.count * runs.horizontal.count;
  const int64_t prefetch_share = ceil_divide(std::ssize(runs.upcoming), run_count);
  int64_t prefetched = 0;

  std::byte* to = runs.target;
  for (int64_t plane = 0; plane < runs.planes.count; ++plane) {
    for (int64_t y = 0; y < runs.vertical.count; ++y) {
      const std::byte* from =
          runs.source + plane * runs.planes.source_stride + y * runs.vertical.source_stride;
      const std::byte* mask = runs.masks;
      for (int64_t x = 0; x < runs.horizontal.count; ++x) {
        prefetch(runs.upcoming.data(), prefetched, prefetch_share);
        prefetched += prefetch_share;
        const auto masked = [&](int64_t place, int64_t phase) HWY_ATTR {
          return hn::And(load(d, from + place), load(d, mask + phase));
        };
        // Both kinds of store go by the target's cache lines.
        const int64_t held = place_in_line(to);
        int64_t phase = runs.period - held - step;
        const auto next = [&](int64_t place) HWY_ATTR {
          phase += step;
          phase -= phase > runs.period ? runs.period : 0;
          return masked(place, phase);
        };
        if (streamed != nullptr) {
          stream_row(*streamed, to, runs.run_bytes, next);
        } else if (last < 0) {
          std::array<std::byte, step> vector;
          store(d, masked(0, 0), vector.data());
          std::memcpy(to, vector.data(), runs.run_bytes);
        } else {
          store(d, masked(0, 0), to);
          phase = -held % step;
          for (int64_t place = phase + step; place < last; place += step) {
            prefetch(to + place, lead);
            store(d, next(place), to + place);
          }
          store(d, masked(last, last_phase), to + last);
        }
        to += runs.run_stride;
        from += runs.horizontal.source_stride;
        mask += runs.mask_stride;
      }
    }
  }
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(copy_shifted);

void copy_shifted(const ShiftedRuns& runs, OpenRow* streamed) {
  HWY_DYNAMIC_DISPATCH(copy_shifted)(runs, streamed);
}

}  // namespace foothill::cpu::simd
#endif
