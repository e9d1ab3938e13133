#include "backend/cpu/simd/lines.h"

#include "plan/functions/series.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/lines.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

template <typename T>
HWY_FLATTEN void softmax_rows(T* row, BlockSize size) {
  using D = hn::ScalableTag<T>;
  const D d;
  const int64_t length = size.columns;
  for (int64_t done = 0; done < size.rows; ++done, row += length) {
    // A NaN may or may not become the peak. It spoils the total either way.
    T peak = row[0];
    if (length >= lanes<D>) {
      auto peaks = hn::LoadU(d, row + length - lanes<D>);
      for (int64_t k = 0; k < length - lanes<D>; k += lanes<D>)
        peaks = hn::Max(peaks, hn::LoadU(d, row + k));
      peak = hn::GetLane(hn::MaxOfLanes(d, peaks));
    } else {
      peak = *std::max_element(row, row + length);
    }

    // Pieces keep the chains of additions short.
    constexpr int64_t piece = 32 * lanes<D>;
    double total = 0;
    for (int64_t start = 0; start < length; start += piece) {
      const int64_t end = std::min(start + piece, length);
      for (int64_t k = start; k < end; ++k) row[k] = function::series::normal_exp(row[k] - peak);
      auto sums = hn::Zero(d);
      int64_t k = start;
      for (; k + lanes<D> <= end; k += lanes<D>) sums = hn::Add(sums, hn::LoadU(d, row + k));
      for (; k < end; ++k) total += row[k];
      total += hn::GetLane(hn::SumOfLanes(d, sums));
    }

    const auto scale = static_cast<T>(1 / total);
    for (int64_t k = 0; k < length; ++k) row[k] *= scale;
  }
}

}  // namespace

void softmax_in_vectors(ElementType type, std::byte* rows, BlockSize size) {
  if (type == ElementType::float32) return softmax_rows(reinterpret_cast<float*>(rows), size);
  softmax_rows(reinterpret_cast<double*>(rows), size);
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(softmax_in_vectors);

void softmax(ElementType type, std::byte* rows, BlockSize size) {
  HWY_DYNAMIC_DISPATCH(softmax_in_vectors)(type, rows, size);
}

}  // namespace foothill::cpu::simd
#endif
