#include "backend/cpu/simd/gemm.h"

#include <sys/auxv.h>

#include <cstring>
#include <utility>

#include "backend/cpu/simd/amx.h"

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

// Highway 1.0 knows none of the instructions below.

struct PairedBrainFloats {
  template <class V>
  static HWY_INLINE V add_product(V sum, V a, V b) {
#if HWY_ARCH_X86
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    asm(".arch armv8.2-a+crypto+bf16\n bfdot %0.4s, %1.8h, %2.8h"
        : "+w"(sum.raw)
        : "w"(a.raw), "w"(b.raw));
#endif
    return sum;
  }
};

/// Each lane of the operands is four INT8.
struct Quads {
#if HWY_ARCH_X86
  /// VNNI takes one side as unsigned. So that side is raised by 128, and each sum starts out lower
  /// by what that adds to it.
  template <class D>
  static HWY_INLINE hn::Vec<D> first_sum(D d, const std::byte* row, int64_t depth) {
    auto excess = hn::Zero(d);
    for (const auto* words = reinterpret_cast<const int32_t*>(row); depth > 0;
         depth -= lanes<D>, words += lanes<D>) {
      const auto mask = hn::FirstN(d, std::min(depth, lanes<D>));
      excess = add_product(excess, hn::MaskedLoad(mask, d, words), hn::Zero(d));
    }
    return hn::Neg(hn::SumOfLanes(d, excess));
  }

  template <class V>
  static HWY_INLINE V add_product(V sum, V a, V b) {
    const V raised = hn::Xor(b, hn::Set(hn::DFromV<V>(), static_cast<int32_t>(0x80808080)));
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(raised.raw), "v"(a.raw));
    return sum;
  }
#else
  template <class V>
  static HWY_INLINE V add_product(V sum, V a, V b) {
    asm(".arch armv8.2-a+crypto+dotprod\n sdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(a.raw), "w"(b.raw));
    return sum;
  }
#endif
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

/// A group of narrow elements need not be aligned.
template <typename T>
HWY_INLINE T word_at(const std::byte* place) {
  T word;
  std::memcpy(&word, place, sizeof word);
  return word;
}

/// The K-th sum is for row K / Vectors. Only with such constant indices do all stay in registers.
template <typename T, typename Arithmetic, int64_t Vectors, typename Left, int64_t... K>
HWY_INLINE void multiply_strip(std::integer_sequence<int64_t, K...>, Block product, Left left,
                               int64_t first, const std::byte* panel, int64_t count, int64_t depth,
                               bool accumulate) {
  const hn::ScalableTag<T> d;
  using Vector = hn::Vec<decltype(d)>;
  const auto place = [&](int64_t k) {
    return product.at(std::min(k / Vectors, count - 1), 0) + k % Vectors * sizeof(Vector);
  };
  std::array<const std::byte*, rows> starts;
  std::array<Vector, rows> first_sums;
#pragma GCC unroll 6
  for (int64_t row = 0; row < rows; ++row) {
    // Missing rows repeat the last.
    starts[row] = row_of(left, first + std::min(row, count - 1));
    first_sums[row] = hn::Zero(d);
    if constexpr (HWY_ARCH_X86 && std::same_as<Arithmetic, Quads>)
      first_sums[row] = Arithmetic::first_sum(d, starts[row], depth);
  }
  (__builtin_prefetch(place(K), 1), ...);

  [&](auto... sums) HWY_ATTR {
#pragma GCC unroll 2
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t offset = column_of(left, k);
      ((sums = Arithmetic::add_product(sums, hn::Set(d, word_at<T>(starts[K / Vectors] + offset)),
                                       load(d, panel + K % Vectors * sizeof(Vector)))),
       ...);
      panel += Vectors * sizeof(Vector);
    }
    if (accumulate) ((sums = hn::Add(sums, load(d, place(K)))), ...);
    (store(d, sums, place(K)), ...);
  }(first_sums[K / Vectors]...);
}

template <int64_t Vectors>
constexpr auto each_sum = std::make_integer_sequence<int64_t, rows * Vectors>();

template <typename T, typename Arithmetic, typename Left, int64_t Vectors = most_vectors>
HWY_FLATTEN HWY_NOINLINE void multiply(Block product, Left left, const std::byte* panel,
                                       BlockSize size, int64_t depth, bool accumulate) {
  if constexpr (Vectors > 1) {
    if (size.columns <= (Vectors - 1) * lanes<hn::ScalableTag<T>>)
      return multiply<T, Arithmetic, Left, Vectors - 1>(product, left, panel, size, depth,
                                                        accumulate);
  }
  for (int64_t row = 0; row < size.rows; row += rows) {
    multiply_strip<T, Arithmetic, Vectors>(each_sum<Vectors>, product.from(row, 0), left, row,
                                           panel, std::min(rows, size.rows - row), depth,
                                           accumulate);
  }
}

template <typename T, typename Arithmetic>
HWY_FLATTEN void sweep(Block product, Block left, const std::byte* panels, BlockSize size,
                       int64_t depth, bool accumulate, Lookahead& ahead) {
  constexpr int64_t width = most_vectors * lanes<hn::ScalableTag<T>>;
  Lookahead own = ahead;
  int64_t column = 0;
  for (; size.rows == rows && column + width <= size.columns; column += width) {
    own.advance();
    multiply_strip<T, Arithmetic, most_vectors>(each_sum<most_vectors>, product.from(0, column),
                                                left, 0, panels + column * depth * sizeof(T), rows,
                                                depth, accumulate);
  }
  for (; column < size.columns; column += width) {
    multiply<T, Arithmetic>(product.from(0, column), left, panels + column * depth * sizeof(T),
                            {size.rows, std::min(width, size.columns - column)}, depth, accumulate);
  }
  ahead = own;
}

template <typename T, typename Arithmetic>
constexpr GemmKernel kernel_of() {
  constexpr int64_t count = lanes<hn::ScalableTag<T>>;
  GemmKernel kernel{rows, count, most_vectors * count, multiply<T, Arithmetic, Block>,
                    sweep<T, Arithmetic>};
  if constexpr (std::same_as<Arithmetic, Plain>)
    kernel.multiply_scattered = multiply<T, Plain, Scattered>;
  return kernel;
}

}  // namespace

GemmKernel find_gemm_kernel(ElementType type) {
  return type == ElementType::float32 ? kernel_of<float, Plain>() : kernel_of<double, Plain>();
}

std::optional<GemmKernel> find_narrow_kernel(ElementType operands) {
  if (operands == ElementType::int16) return kernel_of<int32_t, PairedIntegers>();
#if HWY_TARGET == HWY_AVX3_DL
  if (const std::optional<GemmKernel> kernel = amx_kernel(operands)) return kernel;
  if (operands == ElementType::int8) return kernel_of<int32_t, Quads>();
  if (__builtin_cpu_supports("avx512bf16")) return kernel_of<float, PairedBrainFloats>();
#elif HWY_TARGET == HWY_NEON
  if (operands == ElementType::int8 && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    return kernel_of<int32_t, Quads>();
  if (operands == ElementType::bfloat16 && (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0)
    return kernel_of<float, PairedBrainFloats>();
#endif
  return std::nullopt;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_gemm_kernel);
HWY_EXPORT(find_narrow_kernel);

GemmKernel gemm_kernel(ElementType type) { return HWY_DYNAMIC_DISPATCH(find_gemm_kernel)(type); }

std::optional<GemmKernel> narrow_gemm_kernel(ElementType operands) {
  return HWY_DYNAMIC_DISPATCH(find_narrow_kernel)(operands);
}

}  // namespace foothill::cpu::simd
#endif
