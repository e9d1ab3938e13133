#pragma once

// Sweeps one window down a plane of FLOAT, with neighbouring columns in the lanes.

#include <cstddef>
#include <cstdint>

#include "backend/cpu/simd/block.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// The window is cut into stacks: taps in rows that follow each other, which share their loads.
/// Strides and offsets count bytes.
struct Sweep {
  const std::byte* plane;
  int64_t row_stride;
  const int64_t* stack_offsets;
  int64_t stacks;
  /// FLOAT, stack after stack.
  const std::byte* taps;
  int64_t tap_stride;
  float bias;

  /// Its rows are contiguous, and at least a vector long.
  Block results;
  BlockSize size;
  ElementType type;
};

struct SweepKernel {
  /// How many taps a stack has.
  int64_t height;
  /// It wastes nothing on a multiple of this many rows.
  int64_t rows;
  void (*sweep)(const Sweep& sweep);
};

/// For a window that has so many rows that follow each other, and a stride of 1.
SweepKernel sweep_kernel(int64_t rows);

}  // namespace foothill::cpu::simd
