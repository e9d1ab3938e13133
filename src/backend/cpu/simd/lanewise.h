#pragma once

// Products whose elements are vectors of FLOAT, so that each lane is a channel of its own.

#include "backend/cpu/simd/gemm.h"

namespace foothill::cpu::simd {

struct LanewiseKernels {
  /// It wastes nothing on a multiple of this many rows.
  int64_t rows;
  int64_t lanes;
  /// Multiplies a matrix by a dense column. The sums are `stride` bytes apart.
  void (*multiply)(std::byte* sums, int64_t stride, Scattered left, const std::byte* column,
                   BlockSize size, bool accumulate);
  /// Stores the sum of each vector's lanes, `stride` bytes after the one before.
  void (*add_lanes)(std::byte* totals, int64_t stride, const std::byte* vectors, int64_t count);
  void (*add_vectors)(std::byte* sums, const std::byte* vectors, int64_t count);
};

LanewiseKernels lanewise_kernels();

}  // namespace foothill::cpu::simd
