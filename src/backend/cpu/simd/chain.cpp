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

/// Its K-th vector is in row K / Width.
template <class D, size_t Width, size_t... K>
class Accumulator {
 public:
  static constexpr BlockSize size{sizeof...(K) / Width, Width* lanes<D>};

  HWY_INLINE void run(std::span<const Link> links, int64_t row, int64_t column) {
    using enum Link::Operation;
    for (const Link& link : links) {
      place_ = link.operand.at(row, column);
      pitch_ = link.is_slot ? size.columns * sizeof(float) : link.operand.row_stride;
      switch (code_of(link.operation, link.broadcasts)) {
        case code_of(load): take<float>(link.fetches); break;
        case code_of(load_float16): take<Float16>(link.fetches); break;
        case code_of(load_bfloat16): take<BFloat16>(link.fetches); break;
        case code_of(load, true): ((held_[K] = repeated<float>(K)), ...); break;
        case code_of(load_float16, true): ((held_[K] = repeated<Float16>(K)), ...); break;
        case code_of(load_bfloat16, true): ((held_[K] = repeated<BFloat16>(K)), ...); break;
        case code_of(add): combine<add, false>(); break;
        case code_of(add, true): combine<add, true>(); break;
        case code_of(subtract): combine<subtract, false>(); break;
        case code_of(subtract, true): combine<subtract, true>(); break;
        case code_of(subtract_from): combine<subtract_from, false>(); break;
        case code_of(subtract_from, true): combine<subtract_from, true>(); break;
        case code_of(multiply): combine<multiply, false>(); break;
        case code_of(multiply, true): combine<multiply, true>(); break;
        case code_of(divide): combine<divide, false>(); break;
        case code_of(divide, true): combine<divide, true>(); break;
        case code_of(divide_into): combine<divide_into, false>(); break;
        case code_of(divide_into, true): combine<divide_into, true>(); break;
        case code_of(square): ((held_[K] = hn::Mul(held_[K], held_[K])), ...); break;
        case code_of(root): ((held_[K] = hn::Sqrt(held_[K])), ...); break;
        case code_of(store): give(link.stores, link.fetches); break;
        case code_of(store_float16): give_halves<Float16>(link.stores); break;
        case code_of(store_bfloat16): give_halves<BFloat16>(link.stores); break;
        case code_of(add_into): (put(hn::Add(held_[K], vector<float>(K)), K), ...); break;
        case code_of(sum_into): (sum_row_from<K>(), ...); break;
        default: __builtin_unreachable();
      }
    }
  }

 private:
  using Vector = hn::Vec<D>;
  static constexpr bool has_pairs = Width > 1;

  template <typename T>
  HWY_INLINE std::byte* at(size_t k) const {
    return place_ + k / Width * pitch_ + k % Width * lanes<D> * sizeof(T);
  }

  template <typename T>
  HWY_INLINE Vector vector(size_t k) const {
    return load_floats<T, D>(at<T>(k));
  }

  template <typename T>
  HWY_INLINE Vector repeated(size_t k) const {
    return hn::Set(D(), cast<float>(*reinterpret_cast<const T*>(at<T>(k - k % Width))));
  }

  HWY_INLINE void put(Vector value, size_t k) const {
    simd::HWY_NAMESPACE::store(D(), value, at<float>(k));
  }

  template <typename T>
  HWY_INLINE void fetch(bool is_wanted) const {
    if (has_pairs && is_wanted)
      ((K * lanes<D> * sizeof(T) % cache_line == 0 ? prefetch_next_strip(at<T>(K)) : void()), ...);
  }

  template <typename T>
  HWY_INLINE void take(bool fetches) {
    ((held_[K] = vector<T>(K)), ...);
    fetch<T>(fetches);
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
  HWY_INLINE void combine() {
    ((held_[K] = combined<Kind>(held_[K], Broadcasts ? repeated<float>(K) : vector<float>(K))),
     ...);
  }

  HWY_INLINE void give(Stores stores, bool fetches) const {
    if (has_pairs && stores == Stores::streamed) {
      (hn::Stream(held_[K], D(), reinterpret_cast<float*>(at<float>(K))), ...);
    } else {
      (put(held_[K], K), ...);
      fetch<float>(fetches);
    }
  }

  template <typename T>
  HWY_INLINE void give_halves(Stores stores) const {
    if constexpr (has_pairs) {
      ((K % 2 == 0 ? store_pair<T>({held_[K], held_[K | 1]}, at<T>(K), stores) : void()), ...);
    } else {
      std::array<float, lanes<D>> floats;
      hn::StoreU(held_[0], D(), floats.data());
      for (int64_t k = 0; k < lanes<D>; ++k) reinterpret_cast<T*>(place_)[k] = T::from(floats[k]);
    }
  }

  template <size_t First>
  HWY_INLINE void sum_row_from() const {
    if constexpr (First % Width == 0)
      *reinterpret_cast<double*>(at<double>(First)) +=
          hn::GetLane(hn::SumOfLanes(D(), pairwise<First, Width>()));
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
  /// The present link's operand, and the distance between its rows.
  std::byte* place_ = nullptr;
  int64_t pitch_ = 0;
};

template <class D, size_t Width, size_t... K>
Accumulator<D, Width, K...> accumulator_of(std::index_sequence<K...>);

/// Takes as much of some rows, from `column` on, as fills the accumulator. Returns where it ended.
template <size_t Rows, size_t Width, class D = Floats>
HWY_FLATTEN HWY_NOINLINE int64_t run_whole(std::span<const Link> links, int64_t top, int64_t bottom,
                                           int64_t column, int64_t end) {
  using Kind = decltype(accumulator_of<D, Width>(std::make_index_sequence<Rows * Width>()));
  end -= (end - column) % Kind::size.columns;
  for (int64_t row = top; row < bottom; row += Rows) {
    for (int64_t start = column; start < end; start += Kind::size.columns)
      Kind().run(links, row, start);
  }
  return end;
}

/// Three quarters of the registers.
constexpr size_t most_vectors = lanes<Floats> == 16 ? 24 : 12;

/// Short pieces of neighbouring rows share the accumulator.
template <size_t Width>
int64_t run_stacked(std::span<const Link> links, BlockSize size, int64_t column) {
  constexpr int64_t height = 12 / Width;
  if (size.columns - column < static_cast<int64_t>(Width) * lanes<Floats>) return column;
  const int64_t stacked = size.rows - size.rows % height;
  run_whole<height, Width>(links, 0, stacked, column, size.columns);
  return run_whole<1, Width>(links, stacked, size.rows, column, size.columns);
}

}  // namespace

void run_links(std::span<const Link> links, BlockSize size) {
  int64_t column = run_whole<1, most_vectors>(links, 0, size.rows, 0, size.columns);
  if (column + 8 * lanes<Floats> <= size.columns)
    column = run_whole<1, 8>(links, 0, size.rows, column, size.columns);
  column = run_stacked<2>(links, size, run_stacked<4>(links, size, column));
  if (column == size.columns) return;
  column = run_whole<1, 1, hn::Full128<float>>(links, 0, size.rows, column, size.columns);
  run_whole<1, 1, hn::CappedTag<float, 1>>(links, 0, size.rows, column, size.columns);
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
