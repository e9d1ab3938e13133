// Finds where the extremes are. The compiler vectorises these loops.

#include "backend/cpu/simd/reduce.h"
#include "core/ordering.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/positions.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

struct Best {
  int64_t position;
  int64_t key;
};

/// An earlier position wins a tie.
HWY_INLINE void offer(Best& best, Best later, bool is_first) {
  if (is_first || later.key > best.key) best = later;
}

void merge(std::byte* states, const Block& matrix, BlockSize size, int64_t, bool accumulate) {
  for (int64_t row = 0; row < size.rows; ++row) {
    const auto* later = reinterpret_cast<const Best*>(matrix.at(row, 0));
    for (int64_t k = 0; k < size.columns; ++k) {
      offer(reinterpret_cast<Best*>(states)[k], later[k], row == 0 && !accumulate);
    }
  }
}

template <typename T, bool Highest>
struct Positions {
  using Key = OrderKey<T>;

  /// The highest key wins, and NaN has it.
  static HWY_INLINE Key key(T element) {
    return Highest ? order_key(element) : ~order_key(element, std::numeric_limits<Key>::min());
  }

  /// Finds the best piece of a row, and only then the place in it.
  static HWY_FLATTEN void rows(std::byte* states, const Block& matrix, BlockSize size,
                               int64_t first) {
    constexpr int64_t piece = 512;
    for (int64_t row = 0; row < size.rows; ++row) {
      const auto* elements = reinterpret_cast<const T*>(matrix.at(row, 0));
      alignas(cache_line) std::array<std::array<Key, piece>, 2> pieces;
      Key* best_keys = pieces[0].data();
      Key* keys = pieces[1].data();
      Best best{};
      for (int64_t start = 0; start < size.columns; start += piece) {
        const int64_t length = std::min(piece, size.columns - start);
        for (int64_t k = 0; k < length; ++k) keys[k] = key(elements[start + k]);
        Key highest = std::numeric_limits<Key>::min();
        for (int64_t k = 0; k < length; ++k) highest = keys[k] > highest ? keys[k] : highest;
        if (start > 0 && highest <= best.key) continue;
        best = {start, highest};
        std::swap(keys, best_keys);
      }
      // The first match is among the keys that were written.
      const hn::ScalableTag<Key> d;
      const auto matches = [&](int64_t k) HWY_ATTR {
        return hn::Eq(hn::Load(d, best_keys + k), hn::Set(d, best.key));
      };
      int64_t place = 0;
      while (hn::AllFalse(d, matches(place))) place += lanes<decltype(d)>;
      place += hn::FindFirstTrue(d, matches(place));
      reinterpret_cast<Best*>(states)[row] = {first + best.position + place, best.key};
    }
  }

  static HWY_FLATTEN void columns(std::byte* states, const Block& matrix, BlockSize size,
                                  int64_t first, bool accumulate) {
    constexpr int64_t piece = 1024;
    for (int64_t start = 0; start < size.columns; start += piece) {
      const int64_t length = std::min(piece, size.columns - start);
      alignas(cache_line) std::array<Key, piece> highest;
      alignas(cache_line) std::array<Key, piece> places;
      std::fill_n(highest.begin(), length, std::numeric_limits<Key>::min());
      std::fill_n(places.begin(), length, 0);
      // Two rows at a time halve the loads and stores of the results. The last may be its own pair.
      for (Key row = 0; row < size.rows; row += 2) {
        const Key next = std::min<int64_t>(row + 1, size.rows - 1);
        const auto* upper = reinterpret_cast<const T*>(matrix.at(row, start));
        const auto* lower = reinterpret_cast<const T*>(matrix.at(next, start));
        for (int64_t k = 0; k < length; ++k) {
          const Key a = key(upper[k]);
          const Key b = key(lower[k]);
          const Key better = std::max(a, b);
          const Key place = b > a ? next : row;
          const Key earlier = places[k];
          places[k] = better > highest[k] ? place : earlier;
          highest[k] = std::max(better, +highest[k]);
        }
      }
      for (int64_t k = 0; k < length; ++k) {
        offer(reinterpret_cast<Best*>(states)[start + k], {first + places[k], highest[k]},
              !accumulate);
      }
    }
  }
};

template <bool Highest>
constexpr auto kernels = tabulate_types([]<typename T>() -> ReduceKernels {
  if constexpr (ComplexNumber<T>) {
    return {};
  } else {
    using Input = std::conditional_t<FloatNumber<T> || sizeof(T) >= 4, T, int32_t>;
    using Chosen = Positions<Input, Highest>;
    return {element_type_of<Input>, ElementType::int64, sizeof(Best),
            Chosen::rows,           Chosen::columns,    merge};
  }
});

}  // namespace

ReduceKernels find_position_kernels(bool highest, ElementType type) {
  return (highest ? kernels<true> : kernels<false>)[index_of(type)];
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_position_kernels);

ReduceKernels position_kernels(bool highest, ElementType type) {
  return HWY_DYNAMIC_DISPATCH(find_position_kernels)(highest, type);
}

}  // namespace foothill::cpu::simd
#endif
