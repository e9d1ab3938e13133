#include "backend/cpu/simd/lanewise.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/lanewise.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t vector_bytes = lanes<Floats> * sizeof(float);
/// Enough sums to hide the latency, and all of a 3 x 3 window's.
constexpr int64_t most_rows = 9;
constexpr int64_t fewer_rows = 4;

template <int64_t Rows>
HWY_INLINE void multiply_strip(std::byte* results, int64_t stride, Scattered left,
                               const std::byte* column, BlockSize size, bool accumulate) {
  const Floats d;
  std::array<hn::Vec<Floats>, Rows> sums;
  std::array<const std::byte*, Rows> starts;
#pragma GCC unroll 9
  for (int64_t row = 0; row < Rows; ++row) {
    // Missing rows repeat the last.
    starts[row] = left.data + left.rows[std::min(row, size.rows - 1)];
    sums[row] = hn::Zero(d);
  }
  for (int64_t k = 0; k < size.columns; ++k) {
    const auto factor = load(d, column + k * vector_bytes);
#pragma GCC unroll 9
    for (int64_t row = 0; row < Rows; ++row)
      sums[row] = hn::MulAdd(load(d, starts[row] + left.columns[k]), factor, sums[row]);
  }
#pragma GCC unroll 9
  for (int64_t row = 0; row < Rows; ++row, results += stride) {
    if (row >= size.rows) break;
    store(d, accumulate ? hn::Add(sums[row], load(d, results)) : sums[row], results);
  }
}

void multiply(std::byte* sums, int64_t stride, Scattered left, const std::byte* column,
              BlockSize size, bool accumulate) {
  for (; size.rows >= most_rows; size.rows -= most_rows) {
    multiply_strip<most_rows>(sums, stride, left, column, {most_rows, size.columns}, accumulate);
    sums += most_rows * stride;
    left.rows += most_rows;
  }
  if (size.rows > fewer_rows) {
    multiply_strip<most_rows - 1>(sums, stride, left, column, size, accumulate);
  } else if (size.rows > 0) {
    multiply_strip<fewer_rows>(sums, stride, left, column, size, accumulate);
  }
}

void add_lanes(std::byte* totals, int64_t stride, const std::byte* vectors, int64_t count) {
  const Floats d;
  for (int64_t k = 0; k < count; ++k) {
    *reinterpret_cast<float*>(totals + k * stride) =
        hn::GetLane(hn::SumOfLanes(d, load(d, vectors + k * vector_bytes)));
  }
}

void add_vectors(std::byte* sums, const std::byte* vectors, int64_t count) {
  const Floats d;
  for (int64_t done = 0; done < count * vector_bytes; done += vector_bytes)
    store(d, hn::Add(load(d, sums + done), load(d, vectors + done)), sums + done);
}

}  // namespace

LanewiseKernels find_lanewise_kernels() {
  return {most_rows, lanes<Floats>, multiply, add_lanes, add_vectors};
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_lanewise_kernels);

LanewiseKernels lanewise_kernels() { return HWY_DYNAMIC_DISPATCH(find_lanewise_kernels)(); }

}  // namespace foothill::cpu::simd
#endif
