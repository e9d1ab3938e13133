// Sums and products.

#include "backend/cpu/simd/reduce.h"
#include "plan/functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/totals.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// Leaves vectorising to the compiler.
template <typename Function, typename T, typename Total>
struct Totals {
  static constexpr Total identity = cast<Total>(std::same_as<Function, function::Multiply> ? 1 : 0);

  static HWY_INLINE Total with(Total total, T element) {
    return OnElements<Function>::apply(total, cast<Total>(element));
  }

  static void rows(std::byte* states, const Block& matrix, BlockSize size, int64_t) {
    constexpr int64_t chains = 16;
    for (int64_t row = 0; row < size.rows; ++row) {
      const auto* elements = reinterpret_cast<const T*>(matrix.at(row, 0));
      std::array<Total, chains> partial;
      partial.fill(identity);
      int64_t column = 0;
      for (; column + chains <= size.columns; column += chains) {
#pragma GCC unroll 1
        for (int64_t k = 0; k < chains; ++k) partial[k] = with(partial[k], elements[column + k]);
      }
      Total total = identity;
      for (const Total part : partial) total = OnElements<Function>::apply(total, part);
      for (; column < size.columns; ++column) total = with(total, elements[column]);
      reinterpret_cast<Total*>(states)[row] = total;
    }
  }

  static void columns(std::byte* states, const Block& matrix, BlockSize size, int64_t,
                      bool accumulate) {
    auto* HWY_RESTRICT totals = reinterpret_cast<Total*>(states);
    if (!accumulate) std::fill_n(totals, size.columns, identity);
    for (int64_t row = 0; row < size.rows; ++row) {
      const auto* HWY_RESTRICT elements = reinterpret_cast<const T*>(matrix.at(row, 0));
      for (int64_t k = 0; k < size.columns; ++k) totals[k] = with(totals[k], elements[k]);
    }
  }

  static constexpr ReduceKernels kernels() {
    return {element_type_of<T>,
            element_type_of<Total>,
            sizeof(Total),
            rows,
            columns,
            Totals<Function, Total, Total>::columns};
  }
};

/// Adds eight vectors at a time in their own precision, and those sums in DOUBLE. That is as fast
/// as a plain sum, and its error does not grow with the length.
template <typename T>
struct FloatSums {
  using Doubles = hn::ScalableTag<double>;
  using D = std::conditional_t<HeldAsFloat<T>, Floats, Doubles>;
  using Short = Totals<function::Add, T, double>;

  static constexpr int64_t width = sizeof(T);
  static constexpr int64_t group = 8;
  static constexpr int64_t parts = lanes<D> / lanes<Doubles>;

  template <int64_t Count>
  static HWY_INLINE hn::Vec<D> add_pairwise(const std::byte* first, int64_t stride) {
    if constexpr (Count > 1) {
      return hn::Add(add_pairwise<Count / 2>(first, stride),
                     add_pairwise<Count / 2>(first + Count / 2 * stride, stride));
    } else if constexpr (HeldAsFloat<T>) {
      return load_floats<T>(first);
    } else {
      return load(D(), first);
    }
  }

  static HWY_INLINE std::array<hn::Vec<Doubles>, parts> widen(hn::Vec<D> sums) {
    if constexpr (parts == 1) {
      return {sums};
    } else {
      const hn::Half<D> half;
      return {hn::PromoteTo(Doubles(), hn::LowerHalf(half, sums)),
              hn::PromoteTo(Doubles(), hn::UpperHalf(half, sums))};
    }
  }

  /// The sums for the vector that ends a row, less the lanes before `column`, which are done.
  template <int64_t Count>
  static HWY_INLINE hn::Vec<D> odd_end(const std::byte* row, int64_t stride, int64_t column,
                                       int64_t columns) {
    const int64_t last = columns - lanes<D>;
    return hn::IfThenZeroElse(hn::FirstN(D(), column - last),
                              add_pairwise<Count>(row + last * width, stride));
  }

