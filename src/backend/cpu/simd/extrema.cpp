// The kernels may see an element twice, which an extreme does not mind. They cover an odd length
// with an overlapping vector, and a short one with a narrower vector.

#include "backend/cpu/simd/reduce.h"

#include <bit>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/extrema.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// The kernels find the least of some keys: `encode` makes them, and `decode` gives a result.
/// Flipping bits turns a maximum into a minimum and unsigned into signed, so those share kernels.
template <typename Integer>
struct IntegerKeys {
  using Lane = Integer;

  Lane flip;

  template <class V>
  HWY_INLINE V encode(V value) const {
    return hn::Xor(value, hn::Set(hn::DFromV<V>(), flip));
  }
  template <class V>
  HWY_INLINE V decode(V key) const {
    return encode(key);
  }
};

struct TruthKeys : IntegerKeys<uint8_t> {
  template <class V>
  HWY_INLINE V decode(V key) const {
    return hn::Min(encode(key), hn::Set(hn::DFromV<V>(), 1));
  }
};

/// Floats are compared as integers that sort the same way, with every NaN lowest. The order is
/// total, so the result has the same bits however the work is divided, and halves need no widening.
template <typename Integer>
struct FloatKeys {
  using Lane = Integer;

  static constexpr Lane magnitude_mask = std::numeric_limits<Lane>::max();

  Lane flip;
  /// Adding this wraps the highest NaNs round to below the lowest ones.
  Lane nan_count;

  template <class V>
  HWY_INLINE V encode(V bits) const {
    const hn::DFromV<V> d;
    const V reversal = hn::And(hn::BroadcastSignBit(bits), hn::Set(d, magnitude_mask));
    return hn::Add(hn::Xor(hn::Xor(bits, hn::Set(d, flip)), reversal), hn::Set(d, nan_count));
  }
  template <class V>
  HWY_INLINE V decode(V key) const {
    const hn::DFromV<V> d;
    const V ordered = hn::Xor(hn::Sub(key, hn::Set(d, nan_count)), hn::Set(d, flip));
    return hn::Xor(ordered, hn::And(hn::BroadcastSignBit(ordered), hn::Set(d, magnitude_mask)));
  }
};

template <typename T, bool Highest>
constexpr auto keys_for() {
  using Lane = hwy::SignedFromSize<sizeof(T)>;
  constexpr Lane flip = Highest ? -1 : 0;
  if constexpr (std::same_as<T, Bool>) {
    return TruthKeys{{static_cast<uint8_t>(flip)}};
  } else if constexpr (FloatNumber<T>) {
    return FloatKeys<Lane>{flip, std::numeric_limits<Lane>::max() - infinity_bits<T>};
  } else {
    return IntegerKeys<Lane>{flip ^ (std::is_signed_v<T> ? 0 : std::numeric_limits<Lane>::min())};
  }
}

/// The least key in each lane of a series of vectors.
template <class Op, class D>
struct Least {
  hn::Vec<D> keys;

  static HWY_INLINE Least of(Op op, hn::Vec<D> values) { return {op.encode(values)}; }
  HWY_INLINE Least with(Least other) const { return {hn::Min(keys, other.keys)}; }
  HWY_INLINE hn::Vec<D> result(Op /*op*/) const { return keys; }
};

/// Floats need no keys until the end, if their bits can be compared quickly without sign. The
/// highest bits are the least negative number's. If those that wrap round are put first, the lowest
/// bits are the least of those or else, with nothing negative, the least positive number's.
template <typename Lane, class D>
requires(sizeof(Lane) < 8) struct Least<FloatKeys<Lane>, D> {
  using Op = FloatKeys<Lane>;
  using Bits = hn::RebindToUnsigned<D>;

  hn::Vec<Bits> highest;
  hn::Vec<Bits> lowest;

  /// A maximum is the minimum of the numbers with their signs changed.
  static HWY_INLINE hn::Vec<Bits> sign_change(Op op) {
    return hn::BitCast(Bits(), hn::Set(D(), op.flip & ~Op::magnitude_mask));
  }
  /// Adding this turns the lowest positive NaN into zero.
  static HWY_INLINE hn::Vec<Bits> rotation(Op op) {
    return hn::BitCast(Bits(), hn::Set(D(), op.nan_count | ~Op::magnitude_mask));
  }

  static HWY_INLINE Least of(Op op, hn::Vec<D> values) {
    const auto bits = hn::Xor(hn::BitCast(Bits(), values), sign_change(op));
    return {bits, hn::Add(bits, rotation(op))};
  }
  HWY_INLINE Least with(Least other) const {
    return {hn::Max(highest, other.highest), hn::Min(lowest, other.lowest)};
  }
  HWY_INLINE hn::Vec<D> result(Op op) const {
    const auto key = [op](hn::Vec<Bits> bits) HWY_ATTR {
      return op.encode(hn::BitCast(D(), hn::Xor(bits, sign_change(op))));
    };
    return hn::Min(key(highest), key(hn::Sub(lowest, rotation(op))));
  }
};

