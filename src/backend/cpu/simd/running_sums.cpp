#include "backend/cpu/simd/running_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/running_sums.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// How far ahead a long row prefetches.
constexpr int64_t lead = 4096;

/// Exchanges the lanes of 64 bits whose places differ by `Distance`.
template <int Distance, class D>
HWY_INLINE hn::Vec<D> exchanged(D d, hn::Vec<D> v) {
  if constexpr (Distance == 1) {
    return hn::Shuffle01(v);
  } else if constexpr (Distance == 2) {
    return hn::SwapAdjacentBlocks(v);
  } else {
    return hn::ConcatLowerUpper(d, v, v);
  }
}

/// Given running sums and totals within groups of `Distance` lanes, gives those within the vector.
template <int Distance, class D>
HWY_INLINE void join_groups(D d, hn::Vec<D>& sums, hn::Vec<D>& totals) {
  if constexpr (Distance < lanes<D>) {
    const hn::RebindToSigned<D> di;
    const auto is_second = hn::RebindMask(d, hn::TestBit(hn::Iota(di, 0), hn::Set(di, Distance)));
    const auto other = exchanged<Distance>(d, totals);
    sums = hn::Add(sums, hn::IfThenElseZero(is_second, other));
    totals = hn::Add(totals, other);
    join_groups<2 * Distance>(d, sums, totals);
  }
}

template <typename T, typename Total>
struct Adder {
  using Full = hn::ScalableTag<Total>;
  static constexpr int64_t width = sizeof(T);

  template <class D>
  static HWY_INLINE hn::Vec<D> load_terms(D d, const std::byte* terms) {
    if constexpr (std::same_as<T, Total>) {
      return load(d, terms);
    } else {
      return hn::PromoteTo(d, load(hn::Rebind<T, D>(), terms));
    }
  }

  template <class D>
  static HWY_INLINE void store_sums(D d, hn::Vec<D> sums, std::byte* target) {
    if constexpr (std::same_as<T, Total>) {
      store(d, sums, target);
    } else {
      const hn::Rebind<T, D> narrow;
      store(narrow, hn::DemoteTo(narrow, sums), target);
    }
  }

  /// Integers are added one by one, which takes a single cycle.
  static HWY_INLINE Total along_row(std::byte* sums, const std::byte* terms, int64_t count,
                                    Total total) {
    int64_t k = 0;
    const auto add = [&](int64_t place) HWY_ATTR {
      total += reinterpret_cast<const T*>(terms)[place];
      reinterpret_cast<T*>(sums)[place] = static_cast<T>(total);
    };
    if constexpr (std::floating_point<T>) {
      const Full d;
      auto totals = hn::Set(d, total);
      for (; k + lanes<Full> <= count; k += lanes<Full>) {
        auto partial = load_terms(d, terms + k * width);
        auto added = partial;
        join_groups<1>(d, partial, added);
        store_sums(d, hn::Add(totals, partial), sums + k * width);
        totals = hn::Add(totals, added);
      }
      total = hn::GetLane(totals);
    } else {
      for (; k + cache_line / width <= count; k += cache_line / width) {
        prefetch(terms + k * width, lead);
        prefetch(sums + k * width, lead);
        for (int64_t within = 0; within < cache_line / width; ++within) add(k + within);
      }
    }
    for (; k < count; ++k) add(k);
    return total;
  }

  /// Takes as many rows as `d` has lanes, in squares that are transposed there and back. That
  /// needs far fewer additions than a vector along one row does.
  template <class D>
  static HWY_INLINE hn::Vec<D> along_squares(D d, Block sums, Block terms, int64_t columns,
                                             hn::Vec<D> totals) {
    const hn::Rebind<T, D> narrow;
    constexpr int64_t side = lanes<D>;
    using Square = std::array<hn::Vec<decltype(narrow)>, side>;
    // The totals move on by only `advance` of the columns.
    const auto sum_square = [&](int64_t column, int64_t advance) HWY_ATTR {
      Square square;
      for (int64_t k = 0; k < side; ++k) square[k] = load(narrow, terms.at(k, 0) + column * width);
      transpose_squares(narrow, square);
      auto running = totals;
      for (int64_t k = 0; k < side; ++k) {
        running = hn::Add(running, hn::PromoteTo(d, square[k]));
        square[k] = hn::DemoteTo(narrow, running);
        if (k < advance) totals = running;
      }
      transpose_squares(narrow, square);
      return square;
    };
    const auto store_square = [&](const Square& square, int64_t column) HWY_ATTR {
      for (int64_t k = 0; k < side; ++k) store(narrow, square[k], sums.at(k, 0) + column * width);
    };
    // The first square may overlap the second, whose terms it must not overwrite.
    const int64_t second = (columns - 1) % side + 1;
    const Square first = sum_square(0, second);
    for (int64_t column = second; column < columns; column += side)
      store_square(sum_square(column, side), column);
    store_square(first, 0);
    return totals;
  }

  static void along_rows(const Block& sums, const Block& terms, BlockSize size, std::byte* carried,
                         bool continues) {
    const Block to = sums;
    const Block from = terms;
    auto* totals = reinterpret_cast<Total*>(carried);
    int64_t row = 0;
    if constexpr (std::same_as<T, float>) {
      const hn::CappedTag<Total, summed_together> d;
      constexpr int64_t side = lanes<decltype(d)>;
      for (; size.columns >= side && row + side <= size.rows; row += side) {
        const auto before = continues ? hn::LoadU(d, totals + row) : hn::Zero(d);
        hn::StoreU(along_squares(d, to.from(row, 0), from.from(row, 0), size.columns, before), d,
                   totals + row);
      }
    }
    for (; row < size.rows; ++row) {
      totals[row] =
          along_row(to.at(row, 0), from.at(row, 0), size.columns, continues ? totals[row] : 0);
    }
  }

  /// Narrower vectors take the columns that are left over.
  template <class D>
  static HWY_INLINE void down_from(D d, int64_t column, Block sums, Block terms, BlockSize size,
                                   Total* totals, bool continues) {
    for (; column + lanes<D> <= size.columns; column += lanes<D>) {
      auto total = continues ? hn::LoadU(d, totals + column) : hn::Zero(d);
      for (int64_t row = 0; row < size.rows; ++row) {
        total = hn::Add(total, load_terms(d, terms.at(row, 0) + column * width));
        store_sums(d, total, sums.at(row, 0) + column * width);
      }
      hn::StoreU(total, d, totals + column);
    }
    if constexpr (lanes<D> != 1)
      down_from(hn::Half<D>(), column, sums, terms, size, totals, continues);
  }

  static void down_columns(const Block& sums, const Block& terms, BlockSize size, std::byte* totals,
                           bool continues) {
    down_from(Full(), 0, sums, terms, size, reinterpret_cast<Total*>(totals), continues);
  }

  static constexpr RunningSums kernels{along_rows, down_columns};
};

}  // namespace

RunningSums find_running_sums(ElementType type) {
  if (type == ElementType::float32) return Adder<float, double>::kernels;
  if (type == ElementType::float64) return Adder<double, double>::kernels;
  return Adder<uint64_t, uint64_t>::kernels;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_running_sums);

RunningSums running_sums(ElementType type) { return HWY_DYNAMIC_DISPATCH(find_running_sums)(type); }

}  // namespace foothill::cpu::simd
#endif
