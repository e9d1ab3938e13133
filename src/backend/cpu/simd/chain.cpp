#include "backend/cpu/simd/chain.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/chain.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

using Operation = Link::Operation;

constexpr int code_of(Operation operation, bool broadcasts = false) {
  return 2 * static_cast<int>(operation) + (broadcasts ? 1 : 0);
}

template <class D, size_t... K>
class Accumulator {
 public:
  static constexpr int64_t length = sizeof...(K) * lanes<D>;

  HWY_INLINE void run(std::span<const Link> links, int64_t row, int64_t column) {
    using enum Link::Operation;
    for (const Link& link : links) {
      std::byte* place = link.operand.at(row, column);
      switch (code_of(link.operation, link.broadcasts)) {
        case code_of(load): take<float>(place); break;
        case code_of(load_float16): take<Float16>(place); break;
        case code_of(load_bfloat16): take<BFloat16>(place); break;
        case code_of(load, true): repeat<float>(place); break;
        case code_of(load_float16, true): repeat<Float16>(place); break;
        case code_of(load_bfloat16, true): repeat<BFloat16>(place); break;
        case code_of(add): combine<add, false>(place); break;
        case code_of(add, true): combine<add, true>(place); break;
        case code_of(subtract): combine<subtract, false>(place); break;
        case code_of(subtract, true): combine<subtract, true>(place); break;
        case code_of(subtract_from): combine<subtract_from, false>(place); break;
        case code_of(subtract_from, true): combine<subtract_from, true>(place); break;
        case code_of(multiply): combine<multiply, false>(place); break;
        case code_of(multiply, true): combine<multiply, true>(place); break;
        case code_of(divide): combine<divide, false>(place); break;
        case code_of(divide, true): combine<divide, true>(place); break;
        case code_of(divide_into): combine<divide_into, false>(place); break;
        case code_of(divide_into, true): combine<divide_into, true>(place); break;
        case code_of(square): ((held_[K] = hn::Mul(held_[K], held_[K])), ...); break;
        case code_of(root): ((held_[K] = hn::Sqrt(held_[K])), ...); break;
        case code_of(store): give(place, link.stores); break;
        case code_of(store_float16): give_halves<Float16>(place, link.stores); break;
        case code_of(store_bfloat16): give_halves<BFloat16>(place, link.stores); break;
        case code_of(add_into):
          (put(hn::Add(held_[K], vector<float>(place, K)), place, K), ...);
          break;
        case code_of(sum_into):
          *reinterpret_cast<double*>(place) +=
              hn::GetLane(hn::SumOfLanes(D(), pairwise<0, sizeof...(K)>()));
          break;
        default: __builtin_unreachable();
      }
    }
  }

 private:
  using Vector = hn::Vec<D>;
  static constexpr bool has_pairs = sizeof...(K) > 1;

  template <typename T>
  static HWY_INLINE Vector vector(const std::byte* place, size_t k) {
    return load_floats<T, D>(place + k * lanes<D> * sizeof(T));
  }

  static HWY_INLINE void put(Vector value, std::byte* place, size_t k) {
    hn::StoreU(value, D(), reinterpret_cast<float*>(place) + k * lanes<D>);
  }

  template <typename T>
  HWY_INLINE void take(const std::byte* place) {
    ((held_[K] = vector<T>(place, K)), ...);
  }

  template <typename T>
  HWY_INLINE void repeat(const std::byte* place) {
    const Vector value = hn::Set(D(), cast<float>(*reinterpret_cast<const T*>(place)));
    ((held_[K] = value), ...);
  }

  template <Operation Kind>
  static HWY_INLINE Vector combined(Vector held, Vector other) {
    if constexpr (Kind == Operation::add) return hn::Add(held, other);
    if constexpr (Kind == Operation::subtract) return hn::Sub(held, other);
    if constexpr (Kind == Operation::subtract_from) return hn::Sub(other, held);
    if constexpr (Kind == Operation::multiply) return hn::Mul(held, other);
    if constexpr (Kind == Operation::divide) return hn::Div(held, other);
    if constexpr (Kind == Operation::divide_into) return hn::Div(other, held);
  }

  template <Operation Kind, bool Broadcasts>
  HWY_INLINE void combine(const std::byte* place) {
    if constexpr (Broadcasts) {
      const Vector other = hn::Set(D(), *reinterpret_cast<const float*>(place));
      ((held_[K] = combined<Kind>(held_[K], other)), ...);
    } else {
      ((held_[K] = combined<Kind>(held_[K], vector<float>(place, K))), ...);
    }
  }

  HWY_INLINE void give(std::byte* place, Stores stores) const {
    if (has_pairs && stores == Stores::streamed) {
      (hn::Stream(held_[K], D(), reinterpret_cast<float*>(place) + K * lanes<D>), ...);
    } else {
      (put(held_[K], place, K), ...);
    }
  }

  template <typename T>
  HWY_INLINE void give_halves(std::byte* place, Stores stores) const {
    if constexpr (has_pairs) {
      ((K % 2 == 0
            ? store_pair<T>({held_[K], held_[K | 1]}, place + K * lanes<D> * sizeof(T), stores)
            : void()),
       ...);
    } else {
      std::array<float, lanes<D>> floats;
      hn::StoreU(held_[0], D(), floats.data());
      for (int64_t k = 0; k < lanes<D>; ++k) reinterpret_cast<T*>(place)[k] = T::from(floats[k]);
    }
  }

  template <size_t First, size_t Count>
  HWY_INLINE Vector pairwise() const {
    if constexpr (Count == 1) {
      return held_[First];
    } else {
      return hn::Add(pairwise<First, Count / 2>(),
                     pairwise<First + Count / 2, Count - Count / 2>());
    }
  }

  std::array<Vector, sizeof...(K)> held_{};
};

/// Takes as much of a row as fills the accumulator, from `column` on. Returns where it ended.
template <typename Kind>
HWY_INLINE int64_t run_whole(std::span<const Link> links, int64_t row, int64_t column,
                             int64_t end) {
  for (; column + Kind::length <= end; column += Kind::length) Kind().run(links, row, column);
  return column;
}

}  // namespace

void run_links(std::span<const Link> links, BlockSize size) {
  for (int64_t row = 0; row < size.rows; ++row) {
    const int64_t end = size.columns;
    int64_t column =
        run_whole<Accumulator<Floats, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>>(links, row, 0, end);
    column = run_whole<Accumulator<Floats, 0, 1, 2, 3, 4, 5, 6, 7>>(links, row, column, end);
    if (column == end) continue;
    column = run_whole<Accumulator<Floats, 0, 1, 2, 3>>(links, row, column, end);
    column = run_whole<Accumulator<Floats, 0, 1>>(links, row, column, end);
    column = run_whole<Accumulator<hn::Full128<float>, 0>>(links, row, column, end);
    run_whole<Accumulator<hn::CappedTag<float, 1>, 0>>(links, row, column, end);
  }
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(run_links);

void run_chain(std::span<const Link> links, BlockSize size) {
  HWY_DYNAMIC_DISPATCH(run_links)(links, size);
}

}  // namespace foothill::cpu::simd
#endif