/// How far ahead the kernels for short rows prefetch. They are too busy for the hardware to keep
/// up.
constexpr int64_t lead = 4096;

template <class Op>
struct Kernels {
  using Lane = typename Op::Lane;
  using Full = hn::ScalableTag<Lane>;
  static constexpr int64_t width = sizeof(Lane);

  template <class D>
  static HWY_INLINE hn::Vec<D> key(Op op, D d, const std::byte* row, int64_t column) {
    return op.encode(load(d, row + column * width));
  }

  /// Merges the lanes of a vector into one.
  template <class D>
  static HWY_INLINE auto merge_lanes(D /*d*/, hn::Vec<D> keys) {
    if constexpr (lanes<D> == 1) {
      return keys;
    } else {
      const hn::Half<D> half;
      return merge_lanes(half, hn::Min(hn::LowerHalf(half, keys), hn::UpperHalf(half, keys)));
    }
  }

  /// Reduces two runs of two vectors or more, `stride` bytes apart. Memory serves two streams
  /// faster than one.
  static HWY_INLINE std::array<hn::Vec<Full>, 2> two_runs(Op op, const std::byte* first,
                                                          int64_t stride, int64_t length) {
    using Run = Least<Op, Full>;
    const auto pair_at = [op](const std::byte* place) HWY_ATTR {
      return Run::of(op, load(Full(), place))
          .with(Run::of(op, load(Full(), place + lanes<Full> * width)));
    };
    const std::byte* last = first + (length - 2 * lanes<Full>)*width;
    Run one = pair_at(last);
    Run other = pair_at(last + stride);
    for (const std::byte* place = first; place < last; place += 2 * lanes<Full> * width) {
      one = one.with(pair_at(place));
      other = other.with(pair_at(place + stride));
    }
    return {one.result(op), other.result(op)};
  }

  /// The same, but a run of BOOLs is read only as far as a piece that settles its result.
  static HWY_INLINE std::array<hn::Vec<Full>, 2> two_lazy_runs(Op op, const std::byte* first,
                                                               int64_t stride, int64_t length) {
    if constexpr (std::same_as<Op, TruthKeys>) {
      const Full d;
      const auto is_settled = [op, d](hn::Vec<Full> keys) HWY_ATTR {
        return !hn::AllFalse(d, hn::Eq(op.decode(keys), hn::Set(d, op.flip & 1)));
      };
      // Reading the start again costs little, as each piece is far longer than the last.
      for (int64_t piece = 2 * lanes<Full>; piece <= length / 16; piece *= 16) {
        const auto keys = two_runs(op, first, stride, piece);
        if (is_settled(keys[0]) && is_settled(keys[1])) return keys;
      }
    }
    return two_runs(op, first, stride, length);
  }

  /// Needs rows of four vectors or more.
  static void long_rows(Op op, std::byte* results, Block matrix, BlockSize size) {
    const auto finish = [=](int64_t row, hn::Vec<Full> keys) HWY_ATTR {
      store(hn::CappedTag<Lane, 1>(), op.decode(merge_lanes(Full(), keys)), results + row * width);
    };
    const int64_t band = size.rows / 2;
    for (int64_t row = 0; row < band; ++row) {
      const auto keys =
          two_lazy_runs(op, matrix.at(row, 0), band * matrix.row_stride, size.columns);
      finish(row, keys[0]);
      finish(row + band, keys[1]);
    }
    if (size.rows % 2 == 0) return;
    const int64_t half = size.columns / 2 / lanes<Full> * lanes<Full>;
    const auto keys =
        two_lazy_runs(op, matrix.at(size.rows - 1, 0), half * width, size.columns - half);
    finish(size.rows - 1, hn::Min(keys[0], keys[1]));
  }

  /// Merges the rows `first`, `first + Step`, ... of a square so that each ends in its own lane.
  /// `row_blocks(row, stride)` reduces a row to a 128-bit block, or to a vector if that is
  /// narrower. Its further blocks hold the rows that follow at intervals of `stride` bytes.
  template <int64_t Step, class D, class RowBlocks>
  static HWY_INLINE hn::Vec<D> fold(D d, const std::byte* first, int64_t row_stride,
                                    RowBlocks row_blocks) {
    if constexpr (Step == block_lanes<D>) {
      return row_blocks(first, block_lanes<D> * row_stride);
    } else {
      const auto even = fold<2 * Step>(d, first, row_stride, row_blocks);
      const auto odd = fold<2 * Step>(d, first + Step * row_stride, row_stride, row_blocks);
      return hn::Min(hn::InterleaveLower(d, even, odd), hn::InterleaveUpper(d, even, odd));
    }
  }