  static void rows(std::byte* states, const Block& matrix, BlockSize size, int64_t first) {
    if (size.columns < lanes<D>) return Short::rows(states, matrix, size, first);
    for (int64_t row = 0; row < size.rows; ++row) {
      const std::byte* elements = matrix.at(row, 0);
      const int64_t whole = size.columns - size.columns % lanes<D>;

      auto totals = widen(hn::Zero(D()));
      const auto add = [&](hn::Vec<D> sums) HWY_ATTR {
        for (int k = 0; k < parts; ++k) totals[k] = hn::Add(totals[k], widen(sums)[k]);
      };
      auto even = odd_end<1>(elements, 0, whole, size.columns);
      for (int64_t start = 0; start < whole; start += 2 * group * lanes<D>) {
        const int64_t end = std::min(start + 2 * group * lanes<D>, whole);
        auto odd = hn::Zero(D());
        int64_t column = start;
#pragma GCC unroll 1  // The hardware prefetches best for loads that go one after the other.
        for (; column + lanes<D> < end; column += 2 * lanes<D>) {
          even = hn::Add(even, add_pairwise<1>(elements + column * width, 0));
          odd = hn::Add(odd, add_pairwise<1>(elements + (column + lanes<D>)*width, 0));
        }
        if (column < end) odd = hn::Add(odd, add_pairwise<1>(elements + column * width, 0));
        add(hn::Add(std::exchange(even, hn::Zero(D())), odd));
      }
      const auto both = parts == 1 ? totals[0] : hn::Add(totals[0], totals[parts - 1]);
      reinterpret_cast<double*>(states)[row] = hn::GetLane(hn::SumOfLanes(Doubles(), both));
    }
  }

  template <int64_t Count>
  static HWY_INLINE void add_rows(double* totals, const std::byte* row, int64_t stride,
                                  int64_t columns) {
    const auto add = [totals](int64_t column, hn::Vec<D> sums) HWY_ATTR {
      for (int k = 0; k < parts; ++k) {
        double* place = totals + column + k * lanes<Doubles>;
        hn::StoreU(hn::Add(hn::LoadU(Doubles(), place), widen(sums)[k]), Doubles(), place);
      }
    };
    int64_t column = 0;
    for (; column + lanes<D> <= columns; column += lanes<D>) {
      add(column, add_pairwise<Count>(row + column * width, stride));
    }
    if (column < columns) add(columns - lanes<D>, odd_end<Count>(row, stride, column, columns));
  }

  static void columns(std::byte* states, const Block& matrix, BlockSize size, int64_t first,
                      bool accumulate) {
    if (size.columns < lanes<D>) return Short::columns(states, matrix, size, first, accumulate);
    auto* totals = reinterpret_cast<double*>(states);
    if (!accumulate) std::fill_n(totals, size.columns, 0);
    const int64_t band = size.rows / group;
    for (int64_t row = 0; row < band; ++row) {
      add_rows<group>(totals, matrix.at(row, 0), band * matrix.row_stride, size.columns);
    }
    int64_t row = band * group;
    for (; row + 2 <= size.rows; row += 2) {
      add_rows<2>(totals, matrix.at(row, 0), matrix.row_stride, size.columns);
    }
    if (row < size.rows) add_rows<1>(totals, matrix.at(row, 0), 0, size.columns);
  }

  static constexpr ReduceKernels kernels() {
    return {element_type_of<T>,        ElementType::float64, sizeof(double), rows, columns,
            FloatSums<double>::columns};
  }
};

