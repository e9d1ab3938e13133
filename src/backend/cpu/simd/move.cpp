#include "backend/cpu/simd/move.h"

#include <bit>
#include <cstdlib>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/move.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// How far ahead kernels prefetch that are too busy with shuffles for the hardware to keep up.
constexpr int64_t shuffle_lead = 1024;
/// The same for each column of a transposition, of which there are too many for it to follow.
constexpr int64_t column_lead = 192;

/// The same for plain copies, as the hardware stops at the end of each page.
constexpr int64_t copy_lead = 4096;

// From here on blocks are passed by value: a byte store could change one that is only referred to.

template <int Width>
void move_one_by_one(Block target, Block source, BlockSize size) {
  if (size.columns < 8 && size.rows > size.columns) {
    target = target.transposed();
    source = source.transposed();
    size = size.transposed();
  }
  for (int64_t row = 0; row < size.rows; ++row) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < size.columns; ++column) {
      std::memcpy(target.at(row, column), source.at(row, column), Width);
    }
  }
}

/// Copies contiguous rows of `bytes` each, with the widest vector that fits them.
template <class D>
void move_rows(D d, Block target, Block source, int64_t rows, int64_t bytes) {
  constexpr int64_t step = lanes<D>;
  if constexpr (step > 1) {
    if (bytes < step) return move_rows(hn::Half<D>(), target, source, rows, bytes);
  }
  const int64_t last = bytes - step;
  if (last <= step) {
    for (int64_t row = 0; row < rows; ++row) {
      store(d, load(d, source.at(row, 0)), target.at(row, 0));
      store(d, load(d, source.at(row, 0) + last), target.at(row, 0) + last);
    }
  } else if constexpr (std::is_same_v<D, hn::ScalableTag<uint8_t>>) {
    const auto lead_in = [bytes](const Block& block) {
      return bytes > copy_lead ? copy_lead : copy_lead / bytes * block.row_stride;
    };
    const int64_t source_lead = lead_in(source);
    const int64_t target_lead = lead_in(target);
    // The hardware keeps up with short rows that lie close together.
    const bool fetches = std::max(bytes, std::abs(source.row_stride)) >= long_run_bytes;
    for (int64_t row = 0; row < rows; ++row) {
      const std::byte* from = source.at(row, 0);
      std::byte* to = target.at(row, 0);
      // Processors with the widest vectors also have the fastest string moves.
      if (step == cache_line && bytes >= 16 * kibibyte) {
        std::memcpy(to, from, bytes);
        continue;
      }
      // Stores that straddle two cache lines are slow, so only the first and the last do.
      store(d, load(d, from), to);
      int64_t done = step - place_in_line(to) % step;
      if (fetches) prefetch(from, source_lead);
      for (; done + cache_line - step < last; done += cache_line) {
        if (fetches) prefetch(from + done + cache_line, source_lead);
        prefetch(to + done, target_lead);
        for (int64_t k = 0; k < cache_line; k += step)
          store(d, load(d, from + done + k), to + done + k);
      }
      for (; done < last; done += step) store(d, load(d, from + done), to + done);
      store(d, load(d, from + last), to + last);
    }
  }
}

/// Fills each row of `target` with its row's one source element.
template <class D>
void broadcast_rows(D d, Block target, Block source, BlockSize size) {
  if constexpr (lanes<D> != 1) {
    if (size.columns < lanes<D>) return broadcast_rows(hn::Half<D>(), target, source, size);
  }
  for (int64_t row = 0; row < size.rows; ++row) {
    hn::TFromD<D> element;
    std::memcpy(&element, source.at(row, 0), sizeof element);
    const auto repeated = hn::Set(d, element);
    for (int64_t column = 0; column < size.columns; column += lanes<D>) {
      store(d, repeated, target.at(row, overlapping(column, lanes<D>, size.columns)));
    }
  }
}

/// Copies rows that run backwards in the source.
template <class D>
void reverse_rows(D d, Block target, Block source, BlockSize size) {
  constexpr int64_t width = sizeof(hn::TFromD<D>);
  for (int64_t row = 0; row < size.rows; ++row) {
    for (int64_t start = 0; start < size.columns; start += lanes<D>) {
      const int64_t column = overlapping(start, lanes<D>, size.columns);
      store(d, hn::Reverse(d, load(d, source.at(row, column + lanes<D> - 1))),
            target.at(row, 0) + column * width);
    }
  }
}

/// Copies every `Step`-th element of each row. Needs more columns than a vector has lanes.
template <int Step, class D>
void pick_every(D d, Block target, Block source, BlockSize size) {
  constexpr int64_t width = sizeof(hn::TFromD<D>);
  if constexpr (lanes<D> * width > 16) {
    if (size.columns <= lanes<D>) return pick_every<Step>(hn::Half<D>(), target, source, size);
  }
  const int64_t last = size.columns - lanes<D>;
  for (int64_t row = 0; row < size.rows; ++row) {
    const std::byte* from = source.at(row, 0);
    std::byte* to = target.at(row, 0);
    for (int64_t column = 0; column < last; column += lanes<D>) {
      prefetch(from + column * Step * width, shuffle_lead, Step * lanes<D> * width);
      store(d, load_interleaved<Step>(d, from + column * Step * width)[0], to + column * width);
    }
    // This load ends on the row's last element, instead of running past it.
    const std::byte* early = from + (last * Step - (Step - 1)) * width;
    store(d, load_interleaved<Step>(d, early)[Step - 1], to + last * width);
  }
}

