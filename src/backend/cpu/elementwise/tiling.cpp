#include "backend/cpu/elementwise/tiling.h"

#include <algorithm>
#include <cstdlib>

#include "backend/cpu/simd/kernel.h"
#include "backend/cpu/simd/move.h"
#include "core/arithmetic.h"

namespace foothill::cpu {
namespace {

/// Strips stay in the first-level cache. Those that are gathered and then streamed are shorter, so
/// that reads and writes alternate quickly enough to overlap.
constexpr int64_t usual_strip_bytes = 8 * kibibyte;
constexpr int64_t gathered_strip_bytes = 2 * kibibyte;
constexpr int64_t unbuffered_strip_bytes = 64 * kibibyte;

/// Shorter runs of output have too few whole cache lines to be worth streaming.
constexpr int64_t least_streamed_run = 4 * cache_line;

/// Memory minds scattered reads more than scattered writes, so a transposing tile is tall: it
/// reads long runs, and writes short ones.
constexpr int64_t transposed_read_bytes = 2 * kibibyte;
constexpr int64_t transposed_write_bytes = 256;
/// More runs than this would crowd each other out of the cache. Bytes need them to fill two lines.
constexpr int64_t most_transposed_runs(int widest) { return widest == 1 ? 128 : 64; }

/// Both sides of such a matrix fit the first-level cache.
constexpr int64_t small_matrix_bytes = 16 * kibibyte;

/// Below this, the cost of a tile is all overhead.
constexpr int64_t least_tile_elements = 32;

/// The loop along which `input` should be read instead of the columns, or -1.
int better_level(const LoopNest& nest, const Loop& columns, int input, int64_t width) {
  const int64_t column_stride = std::abs(columns.strides[input]);
  int best = -1;
  for (int level = 0; level < nest.size(); ++level) {
    const int64_t stride = std::abs(nest[level].strides[input]);
    if (stride == 0 || stride >= column_stride) continue;
    // Overlapping windows a short step apart are picked out faster than they are transposed. So
    // are short rows, if they can be taken many at a time.
    const int64_t extent = nest[level].extent;
    const bool overlaps = (extent - 1) * stride >= column_stride;
    const bool are_short = columns.extent * width > 16 && nest.back().extent > extent &&
                           columns.extent * width <= kibibyte / extent / extent;
    if ((overlaps || are_short) && column_stride <= simd::max_vector_step * width) continue;
    if (best < 0 || stride < std::abs(nest[best].strides[input])) best = level;
  }
  return best;
}

}  // namespace

Tiling::Tiling(const LoopNest& nest, const Work& work, Stores wanted) : tiles(nest) {
  const int64_t output_width = work.widths[0];
  simplify(tiles);
  columns.whole = take_innermost(tiles);
  int row_level = -1;
  for (int input = 1; input < max_operands && row_level < 0; ++input) {
    row_level = better_level(tiles, columns.whole, input, work.widths[input]);
  }
  bool transposes = row_level >= 0;
  rows.whole = transposes ? tiles.take(row_level) : take_innermost(tiles);
  const bool is_tiny = rows.whole.extent * columns.whole.extent < least_tile_elements;
  if (!tiles.empty() && is_tiny) {
    transposes = false;
    exchange_for_longest(rows.whole, tiles);
  }

  stores = writes_long_runs(output_width) ? wanted : Stores::cached;

  const int64_t strip_elements = strip_bytes(work, transposes) / work.widest;
  if (transposes) {
    // When one side of a strip is short, the other grows.
    const int64_t line = cache_line / output_width;
    const int64_t wanted_columns =
        std::max(std::min(transposed_write_bytes / output_width, most_transposed_runs(work.widest)),
                 strip_elements / rows.whole.extent);
    // A small matrix is taken whole, so that its output is one run.
    const bool is_small =
        stores == Stores::streamed &&
        rows.whole.extent * columns.whole.extent * work.widest <= small_matrix_bytes;
    columns.piece =
        even_piece(columns.whole.extent, is_small ? columns.whole.extent : wanted_columns, line);
    strip_rows = round_up(std::max<int64_t>(strip_elements / columns.piece, 1),
                          std::max<int64_t>(16, cache_line / work.widest));
    rows.piece = even_piece(rows.whole.extent,
                            std::max(transposed_read_bytes / work.widest, strip_rows), strip_rows);
  } else {
    columns.piece = std::min(columns.whole.extent, strip_elements);
    rows.piece = strip_rows = strip_elements / columns.piece;
  }
  cut(tiles, {&rows, &columns});
  strip_rows = std::min(strip_rows, rows.piece);
  // Loops that pick other elements from between the rows go inside, while those are in the cache.
  while (is_tiny && rows.level > 0 &&
         std::abs(tiles[rows.level - 1].strides[1]) < std::abs(rows.whole.strides[1]) &&
         std::abs(rows.whole.strides[1]) <= cache_line) {
    std::swap(tiles[rows.level - 1], tiles[rows.level]);
    --rows.level;
  }
}

int64_t Tiling::strip_bytes(const Work& work, bool transposes) const {
  const bool needs_no_buffer =
      !work.needs_buffers && columns.whole.strides == work.widths &&
      columns.whole.extent * work.widest >= long_run_bytes &&
      (work.only_moves ||
       (stores == Stores::cached &&
        (rows.whole.extent == 1 || columns.whole.extent % simd::kernel_group == 0)));
  if (needs_no_buffer) return unbuffered_strip_bytes;
  const bool gathers = work.only_moves || transposes;
  return gathers && stores == Stores::streamed ? gathered_strip_bytes : usual_strip_bytes;
}

bool Tiling::writes_long_runs(int64_t width) const {
  if (columns.whole.strides[0] != width) return false;
  int64_t run = columns.whole.extent * width;
  if (rows.whole.strides[0] == run) {
    run *= rows.whole.extent;
    if (!tiles.empty() && tiles.back().strides[0] == run) return true;
  }
  return run >= least_streamed_run;
}

}  // namespace foothill::cpu