  /// Reduces as many rows at a time as a vector has lanes.
  template <class D, class RowBlocks>
  static HWY_INLINE void fold_rows(Op op, D d, std::byte* results, Block matrix, BlockSize size,
                                   RowBlocks row_blocks) {
    const int64_t group_bytes = lanes<D> * std::min(matrix.row_stride, size.columns * width);
    for (int64_t start = 0; start < size.rows; start += lanes<D>) {
      const int64_t row = overlapping(start, lanes<D>, size.rows);
      prefetch(matrix.at(row, 0), lead, group_bytes);
      store(d, op.decode(fold<1>(d, matrix.at(row, 0), matrix.row_stride, row_blocks)),
            results + row * width);
    }
  }

  template <class D>
  static void short_rows(Op op, D d, std::byte* results, Block matrix, BlockSize size) {
    if constexpr (lanes<D> != 1) {
      if (size.rows < lanes<D> || size.columns < block_lanes<D>) {
        return short_rows(op, hn::Half<D>(), results, matrix, size);
      }
    }
    const int64_t last = size.columns - block_lanes<D>;
    fold_rows(op, d, results, matrix, size,
              [op, d, last](const std::byte* row, int64_t stride) HWY_ATTR {
                auto keys = op.encode(load_blocks(d, row + last * width, stride));
                for (int64_t column = 0; column < last; column += block_lanes<D>) {
                  keys = hn::Min(keys, op.encode(load_blocks(d, row + column * width, stride)));
                }
                return keys;
              });
  }

  /// For rows narrower than a block, each with a block's worth of the matrix from its start on.
  /// What a load takes from the next rows is replaced by the row's own first element.
  static void narrow_rows(Op op, std::byte* results, Block matrix, BlockSize size) {
    const hn::Repartition<uint8_t, Full> bytes;
    alignas(16) std::array<uint8_t, 16> places;
    for (int64_t k = 0; k < 16; ++k) places[k] = k < size.columns * width ? k : k % width;
    const auto own = hn::BitCast(Full(), hn::LoadDup128(bytes, places.data()));
    fold_rows(op, Full(), results, matrix, size,
              [op, own](const std::byte* row, int64_t stride) HWY_ATTR {
                return op.encode(hn::TableLookupBytes(load_blocks(Full(), row, stride), own));
              });
  }

  template <int Columns>
  static void tiny_rows(Op op, std::byte* results, const std::byte* dense, int64_t rows) {
    const Full d;
    for (int64_t start = 0; start < rows; start += lanes<Full>) {
      const int64_t row = overlapping(start, lanes<Full>, rows);
      prefetch(dense + row * Columns * width, lead, Columns * lanes<Full> * width);
      const auto columns = load_interleaved<Columns>(d, dense + row * Columns * width);
      auto keys = op.encode(columns[0]);
      for (int k = 1; k < Columns; ++k) keys = hn::Min(keys, op.encode(columns[k]));
      store(d, op.decode(keys), results + row * width);
    }
  }

  /// Reduces `Count` rows of a vector or more, `stride` bytes apart, to a share of a vector each.
  template <int64_t Count>
  static HWY_INLINE hn::Vec<Full> side_by_side(Op op, const std::byte* row, int64_t stride,
                                               int64_t last) {
    const Full d;
    if constexpr (Count == 1) {
      auto keys = key(op, d, row, last);
      for (int64_t column = 0; column < last; column += lanes<Full>) {
        keys = hn::Min(keys, key(op, d, row, column));
      }
      return keys;
    } else {
      const hn::Repartition<uint64_t, Full> words;
      const auto low = hn::BitCast(words, side_by_side<Count / 2>(op, row, stride, last));
      const auto high =
          hn::BitCast(words, side_by_side<Count / 2>(op, row + Count / 2 * stride, stride, last));
      return hn::Min(hn::BitCast(d, hn::ConcatEven(words, high, low)),
                     hn::BitCast(d, hn::ConcatOdd(words, high, low)));
    }
  }

  static void vector_rows(Op op, std::byte* results, Block matrix, BlockSize size) {
    const int64_t last = size.columns - lanes<Full>;
    fold_rows(op, Full(), results, matrix, size,
              [op, last](const std::byte* row, int64_t stride) HWY_ATTR {
                return side_by_side<lanes<Full> / block_lanes<Full>>(op, row, stride, last);
              });
  }

