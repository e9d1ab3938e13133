// Turns a scalar function into a Kernel, and leaves vectorising it to the compiler.

#if defined(FOOTHILL_SIMD_KERNEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_KERNEL_INL_H
#undef FOOTHILL_SIMD_KERNEL_INL_H
#else
#define FOOTHILL_SIMD_KERNEL_INL_H
#endif

#include "backend/cpu/simd/kernel.h"
#include "backend/cpu/simd/vectors-inl.h"
#include "core/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

template <class D>
HWY_INLINE void store_result(D d, hn::Vec<D> vector, std::byte* target, Stores stores) {
  auto* to = reinterpret_cast<hn::TFromD<D>*>(target);
  stores == Stores::streamed ? hn::Stream(vector, d, to) : hn::StoreU(vector, d, to);
}

template <typename Function, bool Fetches, typename T, typename Result, size_t... Argument>
HWY_FLATTEN void apply(std::byte* results, const std::byte* const* arguments, int64_t count,
                       Stores stores) {
  // The fewest elements that fill whole cache lines on both sides.
  constexpr int64_t length = cache_line / std::min(sizeof(T), sizeof(Result));
  const hn::ScalableTag<uint8_t> d;
  const std::array from{reinterpret_cast<const T*>(arguments[Argument])...};
#pragma GCC unroll 2
  for (int64_t first = 0; first < count; first += length) {
    if constexpr (Fetches) (prefetch_next_strip(from[Argument] + first), ...);
    alignas(cache_line) std::array<Result, length> computed;
#pragma GCC unroll 1  // Unrolled too early, the loop would not be vectorised.
    for (int64_t i = 0; i < length; ++i)
      computed[i] = Function::apply(from[Argument][first + i]...);

    const auto* bytes = reinterpret_cast<const uint8_t*>(computed.data());
    for (size_t k = 0; k < sizeof computed; k += lanes<decltype(d)>) {
      store_result(d, hn::Load(d, bytes + k), results + first * sizeof(Result) + k, stores);
    }
  }
}

/// For a `MapTable` of a list of functions. Slow ones do not reach far enough ahead to keep memory
/// busy, unless they fetch.
template <typename List, bool Fetches = false>
struct Vectorised {
  template <typename Function, typename T>
  static constexpr bool takes = List::template contains<Function> && !ComplexNumber<T>;

  template <typename Function, typename T, typename Result, size_t... Argument>
  static constexpr Kernel kernel = apply<Function, Fetches, T, Result, Argument...>;
};

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