/// No partial sum is a FLOAT.
void add_rows_as_doubles(std::byte* states, const Block& matrix, BlockSize size, int64_t) {
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> narrow;
  constexpr int64_t step = lanes<decltype(d)>;
  // Conversions and additions compete for the same units, which multiply-adds do not.
  auto one = hn::Set(d, 1.0);
  asm("" : "+m"(one));
  for (int64_t row = 0; row < size.rows; ++row) {
    const auto* terms = reinterpret_cast<const float*>(matrix.at(row, 0));
    const auto widened = [&](int64_t k)
                             HWY_ATTR { return hn::PromoteTo(d, hn::LoadU(narrow, terms + k)); };
    std::array<hn::Vec<decltype(d)>, 8> sums;
    sums.fill(hn::Zero(d));
    int64_t column = 0;
    for (; column + 8 * step <= size.columns; column += 8 * step) {
      for (int64_t k = 0; k < 8; ++k)
        sums[k] = hn::MulAdd(widened(column + k * step), one, sums[k]);
    }
    for (; column + step <= size.columns; column += step)
      sums[0] = hn::Add(sums[0], widened(column));
    for (const int64_t half : {4, 2, 1}) {
      for (int64_t k = 0; k < half; ++k) sums[k] = hn::Add(sums[k], sums[k + half]);
    }
    double total = hn::GetLane(hn::SumOfLanes(d, sums[0]));
    for (; column < size.columns; ++column) total += terms[column];
    reinterpret_cast<double*>(states)[row] = total;
  }
}

/// Sums of more terms than this need a total that is more precise than the terms.
constexpr int64_t longest_plain_sum = 64;

/// No type is wider than DOUBLE, so these totals keep what rounding dropped from them, by Kahan's
/// method. Their terms are short plain sums.
template <typename T>
struct CompensatedSums {
  using Plain = FloatSums<double>;
  using D = Plain::D;

  static constexpr int64_t parts = ComplexNumber<T> ? 2 : 1;
  static constexpr int64_t vector_bytes = lanes<D> * sizeof(double);

  struct State {
    std::array<double, parts> total;
    std::array<double, parts> dropped;

    /// The compiler can leave out an addition of -0.0, but not one of 0.0.
    HWY_INLINE void add(int64_t part, double term, double dropped_from_term = -0.0) {
      const double owed = term + (dropped[part] + dropped_from_term);
      const double sum = total[part] + owed;
      const double lost = owed - (sum - total[part]);
      // An infinite total must not become NaN.
      dropped[part] = std::isfinite(lost) ? lost : 0;
      total[part] = sum;
    }
  };

  /// Adds `count % (2 * Most)` vectors, in one pairwise sum for each bit of that number.
  template <int64_t Most>
  static HWY_INLINE hn::Vec<D> add_few(const std::byte* first, int64_t count) {
    auto rest = hn::Zero(D());
    if constexpr (Most > 1) rest = add_few<Most / 2>(first + (count & Most) * vector_bytes, count);
    return count & Most ? hn::Add(Plain::add_pairwise<Most>(first, vector_bytes), rest) : rest;
  }

  static void rows(std::byte* states, const Block& matrix, BlockSize size, int64_t) {
    constexpr int64_t group = 16;
    const int64_t vectors = size.columns * parts / lanes<D>;
    for (int64_t row = 0; row < size.rows; ++row) {
      const std::byte* next = matrix.at(row, 0);
      auto total = hn::Zero(D());
      auto dropped = hn::Zero(D());
      for (int64_t k = 0; k < vectors / group; ++k, next += group * vector_bytes) {
        const auto term = Plain::add_pairwise<group>(next, vector_bytes);
        const auto sum = hn::Add(total, term);
        dropped = hn::Add(dropped, hn::Sub(term, hn::Sub(sum, total)));
        total = sum;
      }
      dropped = hn::IfThenElseZero(hn::IsFinite(dropped), dropped);
      total = hn::Add(total, hn::Add(dropped, add_few<group / 2>(next, vectors)));

      const auto* terms = reinterpret_cast<const double*>(matrix.at(row, 0));
      State state{};
      for (int64_t part = 0; part < parts; ++part) {
        double rest = 0;
        for (int64_t k = vectors * lanes<D> + part; k < size.columns * parts; k += parts)
          rest += terms[k];
        const auto zero = hn::Zero(D());
        const auto own = parts == 1  ? total
                         : part == 0 ? hn::OddEven(zero, total)
                                     : hn::OddEven(total, zero);
        state.total[part] = hn::GetLane(hn::SumOfLanes(D(), own)) + rest;
      }
      reinterpret_cast<State*>(states)[row] = state;
    }
  }

