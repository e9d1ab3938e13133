#pragma once

#include <optional>

#include "backend/cpu/array.h"
#include "backend/cpu/simd/weights.h"

namespace foothill::cpu {

using simd::Block;
using simd::BlockSize;

/// Lighter than an Array, for code that cuts many pieces. Its size is kept elsewhere.
struct Matrix {
  Block block;
  ElementType type;

  /// The last two axes, at the start of the others.
  static Matrix of(const Array& array);
  static Matrix of(simd::Lines lines);

  Matrix from(int64_t row, int64_t column) const { return {block.from(row, column), type}; }
  Matrix transposed() const { return {block.transposed(), type}; }

  /// How the vector kernels can read its rows, if they can.
  std::optional<simd::Coding> float_coding() const;
};

/// Copies, and converts if the types differ.
void copy(const Matrix& target, const Matrix& source, BlockSize size);

/// The same into rows that have room for whole chunks.
void widen(simd::Lines target, const Matrix& source, int64_t columns);

}  // namespace foothill::cpu
