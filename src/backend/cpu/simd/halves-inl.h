// Each float type as vectors of FLOAT. Highway includes this once for each target.

#if defined(FOOTHILL_SIMD_HALVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_HALVES_INL_H
#undef FOOTHILL_SIMD_HALVES_INL_H
#else
#define FOOTHILL_SIMD_HALVES_INL_H
#endif

#include "backend/cpu/simd/kernel-inl.h"
#include "core/numbers.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

template <typename T>
concept HeldAsFloat = HalfNumber<T> || std::same_as<T, float>;

using Floats = hn::ScalableTag<float>;

/// Where Highway emulates FLOAT16, it rounds wrongly and loses infinities.
constexpr bool converts_float16 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// `D` is only there to put off compiling the branches that are not taken.
template <FloatNumber T, class D = Floats>
HWY_INLINE hn::Vec<D> load_floats(const std::byte* source) {
  const D d;
  if constexpr (std::same_as<T, float>) {
    return load(d, source);
  } else if constexpr (std::same_as<T, double>) {
    const hn::Repartition<double, D> doubles;
    const hn::Half<D> half;
    return hn::Combine(d, hn::DemoteTo(half, load(doubles, source + sizeof(hn::Vec<D>))),
                       hn::DemoteTo(half, load(doubles, source)));
  } else if constexpr (std::same_as<T, BFloat16>) {
    const auto bits =
        hn::PromoteTo(hn::RebindToUnsigned<D>(), load(hn::Rebind<uint16_t, D>(), source));
    return hn::BitCast(d, hn::ShiftLeft<16>(bits));
  } else if constexpr (converts_float16) {
    return hn::PromoteTo(d, load(hn::Rebind<hwy::float16_t, D>(), source));
  } else {
    std::array<float, lanes<D>> floats;
    for (int k = 0; k < lanes<D>; ++k) floats[k] = reinterpret_cast<const T*>(source)[k].to_float();
    return hn::LoadU(d, floats.data());
  }
}

/// As many floats as there are halves in a vector.
using FloatPair = std::array<hn::Vec<Floats>, 2>;
constexpr int64_t pair_lanes = 2 * lanes<Floats>;

template <FloatNumber T>
HWY_INLINE FloatPair load_pair(const std::byte* source) {
  return {load_floats<T>(source), load_floats<T>(source + lanes<Floats> * sizeof(T))};
}

/// Rounds as `BFloat16::from` does, into the upper half of each lane. A NaN survives only if its
/// lower half is zero.
HWY_INLINE auto round_number_to_bfloat16(hn::Vec<Floats> value) {
  const hn::RebindToUnsigned<Floats> d;
  const auto bits = hn::BitCast(d, value);
  return hn::Add(hn::Add(bits, hn::Set(d, 0x7fff)),
                 hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1)));
}

HWY_INLINE auto round_to_bfloat16(hn::Vec<Floats> value) {
  const hn::RebindToUnsigned<Floats> d;
  return hn::IfThenElse(hn::RebindMask(d, hn::Eq(value, value)), round_number_to_bfloat16(value),
                        hn::Set(d, 0x7fc00000));
}

template <FloatNumber T, class D = Floats>
HWY_INLINE void store_pair(FloatPair pair, std::byte* target, Stores stores) {
  const hn::Repartition<uint16_t, D> halves;
  if constexpr (std::same_as<T, float>) {
    store_result(D(), pair[0], target, stores);
    store_result(D(), pair[1], target + sizeof pair[0], stores);
  } else if constexpr (std::same_as<T, double>) {
    const hn::Repartition<double, D> doubles;
    const hn::Half<D> half;
    for (const auto floats : pair) {
      store_result(doubles, hn::PromoteTo(doubles, hn::LowerHalf(half, floats)), target, stores);
      store_result(doubles, hn::PromoteTo(doubles, hn::UpperHalf(half, floats)),
                   target + sizeof floats, stores);
      target += 2 * sizeof floats;
    }
  } else if constexpr (std::same_as<T, BFloat16>) {
    const auto low = hn::BitCast(halves, round_to_bfloat16(pair[0]));
    const auto high = hn::BitCast(halves, round_to_bfloat16(pair[1]));
    store_result(halves, hn::ConcatOdd(halves, high, low), target, stores);
  } else if constexpr (converts_float16) {
    const hn::Rebind<hwy::float16_t, D> narrow;
    const hn::Rebind<uint16_t, D> bits;
    const auto low = hn::BitCast(bits, hn::DemoteTo(narrow, pair[0]));
    const auto high = hn::BitCast(bits, hn::DemoteTo(narrow, pair[1]));
    store_result(halves, hn::Combine(halves, high, low), target, stores);
  } else {
    std::array<float, pair_lanes> floats;
    std::array<uint16_t, pair_lanes> rounded;
    hn::StoreU(pair[0], D(), floats.data());
    hn::StoreU(pair[1], D(), floats.data() + lanes<D>);
    for (int k = 0; k < pair_lanes; ++k) rounded[k] = T::from(floats[k]).bits;
    store_result(halves, hn::LoadU(halves, rounded.data()), target, stores);
  }
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
