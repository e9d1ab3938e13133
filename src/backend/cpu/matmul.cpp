// Each task computes one tile of a product. It converts and packs the operands a piece at a time,
// so any types and layouts will do, and no matrix is copied whole.

#include <cstring>

#include "backend/cpu/elementwise.h"
#include "backend/cpu/loop_nest.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// A tile and the pieces that it is made from fit the second-level cache.
constexpr int64_t most_tile_rows = 264;
constexpr int64_t most_tile_row_bytes = 1024;
constexpr int64_t most_depth = 256;

enum Operand : int { output, left, right };

Array matrix_of(Array& batch) {
  const Shape shape{batch.shape.end() - 2, batch.shape.end()};
  const int64_t column_stride = batch.drop_last_axis();
  const int64_t row_stride = batch.drop_last_axis();
  return {batch.data, batch.type, shape, {row_stride, column_stride}};
}

class Multiplier {
 public:
  Multiplier(const Matmul& step, const Plan& plan)
      : type_(step.compute_type), width_(size_of(type_)), kernel_(simd::gemm_kernel(type_)) {
    std::array batches{Array::of(step.output, plan), Array::of(step.left, plan),
                       Array::of(step.right, plan)};
    for (int k = output; k <= right; ++k) matrices_[k] = matrix_of(batches[k]);
    batches_ =
        loops_over(batches[output].shape,
                   std::array<const Array*, 3>{&batches[output], &batches[left], &batches[right]});
    rows_ = even_piece(matrices_[output].shape[0], most_tile_rows, kernel_.rows);
    columns_ =
        even_piece(matrices_[output].shape[1], most_tile_row_bytes / width_, kernel_.columns);
    depth_ = even_piece(matrices_[left].shape[1], most_depth, 1);
  }

  void run() const {
    const int64_t down = ceil_divide(matrices_[output].shape[0], rows_);
    const int64_t across = ceil_divide(matrices_[output].shape[1], columns_);
    const int64_t cost = rows_ * columns_ * matrices_[left].shape[1] / 2;
    parallel_for(iteration_count(batches_) * down * across, cost, [&](int64_t first, int64_t last) {
      const SerialSection packing_is_not_shared;
      for (int64_t task = first; task < last; ++task) {
        multiply_tile(Odometer(batches_, task / (down * across)).offsets(), task % down * rows_,
                      task / down % across * columns_);
      }
    });
  }

 private:
  Array part(Operand k, const Offsets& batch, Shape first, Shape most) const {
    Array matrix = matrices_[k];
    matrix.data += batch[k];
    for (int axis = 0; axis < 2; ++axis) {
      matrix =
          matrix.slice(axis, first[axis], std::min(most[axis], matrix.shape[axis] - first[axis]));
    }
    return matrix;
  }

  void pack_rows(std::byte* packed, const Array& piece) const {
    const Array target = Array::dense(packed, type_, piece.shape);
    copy(target, piece);
    const int64_t missing = round_up(piece.shape[0], kernel_.rows) - piece.shape[0];
    std::memset(packed + target.bytes(), 0, missing * piece.shape[1] * width_);
  }

  void pack_panels(std::byte* packed, const Array& piece) const {
    const int64_t panel_bytes = piece.shape[0] * kernel_.columns * width_;
    for (int64_t column = 0; column < piece.shape[1];
         column += kernel_.columns, packed += panel_bytes) {
      const int64_t count = std::min(kernel_.columns, piece.shape[1] - column);
      if (count < kernel_.columns) std::memset(packed, 0, panel_bytes);
      copy(Array::dense(packed, type_, {piece.shape[0], kernel_.columns}).slice(1, 0, count),
           piece.slice(1, column, count));
    }
  }

  void multiply_tile(const Offsets& batch, int64_t top, int64_t side) const {
    const Array tile = part(output, batch, {top, side}, {rows_, columns_});
    const int64_t stride = columns_ * width_;
    const Scratch sums(rows_ * stride);
    const Scratch blocks(rows_ * depth_ * width_);
    const Scratch panels(depth_ * stride);
    for (int64_t done = 0; done < matrices_[left].shape[1]; done += depth_) {
      const Array from_left = part(left, batch, {top, done}, {rows_, depth_});
      const int64_t depth = from_left.shape[1];
      pack_rows(blocks.data(), from_left);
      pack_panels(panels.data(), part(right, batch, {done, side}, {depth_, columns_}));
      for (int64_t row = 0; row < tile.shape[0]; row += kernel_.rows) {
        for (int64_t column = 0; column < tile.shape[1]; column += kernel_.columns) {
          kernel_.multiply(sums.data() + row * stride + column * width_, stride,
                           blocks.data() + row * depth * width_,
                           panels.data() + column * depth * width_, depth, done > 0);
        }
      }
    }
    copy(tile,
         Array::dense(sums.data(), type_, {tile.shape[0], columns_}).slice(1, 0, tile.shape[1]));
  }

  ElementType type_;
  int width_;
  simd::GemmKernel kernel_;
  /// The first of each batch.
  std::array<Array, 3> matrices_;
  LoopNest batches_;
  int64_t rows_;
  int64_t columns_;
  int64_t depth_;
};

}  // namespace

void run(const Matmul& step, const Plan& plan) { Multiplier(step, plan).run(); }

}  // namespace foothill::cpu
