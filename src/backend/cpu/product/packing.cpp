#include "backend/cpu/product/packing.h"

#include <cstring>

#include "backend/cpu/simd/panels.h"

namespace foothill::cpu {
namespace {

constexpr int64_t half_width = 2;

/// Takes each two neighbours in a row as one element.
Matrix as_pairs(const Matrix& matrix) {
  return {{matrix.block.data, matrix.block.row_stride, sizeof(uint32_t)}, ElementType::uint32};
}

/// Gives an odd number of columns one more.
void complete_pairs(const Block& rows, BlockSize size) {
  for (int64_t row = 0; size.columns % 2 != 0 && row < size.rows; ++row)
    std::memset(rows.at(row, size.columns), 0, half_width);
}

}  // namespace

Packing::Packing(const Product& product)
    : compute_type_(product.compute_type),
      taken_(is_integral(compute_type_) ? ElementType::int16 : compute_type_),
      kernel_(simd::gemm_kernel(compute_type_)) {
  const auto is_brain = [](const Matrix& matrix) { return matrix.type == ElementType::bfloat16; };
  if (compute_type_ != ElementType::float32 || !is_brain(product.left) ||
      !is_brain(product.right) || !product.starts.empty())
    return;
  if (const std::optional<simd::GemmKernel> paired = simd::bfloat16_pair_kernel()) {
    kernel_ = *paired;
    taken_ = ElementType::bfloat16;
  }
}

Block Packing::left_part(std::byte* room, const Product& product, BlockSize first,
                         BlockSize size) const {
  const Matrix stored = product.left.from(first.rows, first.columns);
  const int64_t stride = left_stride(size.columns);
  Matrix part{{room, stride * size_of(compute_type_), size_of(taken_)}, taken_};
  if (stored.type == taken_ && stored.rounding == Rounding::none &&
      stored.block.column_stride == size_of(taken_) && size.columns % pairing() == 0) {
    part = stored;
  } else if (taken_ == ElementType::float32) {
    product.widen_left({reinterpret_cast<float*>(room), stride, size.rows}, first.rows,
                       first.columns, size.columns);
  } else {
    copy(part, stored, size);
    if (pairing() == 2) complete_pairs(part.block, size);
  }
  return pairing() == 2 ? as_pairs(part).block : part.block;
}

void Packing::pack_right(std::byte* panels, const Product& product, BlockSize first,
                         BlockSize size) const {
  if (pairing() == 2)
    return pack_in_pairs(panels, product.right.from(first.rows, first.columns), size);
  std::array<int64_t, most_depth> room;
  const std::span starts = std::span(room).first(size.rows);
  product.find_right_rows(starts, first.rows);
  const Matrix right = product.right.from(0, first.columns);
  const std::optional<simd::Coding> coding = right.float_coding();
  if (!coding || taken_ != ElementType::float32)
    return pack_by_copying(panels, product, right, starts, size);
  simd::panel_kernels(*coding).pack(panels, {right.block.data, starts.data(), size},
                                    kernel_.columns);
}

void Packing::pack_by_copying(std::byte* panels, const Product& product, const Matrix& right,
                              std::span<const int64_t> starts, BlockSize size) const {
  const int64_t width = size_of(compute_type_);
  // Rows that are evenly spaced are copied together.
  const int64_t together = product.starts.empty() ? size.rows : 1;
  for (int64_t column = 0; column < size.columns; column += kernel_.columns) {
    const int64_t count = std::min(kernel_.columns, size.columns - column);
    const int64_t stride = round_up(count, kernel_.lanes) * width;
    const Matrix panel{{panels + column * size.rows * width, stride, width}, taken_};
    if (count * width < stride) std::memset(panel.block.data, 0, size.rows * stride);
    for (int64_t k = 0; k < size.rows; k += together) {
      Matrix source = right.from(0, column);
      source.block.data += starts[k];
      copy(panel.from(k, 0), source, {together, count});
    }
  }
}

void Packing::pack_in_pairs(std::byte* panels, const Matrix& right, BlockSize size) const {
  const int64_t depth = round_up(size.rows, 2);
  const bool has_runs_in_depth = right.block.row_stride < right.block.column_stride;
  const bool is_ready =
      right.type == taken_ && depth == size.rows &&
      (has_runs_in_depth ? right.block.row_stride : right.block.column_stride) == half_width;
  const Scratch room(is_ready ? 0 : depth * size.columns * half_width);
  Matrix source = right;
  if (!is_ready) {
    source = {has_runs_in_depth ? Block{room.data(), half_width, depth * half_width}
                                : Block::dense(room.data(), size, half_width),
              taken_};
    copy(source, right, size);
    complete_pairs(source.block.transposed(), size.transposed());
  }
  if (!has_runs_in_depth) {
    std::array<int64_t, most_depth> starts;
    for (int64_t k = 0; k < depth; ++k) starts[k] = k * source.block.row_stride;
    return simd::pack_pairs(panels, {source.block.data, starts.data(), {depth, size.columns}},
                            kernel_.columns);
  }
  const Matrix pairs = as_pairs(source.transposed()).transposed();
  for (int64_t column = 0; column < size.columns; column += kernel_.columns) {
    const int64_t count = std::min(kernel_.columns, size.columns - column);
    const int64_t stride = round_up(count, kernel_.lanes) * sizeof(uint32_t);
    const Matrix panel{{panels + column * depth * half_width, stride, sizeof(uint32_t)},
                       pairs.type};
    if (count % kernel_.lanes != 0) std::memset(panel.block.data, 0, depth / 2 * stride);
    copy(panel, pairs.from(0, column), {depth / 2, count});
  }
}

}  // namespace foothill::cpu
