// Stores one vector of FLOAT as any type that is held so. Highway includes this once for each
// target.

#if defined(FOOTHILL_SIMD_NARROWING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_NARROWING_INL_H
#undef FOOTHILL_SIMD_NARROWING_INL_H
#else
#define FOOTHILL_SIMD_NARROWING_INL_H
#endif

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

/// Out of line, as it is long and the kernels unroll their stores many times.
template <class D>
HWY_NOINLINE void store_float16_by_lanes(D d, hn::Vec<D> value, std::byte* target) {
  std::array<float, lanes<D>> floats;
  hn::StoreU(value, d, floats.data());
  for (int k = 0; k < lanes<D>; ++k)
    reinterpret_cast<Float16*>(target)[k] = Float16::from(floats[k]);
}

template <HeldAsFloat T, class D>
HWY_INLINE void store_narrowed(D d, hn::Vec<D> value, std::byte* target) {
  if constexpr (std::same_as<T, float>) {
    store(d, value, target);
  } else if constexpr (std::same_as<T, BFloat16>) {
    const hn::Rebind<uint16_t, D> halves;
    const hn::RebindToUnsigned<D> words;
    const auto bits = hn::BitCast(words, value);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto kept =
        hn::IfThenElse(hn::RebindMask(words, hn::Eq(value, value)),
                       hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(words, 0x7fff)), is_odd)),
                       hn::Set(words, 0x7fc0));
    store(halves, hn::DemoteTo(halves, hn::BitCast(hn::RebindToSigned<D>(), kept)), target);
  } else if constexpr (converts_float16) {
    const hn::Rebind<hwy::float16_t, D> halves;
    store(halves, hn::DemoteTo(halves, value), target);
  } else {
    store_float16_by_lanes(d, value, target);
  }
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
