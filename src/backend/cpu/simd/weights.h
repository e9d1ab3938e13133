#pragma once

// Kernels that read a matrix's rows as they are stored, and turn them into FLOAT on the way.

#include <cstddef>
#include <cstdint>

#include "backend/cpu/simd/block.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// The first four are FLOAT, in the order of `Rounding`.
enum class Coding : uint8_t {
  float32,
  as_hf32,
  as_float16,
  as_saturated_float16,
  float16,
  bfloat16,
  int8,
  int4
};

/// Rows are read in chunks of this many elements, and no scale changes inside one.
constexpr int64_t chunk_length = 32;

/// The most columns that a kernel takes.
constexpr int64_t longest_stored_row = 8192;

/// Rows whose elements lie side by side.
struct StoredRows {
  Coding coding;
  const std::byte* data;
  int64_t stride;

  /// For integers: the scales of whole rows, of which the first `chunks_before` chunks are skipped.
  Block scales = {};
  ElementType scale_type = {};
  int64_t chunks_per_scale = 1;
  int64_t chunks_before = 0;
};

/// The most rows that the other operand of a thin product may have.
constexpr int64_t most_lines = 4;

/// Dense rows of FLOAT.
struct Lines {
  float* data;
  int64_t stride;
  int64_t count;

  float* operator[](int64_t line) const { return data + line * stride; }
};

struct WeightKernels {
  /// The rows of `target` have room for whole chunks.
  void (*widen)(Lines target, const StoredRows& rows, int64_t columns);

  /// Adds the product of the r-th row and the l-th of `factors` to `sums[l][r]`. Those are padded
  /// with zeros to whole chunks.
  void (*add_dots)(Lines sums, const StoredRows& rows, BlockSize size, Lines factors);
};

const WeightKernels& weight_kernels(Coding coding);

/// As `add_dots`, for INT8 rows with no scale. The sums and the factors are `lines` dense rows.
void add_byte_dots(int32_t* sums, Block rows, BlockSize size, const int16_t* factors,
                   int64_t lines);

}  // namespace foothill::cpu::simd
