// Each task computes one tile of a product. For each slab of the depth it packs the right operand
// into panels, which stay in the second-level cache while strips of the left pass over them.

#include <algorithm>
#include <cstring>

#include "backend/cpu/product/packing.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

constexpr int64_t most_tile_rows = 1056;
constexpr int64_t most_tile_row_bytes = 1024;
constexpr int64_t most_slab_depth = 384;
constexpr int64_t most_narrow_columns = 32;
constexpr int64_t least_strip_rows = 48;

/// Packing a tile's panels takes as long as this many more rows would, and fetching its rows as
/// long as this many more columns.
constexpr BlockSize tile_overhead{8, 6};

/// Each further tile reads its operands again, so there are only as many as keep the threads even.
BlockSize choose_tile(BlockSize size, int64_t batches, const simd::GemmKernel& kernel,
                      int64_t most_columns) {
  const auto tile_rows = [&](int64_t down) {
    return round_up(ceil_divide(size.rows, down), kernel.rows);
  };
  const int64_t threads = thread_count();
  const int64_t least_down = ceil_divide(size.rows, most_tile_rows);
  const BlockSize largest{tile_rows(least_down),
                          even_piece(size.columns, most_columns, kernel.columns)};
  if (batches * least_down * ceil_divide(size.columns, largest.columns) >= 16 * threads)
    return largest;

  // That of the first thread, which has the whole tiles.
  const auto duration = [&](BlockSize tile) {
    const int64_t across = ceil_divide(size.columns, tile.columns);
    const int64_t own = ceil_divide(batches * ceil_divide(size.rows, tile.rows) * across, threads);
    return (tile.rows + tile_overhead.rows) *
           (own / across * size.columns + own % across * tile.columns +
            own * tile_overhead.columns);
  };
  BlockSize best = largest;
  for (int64_t down = least_down; down < least_down + threads; ++down) {
    for (int64_t columns = largest.columns; columns > 0; columns -= kernel.columns) {
      if (const BlockSize tile{tile_rows(down), columns}; duration(tile) < duration(best))
        best = tile;
    }
  }
  return best;
}

class Tiler {
 public:
  Tiler(const Product& product, int64_t batches)
      : type_(product.compute_type), width_(size_of(type_)), packing_(product) {
    const simd::GemmKernel& kernel = packing_.kernel();
    strip_rows_ = round_up(least_strip_rows, kernel.rows);
    // Few columns are limited by reading the left matrix, which is faster in long runs.
    const bool is_narrow =
        product.size.columns <= most_narrow_columns && packing_.reads_left_in_place(product);
    depth_ = even_piece(product.depth,
                        is_narrow ? Packing::most_depth : most_slab_depth * packing_.group(),
                        simd::chunk_length * packing_.group());
    tile_ = choose_tile(product.size, batches, kernel, most_tile_row_bytes / width_);
  }

  BlockSize tile() const { return tile_; }

  /// Whether each product is so small that cutting it up would take as long as computing it.
  bool is_one_piece(const Product& product) const {
    return product.size.rows <= strip_rows_ && product.depth <= depth_ && !product.bias;
  }

  void multiply_whole(const Product& first, const LoopNest& batches, Span numbers) const {
    const simd::GemmKernel& kernel = packing_.kernel();
    const BlockSize size = first.size;
    const int64_t steps = packing_.packed_depth(first.depth);
    const int64_t stride = round_up(size.columns, kernel.lanes) * width_;
    const Scratch sums(size.rows * stride);
    const Scratch panels(steps * stride);
    const Scratch strip(size.rows * packing_.left_stride(first.depth));
    const bool is_direct = takes_results(first.output, size.columns);
    const bool is_packed = packing_.is_panel(first);
    Odometer odometer(batches, numbers.first);
    for (int64_t left = numbers.count; left > 0; --left, odometer.advance()) {
      const Product product = first.in_batch(odometer.offsets());
      if (!is_packed)
        packing_.pack_right(panels.data(), product, {0, 0}, {first.depth, size.columns});
      const Block rows =
          packing_.left_part(strip.data(), product, {0, 0}, {size.rows, first.depth});
      const Matrix results =
          is_direct ? product.output : Matrix{{sums.data(), stride, width_}, type_};
      simd::Lookahead nothing;
      for (int64_t row = 0; row < size.rows; row += kernel.rows) {
        kernel.sweep(results.block.from(row, 0), rows.from(row, 0),
                     is_packed ? product.right.block.data : panels.data(),
                     {std::min(kernel.rows, size.rows - row), size.columns}, steps, false, nothing);
      }
      if (!is_direct) copy(product.output, results, size);
    }
  }

