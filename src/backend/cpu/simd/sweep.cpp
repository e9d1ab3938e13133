#include "backend/cpu/simd/sweep.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/sweep.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/narrowing-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t width = lanes<Floats>;
constexpr int64_t strip_rows = 8;

template <typename T, size_t Rows>
HWY_INLINE void store_rows(const std::array<hn::Vec<Floats>, Rows>& sums, std::byte* target,
                           int64_t stride) {
#pragma GCC unroll 8
  for (size_t row = 0; row < Rows; ++row, target += stride)
    store_narrowed<T>(Floats(), sums[row], target);
}

template <int64_t Height, int64_t Rows>
HWY_NOINLINE void sweep_strip(const Sweep& given, int64_t top) {
  // A byte store could change one that is only referred to.
  const Sweep s = given;
  const Floats d;
  for (int64_t done = 0; done < s.size.columns; done += width) {
    const int64_t column = overlapping(done, width, s.size.columns);
    const std::byte* corner = s.plane + top * s.row_stride + column * sizeof(float);
    const std::byte* tap = s.taps;
    std::array<hn::Vec<Floats>, Rows> sums;
    sums.fill(hn::Set(d, s.bias));
    for (int64_t stack = 0; stack < s.stacks; ++stack) {
      std::array<hn::Vec<Floats>, Height> factors;
#pragma GCC unroll 7
      for (int64_t k = 0; k < Height; ++k, tap += s.tap_stride)
        factors[k] = hn::Set(d, *reinterpret_cast<const float*>(tap));
      const std::byte* source = corner + s.stack_offsets[stack];
#pragma GCC unroll 14
      for (int64_t row = 0; row < Rows + Height - 1; ++row, source += s.row_stride) {
        const auto pixels = load(d, source);
#pragma GCC unroll 7
        for (int64_t k = 0; k < Height; ++k) {
          if (row >= k && row - k < Rows)
            sums[row - k] = hn::MulAdd(pixels, factors[k], sums[row - k]);
        }
      }
    }
    std::byte* const target = s.results.at(top, column);
    if (s.type == ElementType::float32) {
      store_rows<float>(sums, target, s.results.row_stride);
    } else if (s.type == ElementType::bfloat16) {
      store_rows<BFloat16>(sums, target, s.results.row_stride);
    } else {
      store_rows<Float16>(sums, target, s.results.row_stride);
    }
  }
}

template <int64_t Height>
void sweep_plane(const Sweep& s) {
  const int64_t rows = s.size.rows;
  int64_t top = 0;
  for (; rows >= strip_rows && top + strip_rows / 2 <= rows; top += strip_rows)
    sweep_strip<Height, strip_rows>(s, overlapping(top, strip_rows, rows));
  for (; top < rows; ++top) sweep_strip<Height, 1>(s, top);
}

template <int64_t Height>
constexpr SweepKernel kernel{Height, strip_rows, sweep_plane<Height>};

}  // namespace

SweepKernel find_sweep_kernel(int64_t rows) {
  if (rows % 7 == 0) return kernel<7>;
  if (rows % 5 == 0) return kernel<5>;
  return rows % 3 == 0 ? kernel<3> : kernel<1>;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_sweep_kernel);

SweepKernel sweep_kernel(int64_t rows) { return HWY_DYNAMIC_DISPATCH(find_sweep_kernel)(rows); }

}  // namespace foothill::cpu::simd
#endif
