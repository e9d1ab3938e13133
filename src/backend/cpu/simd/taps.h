#pragma once

// Weighted sums of rows, in FLOAT.

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/element_type.h"

namespace foothill::cpu::simd {

struct Tap {
  int32_t row;
  float weight;
};

/// What each row of a result is made of.
struct TapLists {
  const Tap* taps;
  /// Of each row's taps.
  std::span<const int32_t> ends;
};

/// Matrices whose rows are contiguous. The strides count bytes.
struct RowStack {
  std::byte* data;
  int64_t row_stride;
  int64_t matrix_stride;
};

struct RowWeigher {
  void (*weigh)(RowStack target, RowStack source, int64_t matrices, int64_t length, TapLists lists);
  /// Shorter rows are summed an element at a time.
  int64_t least_length;
};

/// One type is FLOAT, and the other is FLOAT, FLOAT16 or BF16.
RowWeigher row_weigher(ElementType from, ElementType to);

}  // namespace foothill::cpu::simd
