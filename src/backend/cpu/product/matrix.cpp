#include "backend/cpu/product/matrix.h"

#include <cstring>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/elementwise/routine.h"
#include "backend/cpu/simd/move.h"
#include "backend/cpu/simd/panels.h"

namespace foothill::cpu {
namespace {

Array array_of(const Matrix& matrix, BlockSize size) {
  return {matrix.block.data,
          matrix.type,
          {size.rows, size.columns},
          {size.rows > 1 ? matrix.block.row_stride : 0,
           size.columns > 1 ? matrix.block.column_stride : 0}};
}

bool has_contiguous_rows(const Matrix& matrix) {
  return matrix.block.column_stride == size_of(matrix.type);
}

simd::Coding coding_of(Rounding rounding) { return static_cast<simd::Coding>(rounding); }

/// Setting the iterator up would take longer than copying so few elements.
constexpr int64_t most_small_elements = 8192;

/// Converts all the elements in one run, as short rows would each have an odd end.
void copy_small(const Matrix& target, const Matrix& source, BlockSize size) {
  const int from = size_of(source.type);
  const int to = size_of(target.type);
  const Routine convert = Routine::converting(source.type, target.type);
  if (!convert) return simd::block_mover(from)(target.block, source.block, size);
  const Scratch gathered(size.count() * from);
  const Scratch room(size.count() * to);
  Block elements = source.block;
  if (!elements.is_dense(size, from)) {
    elements = Block::dense(gathered.data(), size, from);
    simd::block_mover(from)(elements, source.block, size);
  }
  const bool is_dense = target.block.is_dense(size, to);
  convert(is_dense ? target.block.data : room.data(),
          std::array<const std::byte*, 1>{elements.data}, size.count());
  if (!is_dense) simd::block_mover(to)(target.block, Block::dense(room.data(), size, to), size);
}

void copy_as_stored(const Matrix& target, const Matrix& source, BlockSize size) {
  constexpr int64_t least_long_row = 128;
  if (size.count() == 0) return;
  const bool has_long_rows =
      size.columns >= least_long_row && has_contiguous_rows(target) && has_contiguous_rows(source);
  if (!has_long_rows && size.count() <= most_small_elements)
    return copy_small(target, source, size);
  if (!has_long_rows) return copy(array_of(target, size), array_of(source, size));
  const Routine convert = Routine::converting(source.type, target.type);
  for (int64_t row = 0; row < size.rows; ++row) {
    const std::byte* elements = source.block.at(row, 0);
    if (convert) {
      convert(target.block.at(row, 0), {&elements, 1}, size.columns);
    } else {
      std::memcpy(target.block.at(row, 0), elements, size.columns * size_of(source.type));
    }
  }
}

}  // namespace

Matrix Matrix::of(const Array& array) {
  return {{array.data, array.strides[array.shape.size() - 2], array.strides.back()}, array.type};
}

Matrix Matrix::of(simd::Lines lines) {
  constexpr int64_t width = sizeof(float);
  return {{reinterpret_cast<std::byte*>(lines.data), lines.stride * width, width},
          ElementType::float32};
}

std::optional<simd::Coding> Matrix::float_coding() const {
  if (!has_contiguous_rows(*this)) return std::nullopt;
  switch (type) {
    case ElementType::float32: return coding_of(rounding);
    case ElementType::float16: return simd::Coding::float16;
    case ElementType::bfloat16: return simd::Coding::bfloat16;
    default: return std::nullopt;
  }
}

void copy(const Matrix& target, const Matrix& source, BlockSize size) {
  copy_as_stored(target, source, size);
  if (source.rounding == Rounding::none) return;
  if (target.block.row_stride == size.columns * target.block.column_stride)
    size = {1, size.count()};
  const auto round = simd::panel_kernels(coding_of(source.rounding)).round_in_place;
  for (int64_t row = 0; row < size.rows; ++row) round(target.block.at(row, 0), size.columns);
}

void widen(simd::Lines target, const Matrix& source, int64_t columns) {
  const std::optional<simd::Coding> coding = source.float_coding();
  if (!coding) return copy(Matrix::of(target), source, {target.count, columns});
  simd::weight_kernels(*coding).widen(target, {*coding, source.block.data, source.block.row_stride},
                                      columns);
}

}  // namespace foothill::cpu
