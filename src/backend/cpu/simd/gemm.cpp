#include "backend/cpu/simd/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// The sums fill three quarters of the registers.
constexpr int64_t rows = 6;
constexpr int64_t vectors = lanes<hn::ScalableTag<uint8_t>> == 64 ? 4 : 2;

template <typename T>
void multiply(std::byte* product, int64_t stride, const std::byte* block, const std::byte* panel,
              int64_t depth, bool accumulate) {
  const hn::ScalableTag<T> d;
  using Row = std::array<hn::Vec<decltype(d)>, vectors>;
  constexpr int64_t vector_bytes = sizeof(Row) / vectors;
  std::array<Row, rows> sums;
  for (Row& row : sums) row.fill(hn::Zero(d));

  for (int64_t k = 0; k < depth; ++k) {
    Row right;
    for (int64_t v = 0; v < vectors; ++v)
      right[v] = load(d, panel + k * sizeof(Row) + v * vector_bytes);
#pragma GCC unroll 6
    for (int64_t row = 0; row < rows; ++row) {
      const auto left = hn::Set(d, reinterpret_cast<const T*>(block)[row * depth + k]);
      for (int64_t v = 0; v < vectors; ++v) sums[row][v] = hn::MulAdd(left, right[v], sums[row][v]);
    }
  }

#pragma GCC unroll 6
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t v = 0; v < vectors; ++v) {
      std::byte* place = product + row * stride + v * vector_bytes;
      store(d, accumulate ? hn::Add(sums[row][v], load(d, place)) : sums[row][v], place);
    }
  }
}

template <typename T>
constexpr GemmKernel kernel{rows, vectors* lanes<hn::ScalableTag<T>>, multiply<T>};

}  // namespace

GemmKernel find_gemm_kernel(ElementType type) {
  return type == ElementType::float32 ? kernel<float> : kernel<double>;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_gemm_kernel);

GemmKernel gemm_kernel(ElementType type) { return HWY_DYNAMIC_DISPATCH(find_gemm_kernel)(type); }

}  // namespace foothill::cpu::simd
#endif
