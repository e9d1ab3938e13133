#include "backend/cpu/simd/gemm.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// The sums fill three quarters of the registers.
constexpr int64_t rows = 6;
constexpr int64_t most_vectors = lanes<hn::ScalableTag<uint8_t>> == 64 ? 4 : 2;

struct Plain {
  template <class V>
  static HWY_INLINE V add_product(V sum, V a, V b) {
    return hn::MulAdd(a, b, sum);
  }
};

/// Highway 1.0 does not know this instruction.
struct Paired {
  template <class V>
  static HWY_INLINE V add_product(V sum, V a, V b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

/// Each lane of the operands is two INT16.
struct PairedIntegers {
  template <class V>
  static HWY_INLINE V add_product(V sum, V a, V b) {
#if HWY_TARGET == HWY_AVX3_DL
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
#else
    const hn::ScalableTag<int32_t> d;
    const hn::ScalableTag<int16_t> halves;
    auto rest = hn::Zero(d);
    const auto some = hn::ReorderWidenMulAccumulate(d, hn::BitCast(halves, a),
                                                    hn::BitCast(halves, b), hn::Zero(d), rest);
    return hn::Add(sum, hn::RearrangeToOddPlusEven(some, rest));
#endif
  }
};

HWY_INLINE const std::byte* row_of(const Block& left, int64_t row) { return left.at(row, 0); }
HWY_INLINE const std::byte* row_of(const Scattered& left, int64_t row) {
  return left.data + left.rows[row];
}
HWY_INLINE int64_t column_of(const Block& left, int64_t k) { return k * left.column_stride; }
HWY_INLINE int64_t column_of(const Scattered& left, int64_t k) { return left.columns[k]; }

template <typename T, typename Arithmetic, int64_t Vectors, typename Left>
HWY_INLINE void multiply_strip(Block product, Left left, int64_t first, const std::byte* panel,
                               int64_t count, int64_t depth, bool accumulate) {
  const hn::ScalableTag<T> d;
  using Row = std::array<hn::Vec<decltype(d)>, Vectors>;
  constexpr int64_t vector_bytes = sizeof(Row) / Vectors;
  std::array<Row, rows> sums;
  std::array<const std::byte*, rows> starts;
#pragma GCC unroll 6
  for (int64_t row = 0; row < rows; ++row) {
    // Missing rows repeat the last.
    starts[row] = row_of(left, first + std::min(row, count - 1));
    for (int64_t v = 0; v < Vectors; ++v) {
      sums[row][v] = hn::Zero(d);
      __builtin_prefetch(product.at(std::min(row, count - 1), 0) + v * vector_bytes, 1);
    }
  }

#pragma GCC unroll 4
  for (int64_t k = 0; k < depth; ++k, panel += sizeof(Row)) {
    const int64_t offset = column_of(left, k);
    Row right;
    for (int64_t v = 0; v < Vectors; ++v) right[v] = load(d, panel + v * vector_bytes);
#pragma GCC unroll 6
    for (int64_t row = 0; row < rows; ++row) {
      T factor;
      std::memcpy(&factor, starts[row] + offset, sizeof factor);
      for (int64_t v = 0; v < Vectors; ++v)
        sums[row][v] = Arithmetic::add_product(sums[row][v], hn::Set(d, factor), right[v]);
    }
  }

#pragma GCC unroll 6
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t v = 0; v < Vectors && row < count; ++v) {
      std::byte* place = product.at(row, 0) + v * vector_bytes;
      store(d, accumulate ? hn::Add(sums[row][v], load(d, place)) : sums[row][v], place);
    }
  }
}

template <typename T, typename Arithmetic, typename Left, int64_t Vectors = most_vectors>
void multiply(Block product, Left left, const std::byte* panel, BlockSize size, int64_t depth,
              bool accumulate) {
  if constexpr (Vectors > 1) {
    if (size.columns <= (Vectors - 1) * lanes<hn::ScalableTag<T>>)
      return multiply<T, Arithmetic, Left, Vectors - 1>(product, left, panel, size, depth,
                                                        accumulate);
  }
  for (int64_t row = 0; row < size.rows; row += rows) {
    multiply_strip<T, Arithmetic, Vectors>(product.from(row, 0), left, row, panel,
                                           std::min(rows, size.rows - row), depth, accumulate);
  }
}

template <typename T, typename Arithmetic>
void sweep(Block product, Block left, const std::byte* panels, BlockSize size, int64_t depth,
           bool accumulate, Lookahead& ahead) {
  constexpr int64_t width = most_vectors * lanes<hn::ScalableTag<T>>;
  Lookahead own = ahead;
  int64_t column = 0;
  for (; size.rows == rows && column + width <= size.columns; column += width) {
    own.advance();
    multiply_strip<T, Arithmetic, most_vectors>(product.from(0, column), left, 0,
                                                panels + column * depth * sizeof(T), rows, depth,
                                                accumulate);
  }
  for (; column < size.columns; column += width) {
    multiply<T, Arithmetic>(product.from(0, column), left, panels + column * depth * sizeof(T),
                            {size.rows, std::min(width, size.columns - column)}, depth, accumulate);
  }
  ahead = own;
}

template <typename T, typename Arithmetic = Plain>
constexpr GemmKernel kernel{rows, lanes<hn::ScalableTag<T>>,
                            most_vectors* lanes<hn::ScalableTag<T>>, multiply<T, Arithmetic, Block>,
                            sweep<T, Arithmetic>};

template <typename T>
constexpr GemmKernel plain_kernel{rows,
                                  kernel<T>.lanes,
                                  kernel<T>.columns,
                                  kernel<T>.multiply,
                                  kernel<T>.sweep,
                                  multiply<T, Plain, Scattered>};

}  // namespace

GemmKernel find_gemm_kernel(ElementType type) {
  if (type == ElementType::int32) return kernel<int32_t, PairedIntegers>;
  return type == ElementType::float32 ? plain_kernel<float> : plain_kernel<double>;
}

std::optional<GemmKernel> find_pair_kernel() {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (__builtin_cpu_supports("avx512bf16")) return kernel<float, Paired>;
#endif
  return std::nullopt;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_gemm_kernel);
HWY_EXPORT(find_pair_kernel);

GemmKernel gemm_kernel(ElementType type) { return HWY_DYNAMIC_DISPATCH(find_gemm_kernel)(type); }

std::optional<GemmKernel> bfloat16_pair_kernel() {
  return HWY_DYNAMIC_DISPATCH(find_pair_kernel)();
}

}  // namespace foothill::cpu::simd
#endif