  static HWY_NOINLINE void rows(Op op, std::byte* results, const Block& matrix, BlockSize size) {
    if (size.columns >= 4 * lanes<Full>) return long_rows(op, results, matrix, size);
    if (size.rows >= lanes<Full> && matrix.is_dense(size, width)) {
      if (size.columns == 2) return tiny_rows<2>(op, results, matrix.data, size.rows);
      if (size.columns == 3) return tiny_rows<3>(op, results, matrix.data, size.rows);
      if (size.columns == 4) return tiny_rows<4>(op, results, matrix.data, size.rows);
    }
    if constexpr (width >= 4 && lanes<Full> != block_lanes<Full>) {
      if (std::min(size.rows, size.columns) >= lanes<Full>)
        return vector_rows(op, results, matrix, size);
    }
    constexpr int64_t tail = block_lanes<Full>;
    if constexpr (width <= 2) {
      if (size.columns < tail && size.rows >= lanes<Full> + tail && matrix.row_stride > 0) {
        narrow_rows(op, results, matrix, {size.rows - tail, size.columns});
        return short_rows(op, Full(), results + (size.rows - tail) * width,
                          {matrix.at(size.rows - tail, 0), matrix.row_stride, width},
                          {tail, size.columns});
      }
    }
    short_rows(op, Full(), results, matrix, size);
  }

  /// Merges `Count` rows, `stride` bytes apart, into the results.
  template <int64_t Count, class D>
  static HWY_INLINE void merge_rows(Op op, D d, std::byte* results, const std::byte* first,
                                    int64_t stride, int64_t columns, bool accumulate) {
    for (int64_t start = 0; start < columns; start += lanes<D>) {
      const int64_t column = overlapping(start, lanes<D>, columns);
      auto keys = key(op, d, first, column);
      for (int64_t k = 1; k < Count; ++k)
        keys = hn::Min(keys, key(op, d, first + k * stride, column));
      if (accumulate) keys = hn::Min(keys, key(op, d, results, column));
      store(d, op.decode(keys), results + column * width);
    }
  }

  /// For a few vectors' width: goes down all the rows with the results in a register.
  template <class D>
  static void narrow_columns(Op op, D d, std::byte* results, Block matrix, BlockSize size,
                             bool accumulate) {
    if constexpr (lanes<D> != 1) {
      if (size.columns < lanes<D>)
        return narrow_columns(op, hn::Half<D>(), results, matrix, size, accumulate);
    }
    for (int64_t start = 0; start < size.columns; start += lanes<D>) {
      const int64_t column = overlapping(start, lanes<D>, size.columns);
      auto keys = key(op, d, accumulate ? results : matrix.data, column);
      for (int64_t row = accumulate ? 0 : 1; row < size.rows; ++row) {
        keys = hn::Min(keys, key(op, d, matrix.at(row, 0), column));
      }
      store(d, op.decode(keys), results + column * width);
    }
  }

  static HWY_NOINLINE void columns(Op op, std::byte* results, const Block& matrix, BlockSize size,
                                   bool accumulate) {
    constexpr int64_t together = 8;
    const int64_t band = size.columns > 2 * lanes<Full> ? size.rows / together : 0;
    for (int64_t row = 0; row < band; ++row) {
      merge_rows<together>(op, Full(), results, matrix.at(row, 0), band * matrix.row_stride,
                           size.columns, accumulate || row > 0);
    }
    const int64_t done = band * together;
    if (done == size.rows) return;
    narrow_columns(op, Full(), results, {matrix.at(done, 0), matrix.row_stride, width},
                   {size.rows - done, size.columns}, accumulate || done > 0);
  }
};

template <typename T, bool Highest>
struct Extreme {
  static constexpr auto keys = keys_for<T, Highest>();
  using Shared = Kernels<std::remove_const_t<decltype(keys)>>;

  static void rows(std::byte* results, const Block& matrix, BlockSize size, int64_t) {
    Shared::rows(keys, results, matrix, size);
  }
  static void columns(std::byte* results, const Block& matrix, BlockSize size, int64_t,
                      bool accumulate) {
    Shared::columns(keys, results, matrix, size, accumulate);
  }
};

template <bool Highest>
constexpr auto kernels = tabulate_types([]<typename T>() -> ReduceKernels {
  if constexpr (ComplexNumber<T>) {
    return {};
  } else {
    using Chosen = Extreme<T, Highest>;
    return {element_type_of<T>, element_type_of<T>, sizeof(T), Chosen::rows,
            Chosen::columns,    Chosen::columns,    true};
  }
});

}  // namespace

ReduceKernels find_extreme_kernels(bool highest, ElementType type) {
  return (highest ? kernels<true> : kernels<false>)[index_of(type)];
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_extreme_kernels);

ReduceKernels extreme_kernels(bool highest, ElementType type) {
  return HWY_DYNAMIC_DISPATCH(find_extreme_kernels)(highest, type);
}

}  // namespace foothill::cpu::simd
#endif