  static void columns(std::byte* states, const Block& matrix, BlockSize size, int64_t,
                      bool accumulate) {
    constexpr int64_t strip = 1024 / parts;
    HWY_ALIGN std::array<double, strip * parts> sums;
    if (!accumulate) std::fill_n(reinterpret_cast<State*>(states), size.columns, State{});
    for (int64_t column = 0; column < size.columns; column += strip) {
      State* totals = reinterpret_cast<State*>(states) + column;
      const int64_t width = std::min(strip, size.columns - column);
      // Less than a vector is added in one chain.
      const int64_t band = width * parts < lanes<D> ? Plain::group : longest_plain_sum;
      for (int64_t row = 0; row < size.rows; row += band) {
        Plain::columns(reinterpret_cast<std::byte*>(sums.data()),
                       {matrix.at(row, column), matrix.row_stride, sizeof(double)},
                       {std::min(band, size.rows - row), width * parts}, 0, false);
        for (int64_t k = 0; k < width; ++k) {
          for (int64_t part = 0; part < parts; ++part) totals[k].add(part, sums[k * parts + part]);
        }
      }
    }
  }

  static void merge(std::byte* states, const Block& matrix, BlockSize size, int64_t,
                    bool accumulate) {
    auto* HWY_RESTRICT totals = reinterpret_cast<State*>(states);
    if (!accumulate) std::fill_n(totals, size.columns, State{});
    for (int64_t row = 0; row < size.rows; ++row) {
      const auto* HWY_RESTRICT later = reinterpret_cast<const State*>(matrix.at(row, 0));
      for (int64_t k = 0; k < size.columns; ++k) {
        for (int64_t part = 0; part < parts; ++part) {
          totals[k].add(part, later[k].total[part], later[k].dropped[part]);
        }
      }
    }
  }

  static constexpr ReduceKernels kernels() {
    return {element_type_of<T>, element_type_of<T>, sizeof(State), rows, columns, merge};
  }
};

template <typename Function, typename T>
constexpr ReduceKernels kernels_for() {
  constexpr bool adds = std::same_as<Function, function::Add>;
  if constexpr (ComplexNumber<T>) {
    return Totals<Function, Complex<double>, Complex<double>>::kernels();
  } else if constexpr (FloatNumber<T> && adds) {
    return FloatSums<T>::kernels();
  } else if constexpr (FloatNumber<T>) {
    return Totals<Function, double, double>::kernels();
  } else if constexpr (adds && (sizeof(T) < 4 || std::same_as<T, int32_t>)) {
    return Totals<Function, int32_t, int64_t>::kernels();
  } else {
    return Totals<Function, int64_t, int64_t>::kernels();
  }
}

template <typename Function>
constexpr auto kernels = tabulate_types([]<typename T>() { return kernels_for<Function, T>(); });

}  // namespace

ReduceKernels find_total_kernels(bool multiplies, ElementType type, int64_t terms) {
  if (!multiplies && terms > longest_plain_sum) {
    if (type == ElementType::float64) return CompensatedSums<double>::kernels();
    if (type == ElementType::complex128) return CompensatedSums<Complex<double>>::kernels();
  }
  return (multiplies ? kernels<function::Multiply> : kernels<function::Add>)[index_of(type)];
}

ReduceKernels find_widening_sum_kernels() {
  ReduceKernels plain = Totals<function::Add, float, double>::kernels();
  plain.rows = add_rows_as_doubles;
  return plain;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_total_kernels);
HWY_EXPORT(find_widening_sum_kernels);

ReduceKernels total_kernels(bool multiplies, ElementType type, int64_t terms) {
  return HWY_DYNAMIC_DISPATCH(find_total_kernels)(multiplies, type, terms);
}

ReduceKernels widening_sum_kernels() { return HWY_DYNAMIC_DISPATCH(find_widening_sum_kernels)(); }

}  // namespace foothill::cpu::simd
#endif
