#pragma once

// Kernels for the right operand of a product, where its rows are runs that may start anywhere.

#include <cstddef>
#include <cstdint>

#include "backend/cpu/simd/weights.h"

namespace foothill::cpu::simd {

struct Runs {
  const std::byte* data;
  /// In bytes from `data`, one for each row.
  const int64_t* starts;
  BlockSize size;
};

struct PanelKernels {
  /// Lays the runs out as FLOAT, in one panel after another for a GemmKernel of so many columns.
  void (*pack)(std::byte* panels, Runs runs, int64_t panel_columns);

  /// Adds `factors[l][k]` times the k-th run to `sums[l]`, for each k. Those have room for whole
  /// chunks.
  void (*add_multiples)(Lines sums, Runs runs, Lines factors);

  /// For the codings of FLOAT.
  void (*round_in_place)(std::byte* floats, int64_t count);
};

/// For the codings of floats.
const PanelKernels& panel_kernels(Coding coding);

/// For a narrow kernel, from runs of an 8-bit or 16-bit type. Zeros fill the panels up to `depth`.
void pack_narrow(std::byte* panels, Runs runs, int element_bytes, int64_t depth,
                 int64_t panel_columns);

}  // namespace foothill::cpu::simd
