#include "backend/cpu/simd/taps.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/taps.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// Makes a row in pieces of some vectors. A few taps, if their number is known, stay in registers.
template <int Vectors, typename From, typename To, size_t Count>
HWY_INLINE void add_taps(RowStack target, RowStack source, int64_t length,
                         std::span<const Tap, Count> taps) {
  constexpr int64_t step = lanes<Floats>;
  for (int64_t start = 0; start < length; start += Vectors * step) {
    const int64_t first = overlapping(start, Vectors * step, length);
    // Adding -0 changes no term.
    std::array<hn::Vec<Floats>, Vectors> sums;
    sums.fill(hn::Set(Floats(), taps.empty() ? 0.0F : -0.0F));
    for (const Tap tap : taps) {
      const std::byte* row = source.data + tap.row * source.row_stride + first * sizeof(From);
      prefetch(row, source.matrix_stride, Vectors * step * sizeof(From));
      for (int k = 0; k < Vectors; ++k) {
        sums[k] = hn::MulAdd(hn::Set(Floats(), tap.weight),
                             load_floats<From>(row + k * step * sizeof(From)), sums[k]);
      }
    }
    std::byte* to = target.data + first * sizeof(To);
    // A box has too many short runs of memory for the hardware to follow.
    prefetch(to, target.matrix_stride, Vectors * step * sizeof(To));
    if constexpr (Vectors == 1) {
      std::array<std::byte, pair_lanes * sizeof(To)> twice;
      store_pair<To>({sums[0], sums[0]}, twice.data(), Stores::cached);
      std::memcpy(to, twice.data(), twice.size() / 2);
    } else {
      for (int k = 0; k < Vectors; k += 2)
        store_pair<To>({sums[k], sums[k + 1]}, to + k * step * sizeof(To), Stores::cached);
    }
  }
}

template <int Vectors, typename From, typename To>
HWY_FLATTEN HWY_NOINLINE void weigh_vectors(RowStack target, RowStack source, int64_t matrices,
                                            int64_t length, TapLists lists) {
  for (; matrices > 0; --matrices) {
    RowStack row = target;
    for (const Tap* begin = lists.taps; const int32_t end : lists.ends) {
      const std::span taps(begin, lists.taps + end);
      if (Vectors > 1 && taps.size() == 2) {
        const std::array two{taps[0], taps[1]};
        add_taps<Vectors, From, To>(row, source, length, std::span(two));
      } else {
        add_taps<Vectors, From, To>(row, source, length, taps);
      }
      begin += taps.size();
      row.data += row.row_stride;
    }
    target.data += target.matrix_stride;
    source.data += source.matrix_stride;
  }
}

/// For one column of some matrices, which share the work of reading the taps.
template <int Matrices, typename From, typename To>
HWY_FLATTEN HWY_NOINLINE void weigh_elements(RowStack target, RowStack source, TapLists lists) {
  for (const Tap* tap = lists.taps; const int32_t end : lists.ends) {
    std::array<float, Matrices> sums;
    sums.fill(tap == lists.taps + end ? 0.0F : -0.0F);
    for (; tap != lists.taps + end; ++tap) {
      const std::byte* row = source.data + tap->row * source.row_stride;
      for (int k = 0; k < Matrices; ++k)
        sums[k] += tap->weight *
                   cast<float>(*reinterpret_cast<const From*>(row + k * source.matrix_stride));
    }
    for (int k = 0; k < Matrices; ++k)
      *reinterpret_cast<To*>(target.data + k * target.matrix_stride) = cast<To>(sums[k]);
    target.data += target.row_stride;
  }
}

template <typename From, typename To>
void weigh_rows(RowStack target, RowStack source, int64_t matrices, int64_t length,
                TapLists lists) {
  // Wide pieces are quickest, unless the last one mostly repeats the one before.
  const int64_t vectors = length / lanes<Floats>;
  if (vectors >= 7 || length == 4 * lanes<Floats>)
    return weigh_vectors<4, From, To>(target, source, matrices, length, lists);
  if (vectors >= 2) return weigh_vectors<2, From, To>(target, source, matrices, length, lists);
  if (vectors == 1) return weigh_vectors<1, From, To>(target, source, matrices, length, lists);
  for (int64_t matrix = 0, taken = 0; matrix < matrices; matrix += taken) {
    taken = matrices - matrix >= 4 ? 4 : 1;
    for (int64_t column = 0; column < length; ++column) {
      RowStack to = target;
      RowStack from = source;
      to.data += matrix * to.matrix_stride + column * sizeof(To);
      from.data += matrix * from.matrix_stride + column * sizeof(From);
      (taken == 4 ? weigh_elements<4, From, To> : weigh_elements<1, From, To>)(to, from, lists);
    }
  }
}

}  // namespace

RowWeigher find_row_weigher(ElementType from, ElementType to) {
  auto* weigh = weigh_rows<float, float>;
  if (from == ElementType::float16) weigh = weigh_rows<Float16, float>;
  if (from == ElementType::bfloat16) weigh = weigh_rows<BFloat16, float>;
  if (to == ElementType::float16) weigh = weigh_rows<float, Float16>;
  if (to == ElementType::bfloat16) weigh = weigh_rows<float, BFloat16>;
  return {weigh, lanes<Floats>};
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_row_weigher);

RowWeigher row_weigher(ElementType from, ElementType to) {
  return HWY_DYNAMIC_DISPATCH(find_row_weigher)(from, to);
}

}  // namespace foothill::cpu::simd
#endif
