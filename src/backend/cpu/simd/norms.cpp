#include "backend/cpu/simd/norms.h"

#include <functional>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/norms.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

using FloatVector = hn::Vec<Floats>;

/// Sums go on in DOUBLE after this many pairs of vectors.
constexpr int64_t chain_pairs = 32;

/// A row is taken in pairs of vectors, of which the last overlaps the one before. The passes that
/// add fetch the output, and those that store fetch the input of the next rows.
template <typename T, bool HasColumnWeights>
class Row {
 public:
  static void add_squares(double* sums, const NormRows& rows) {
    for (int64_t number = 0; number < rows.size.rows; ++number) {
      const Row row(rows, number);
      row.add_up<1>(sums + number, [&](int64_t column, auto fresh) HWY_ATTR {
        const FloatVector score = fresh(row.scores(column));
        return std::array{hn::Mul(score, score)};
      });
    }
  }

  static void normalise(const NormRows& rows) {
    for (int64_t number = 0; number < rows.size.rows; ++number) {
      const Row row(rows, number);
      row.store_each<false>([&](int64_t column) HWY_ATTR {
        return hn::MulAdd(row.scores(column), row.weights(column),
                          HasColumnWeights ? hn::LoadU(Floats(), row.rows_.shifts + column)
                                           : hn::Set(Floats(), row.terms_.shift));
      });
    }
  }

  static void add_gradients(double* sums, float* column_sums, const NormRows& rows) {
    const Floats d;
    for (int64_t number = 0; number < rows.size.rows; ++number) {
      const Row row(rows, number);
      row.add_up<2>(sums + 2 * number, [&](int64_t column, auto fresh) HWY_ATTR {
        const FloatVector gradient = row.read(row.rows_.gradient, column);
        std::array terms{gradient, hn::Mul(gradient, row.scores(column))};
        for (int k = 0; k < 2; ++k) {
          if constexpr (HasColumnWeights) {
            float* place = column_sums + k * row.rows_.size.columns + column;
            hn::StoreU(hn::Add(hn::LoadU(d, place), fresh(terms[k])), d, place);
            terms[k] = hn::Mul(terms[k], row.weights(column));
          }
          terms[k] = fresh(terms[k]);
        }
        return terms;
      });
    }
  }

  static void pass_back(const NormRows& rows) {
    const Floats d;
    for (int64_t number = 0; number < rows.size.rows; ++number) {
      const Row row(rows, number);
      row.store_each<true>([&](int64_t column) HWY_ATTR {
        const FloatVector weighted =
            hn::Mul(row.read(row.rows_.gradient, column), row.weights(column));
        const FloatVector passed = hn::MulAdd(row.scores(column), hn::Set(d, row.terms_.slope),
                                              hn::Set(d, row.terms_.shift));
        return hn::Mul(hn::Sub(weighted, passed), hn::Set(d, row.terms_.scale));
      });
    }
  }

 private:
  static constexpr int64_t width = sizeof(T);

  Row(const NormRows& rows, int64_t number)
      : rows_(rows), terms_(rows.terms[number]), start_(number * rows.size.columns * width) {}

  HWY_INLINE FloatVector read(const std::byte* data, int64_t column) const {
    return load_floats<T>(data + start_ + column * width);
  }
  HWY_INLINE FloatVector scores(int64_t column) const {
    return hn::Mul(hn::Sub(read(rows_.input, column), hn::Set(Floats(), terms_.centre)),
                   hn::Set(Floats(), terms_.scale));
  }
  HWY_INLINE FloatVector weights(int64_t column) const {
    return HasColumnWeights ? hn::LoadU(Floats(), rows_.weights + column)
                            : hn::Set(Floats(), terms_.weight);
  }

  /// `terms_at` is also given a function that clears the lanes which were counted before.
  template <size_t Count>
  HWY_INLINE void add_up(double* sums, auto terms_at) const {
    const Floats d;
    const int64_t length = rows_.size.columns;
    std::fill_n(sums, Count, 0.0);
    for (int64_t column = 0; column < length;) {
      std::array<FloatVector, Count> totals;
      totals.fill(hn::Zero(d));
      const int64_t end = std::min(column + chain_pairs * pair_lanes, length);
      for (; column + pair_lanes <= end; column += pair_lanes) {
        prefetch(rows_.output, start_ + column * width, pair_lanes * width);
        const auto low = terms_at(column, std::identity());
        const auto high = terms_at(column + lanes<Floats>, std::identity());
        for (size_t k = 0; k < Count; ++k) totals[k] = hn::Add(totals[k], hn::Add(low[k], high[k]));
      }
      for (; column < end; column += lanes<Floats>) {
        const int64_t first = overlapping(column, lanes<Floats>, length);
        const auto terms = terms_at(first, [&](FloatVector value) HWY_ATTR {
          return hn::IfThenZeroElse(hn::FirstN(d, column - first), value);
        });
        for (size_t k = 0; k < Count; ++k) totals[k] = hn::Add(totals[k], terms[k]);
      }
      for (size_t k = 0; k < Count; ++k) sums[k] += hn::GetLane(hn::SumOfLanes(d, totals[k]));
    }
  }

  template <bool ReadsGradient>
  HWY_INLINE void store_each(auto result_at) const {
    const int64_t next_rows = start_ + rows_.size.count() * width;
    for (int64_t start = 0; start < rows_.size.columns; start += pair_lanes) {
      const int64_t column = overlapping(start, pair_lanes, rows_.size.columns);
      prefetch(rows_.input, next_rows + column * width, pair_lanes * width);
      if (ReadsGradient) prefetch(rows_.gradient, next_rows + column * width, pair_lanes * width);
      store_pair<T>({result_at(column), result_at(column + lanes<Floats>)},
                    rows_.output + start_ + column * width, Stores::cached);
    }
  }

  NormRows rows_;
  RowTerms terms_;
  int64_t start_;
};

template <typename T, bool HasColumnWeights>
constexpr NormKernels passes_of{Row<T, false>::add_squares, Row<T, HasColumnWeights>::normalise,
                                Row<T, HasColumnWeights>::add_gradients,
                                Row<T, HasColumnWeights>::pass_back};

}  // namespace

NormKernels find_norm_kernels(ElementType type, bool has_column_weights) {
  const auto of = [&]<typename T>(T) {
    return has_column_weights ? passes_of<T, true> : passes_of<T, false>;
  };
  return type == ElementType::float32   ? of(0.0F)
         : type == ElementType::float16 ? of(Float16())
                                        : of(BFloat16());
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_norm_kernels);

NormKernels norm_kernels(ElementType type, bool has_column_weights) {
  return HWY_DYNAMIC_DISPATCH(find_norm_kernels)(type, has_column_weights);
}

}  // namespace foothill::cpu::simd
#endif
