#pragma once

// The passes of a norm and its gradient, over dense rows of FLOAT or a half type.

#include "backend/cpu/simd/block.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

constexpr int64_t least_norm_row = 32;

/// An element's standard score is (element - `centre`) * `scale`.
struct RowTerms {
  float centre = 0;
  float scale = 1;
  float weight = 1;
  float shift = -0.0F;
  float slope = 0;
};

struct NormRows {
  const std::byte* input;
  const std::byte* gradient;
  /// Apart from both.
  std::byte* output;
  BlockSize size;
  const RowTerms* terms;
  /// If not null, these have one number for each column, and stand for the rows' own.
  const float* weights;
  const float* shifts;
};

struct NormKernels {
  /// For each row, the sum of its squared scores.
  void (*add_squares)(double* sums, const NormRows& rows);
  /// score * weight + shift.
  void (*normalise)(const NormRows& rows);
  /// Two sums for each row: of the gradient, and of its products with the scores. With `weights`,
  /// those count in both, and the same terms without them are added to two rows of `column_sums`.
  void (*add_gradients)(double* sums, float* column_sums, const NormRows& rows);
  /// (gradient * weight - shift - score * slope) * scale, with the rows' own shifts.
  void (*pass_back)(const NormRows& rows);
};

NormKernels norm_kernels(ElementType type, bool has_column_weights);

}  // namespace foothill::cpu::simd