/// Transposes a dense source whose columns have `Rows` elements, such as pixels into planes.
template <int Rows, class D>
void deinterleave(D d, Block target, Block source, int64_t columns) {
  for (int64_t start = 0; start < columns; start += lanes<D>) {
    const int64_t column = overlapping(start, lanes<D>, columns);
    prefetch(source.at(0, column), shuffle_lead, Rows * sizeof(hn::Vec<D>));
    const auto rows = load_interleaved<Rows>(d, source.at(0, column));
    for (int row = 0; row < Rows; ++row) store(d, rows[row], target.at(row, column));
  }
}

/// The reverse: transposes into a dense target whose rows have `Columns` elements.
template <int Columns, class D>
void interleave(D d, Block target, Block source, int64_t rows) {
  for (int64_t start = 0; start < rows; start += lanes<D>) {
    const int64_t row = overlapping(start, lanes<D>, rows);
    std::array<hn::Vec<D>, Columns> v;
    for (int column = 0; column < Columns; ++column) {
      prefetch(source.at(row, column), copy_lead);
      v[column] = load(d, source.at(row, column));
    }
    auto* elements = reinterpret_cast<hn::TFromD<D>*>(target.at(row, 0));
    if constexpr (Columns == 2) hn::StoreInterleaved2(v[0], v[1], d, elements);
    if constexpr (Columns == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, elements);
    if constexpr (Columns == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, elements);
  }
}

/// Transposes as many squares as a vector has blocks, which lie side by side in the target.
template <class D>
HWY_INLINE void transpose_at(D d, Block target, Block source, int64_t row, int64_t column) {
  constexpr int64_t side = block_lanes<D>;
  constexpr int64_t width = sizeof(hn::TFromD<D>);
  const std::byte* from = source.data + row * width + column * source.column_stride;
  std::byte* to = target.data + row * target.row_stride + column * width;
  std::array<hn::Vec<D>, side> v;
#pragma GCC unroll 16
  for (int64_t k = 0; k < side; ++k) {
    v[k] = load_blocks(d, from + k * source.column_stride, side * source.column_stride);
  }
  transpose_squares(d, v);
#pragma GCC unroll 16
  for (int64_t k = 0; k < side; ++k) store(d, v[k], to + k * target.row_stride);
}

/// The target is contiguous along its rows, and the source down its columns. Both sides are 2 or
/// more.
template <class D>
void transpose(D d, Block target, Block source, BlockSize size) {
  constexpr int64_t side = block_lanes<D>;
  constexpr int64_t width = sizeof(hn::TFromD<D>);
  if constexpr (2 < lanes<D>) {
    if (size.rows < side || size.columns < lanes<D>) {
      return transpose(hn::Half<D>(), target, source, size);
    }
  }
  // A band of rows uses up one cache line of each column.
  constexpr int64_t band = cache_line / width;
  for (int64_t top = 0; top < size.rows; top += band) {
    for (int64_t left = 0; left < size.columns; left += lanes<D>) {
      const int64_t column = overlapping(left, lanes<D>, size.columns);
      if (source.column_stride >= cache_line) {
        for (int64_t k = 0; k < lanes<D>; ++k) prefetch(source.at(top, column + k), column_lead);
      } else {
        prefetch(source.at(top, column), shuffle_lead, lanes<D> * source.column_stride);
      }
      for (int64_t row = top; row < std::min(top + band, size.rows); row += side) {
        transpose_at(d, target, source, overlapping(row, side, size.rows), column);
      }
    }
  }
}

/// Tries the shuffles that exist for groups of `Step` elements.
template <int Step, class D>
bool move_in_groups(D d, const Block& target, const Block& source, BlockSize size) {
  constexpr int64_t width = sizeof(hn::TFromD<D>);
  const bool transposes = source.row_stride == width && size.rows > 1;
  const bool source_grouped = source.column_stride == Step * width;
  if (transposes && source_grouped && size.rows == Step && size.columns >= lanes<D>) {
    deinterleave<Step>(d, target, source, size.columns);
  } else if (transposes && target.row_stride == Step * width && size.columns == Step &&
             size.rows >= lanes<D>) {
    interleave<Step>(d, target, source, size.rows);
  } else if (source_grouped && size.columns > block_lanes<D>) {
    pick_every<Step>(d, target, source, size);
  } else {
    return false;
  }
  return true;
}

template <int Width>
void move_block(const Block& target, const Block& source, BlockSize size) {
  if (target.column_stride != Width) {
    // A single column, or a target that runs the other way.
    if (target.row_stride != Width) return move_one_by_one<Width>(target, source, size);
    return move_block<Width>(target.transposed(), source.transposed(), size.transposed());
  }
  if (source.column_stride == Width) {
    return move_rows(hn::ScalableTag<uint8_t>(), target, source, size.rows, size.columns * Width);
  }
  if constexpr (Width <= 8) {
    const hn::ScalableTag<hwy::UnsignedFromSize<Width>> d;
    if (source.column_stride == 0) return broadcast_rows(d, target, source, size);
    if constexpr (Width > 1) {
      if (source.column_stride == -Width && size.columns >= lanes<decltype(d)>) {
        return reverse_rows(d, target, source, size);
      }
    }
    if (move_in_groups<2>(d, target, source, size) || move_in_groups<3>(d, target, source, size) ||
        move_in_groups<max_vector_step>(d, target, source, size)) {
      return;
    }
    if (source.row_stride == Width && size.rows > 1 && size.columns > 1) {
      return transpose(d, target, source, size);
    }
  }
  move_one_by_one<Width>(target, source, size);
}

}  // namespace

BlockMover find_block_mover(int width) {
  static constexpr std::array movers{move_block<1>, move_block<2>, move_block<4>, move_block<8>,
                                     move_block<max_width>};
  return movers[std::countr_zero(static_cast<unsigned>(width))];
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_block_mover);

BlockMover block_mover(int width) { return HWY_DYNAMIC_DISPATCH(find_block_mover)(width); }

}  // namespace foothill::cpu::simd
#endif
