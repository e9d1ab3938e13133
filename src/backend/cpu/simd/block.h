#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/cache.h"

namespace foothill::cpu::simd {

struct BlockSize {
  int64_t rows;
  int64_t columns;

  int64_t count() const { return rows * columns; }
  BlockSize transposed() const { return {columns, rows}; }

  friend bool operator==(const BlockSize&, const BlockSize&) = default;
};

/// A matrix of elements in memory. The strides count bytes.
struct Block {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;

  static Block dense(std::byte* data, BlockSize size, int width) {
    return {data, size.columns * width, width};
  }

  std::byte* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }

  Block from(int64_t row, int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }

  Block transposed() const { return {data, column_stride, row_stride}; }

  bool is_dense(BlockSize size, int width) const {
    return (size.columns == 1 || column_stride == width) &&
           (size.rows == 1 || row_stride == size.columns * width);
  }
};

}  // namespace foothill::cpu::simd