  void multiply(const Product& product, int64_t top, int64_t side) const {
    const BlockSize size{std::min(tile_.rows, product.size.rows - top),
                         std::min(tile_.columns, product.size.columns - side)};
    const Matrix output = product.output.from(top, side);
    const int64_t stride = round_up(size.columns, packing_.kernel().lanes) * width_;
    const bool is_direct = takes_results(output, size.columns);
    const bool one_slab = product.depth <= depth_;
    const Scratch sums(is_direct ? 0 : (one_slab ? strip_rows_ : size.rows) * stride);
    const Scratch panels(packing_.packed_depth(depth_) * stride);
    const Scratch strip(strip_rows_ * packing_.left_stride(depth_));
    for (int64_t done = 0; done < product.depth; done += depth_) {
      const int64_t depth = std::min(depth_, product.depth - done);
      packing_.pack_right(panels.data(), product, {done, side}, {depth, size.columns});
      for (int64_t row = 0; row < size.rows; row += strip_rows_) {
        const BlockSize part{std::min(strip_rows_, size.rows - row), size.columns};
        const Matrix results =
            is_direct
                ? output.from(row, 0)
                : Matrix{{sums.data() + (one_slab ? 0 : row) * stride, stride, width_}, type_};
        if (done == 0 && product.bias) {
          // Stray numbers in the padding could be subnormal, which is slow.
          if (size.columns * width_ < stride)
            std::memset(results.block.data, 0, part.rows * stride);
          copy(results, product.bias->from(top + row, side), part);
        }
        simd::Lookahead ahead;
        if (row + strip_rows_ < size.rows) {
          if (!product.quantisation)
            ahead = {product.left.from(top + row + strip_rows_, done).block,
                     {std::min(strip_rows_, size.rows - row - strip_rows_), depth},
                     size_of(product.left.type)};
        } else if (done + depth < product.depth && product.starts.empty()) {
          ahead = {product.right.from(done + depth, side).block,
                   {std::min(depth_, product.depth - done - depth), size.columns},
                   size_of(product.right.type)};
        }
        multiply_strip(results.block, product, {top + row, done}, part, depth, strip.data(),
                       panels.data(), ahead);
        if (!is_direct && done + depth == product.depth) copy(output.from(row, 0), results, part);
      }
    }
  }

 private:
  /// Whether the kernel can store its whole vectors there.
  bool takes_results(const Matrix& output, int64_t columns) const {
    return output.type == type_ && output.block.column_stride == width_ &&
           columns % packing_.kernel().lanes == 0;
  }

  void multiply_strip(const Block& results, const Product& product, BlockSize first, BlockSize size,
                      int64_t depth, std::byte* room, const std::byte* panels,
                      simd::Lookahead& ahead) const {
    const simd::GemmKernel& kernel = packing_.kernel();
    const int64_t steps = packing_.packed_depth(depth);
    const bool accumulate = first.columns > 0 || product.bias;
    ahead.divide(ceil_divide(size.rows, kernel.rows) * ceil_divide(size.columns, kernel.columns));
    // Rows that need no transposing are converted only as they are used, which keeps them close.
    const int64_t height = product.stored_left(0, 0) ? kernel.rows : size.rows;
    for (int64_t top = 0; top < size.rows; top += height) {
      const int64_t rows = std::min(height, size.rows - top);
      const Block left =
          packing_.left_part(room, product, {first.rows + top, first.columns}, {rows, depth});
      for (int64_t row = 0; row < rows; row += kernel.rows) {
        kernel.sweep(results.from(top + row, 0), left.from(row, 0), panels,
                     {std::min(kernel.rows, rows - row), size.columns}, steps, accumulate, ahead);
      }
    }
  }

  ElementType type_;
  int width_;
  Packing packing_;
  BlockSize tile_;
  int64_t strip_rows_;
  int64_t depth_;
};

}  // namespace

void multiply_by_tiles(const Product& product, const LoopNest& batches) {
  const Tiler tiler(product, iteration_count(batches));
  const BlockSize tile = tiler.tile();
  const int64_t down = ceil_divide(product.size.rows, tile.rows);
  const int64_t across = ceil_divide(product.size.columns, tile.columns);
  const int64_t tiles = down * across;
  const int64_t cost = tile.count() * (std::min(product.depth, mebibyte) / 2 + 8);
  parallel_for(iteration_count(batches) * tiles, cost, [&](int64_t first, int64_t last) {
    const SerialSection copies_are_not_shared;
    if (tiles == 1 && tiler.is_one_piece(product))
      return tiler.multiply_whole(product, batches, {first, last - first});
    for (int64_t task = first; task < last; ++task) {
      tiler.multiply(product.in_batch(Odometer(batches, task / tiles).offsets()),
                     task % tiles / across * tile.rows, task % across * tile.columns);
    }
  });
}

}  // namespace foothill::cpu
