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
    depth_ = even_piece(product.depth, most_slab_depth * packing_.group(),
                        simd::chunk_length * packing_.group());
    tile_ = choose_tile(product.size, batches, kernel, most_tile_row_bytes / width_);
  }

  BlockSize tile() const { return tile_; }

  void multiply(const Product& product, int64_t top, int64_t side) const {
    const BlockSize size{std::min(tile_.rows, product.size.rows - top),
                         std::min(tile_.columns, product.size.columns - side)};
    const Matrix output = product.output.from(top, side);
    const int64_t stride = round_up(size.columns, packing_.kernel().lanes) * width_;
    const bool is_direct = output.type == type_ && output.block.column_stride == width_ &&
                           size.columns * width_ == stride;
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
    for (int64_t task = first; task < last; ++task) {
      tiler.multiply(product.in_batch(Odometer(batches, task / tiles).offsets()),
                     task % tiles / across * tile.rows, task % across * tile.columns);
    }
  });
}

}  // namespace foothill::cpu
