// Transposition in registers. Highway includes this once for each target.

#if defined(FOOTHILL_SIMD_SQUARES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOOTHILL_SIMD_SQUARES_INL_H
#undef FOOTHILL_SIMD_SQUARES_INL_H
#else
#define FOOTHILL_SIMD_SQUARES_INL_H
#endif

#include <bit>

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

/// Transposes one square in each 128-bit block, by repeated perfect shuffles.
template <class D, size_t Side>
HWY_INLINE void transpose_squares(D d, std::array<hn::Vec<D>, Side>& v) {
  constexpr int rounds = std::countr_zero(Side);
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
    const std::array<hn::Vec<D>, Side> before = v;
#pragma GCC unroll 8
    for (size_t k = 0; k < Side / 2; ++k) {
      v[2 * k] = hn::InterleaveLower(d, before[k], before[k + Side / 2]);
      v[2 * k + 1] = hn::InterleaveUpper(d, before[k], before[k + Side / 2]);
    }
  }
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
