#pragma once

#include <algorithm>

#include "backend/cpu/simd/block.h"

namespace foothill::cpu::simd {

/// Fetches a matrix into the cache a few lines at a time, while the processor is busy with another.
class Lookahead {
 public:
  Lookahead() = default;

  /// It leaves out one that has no contiguous runs.
  Lookahead(Block matrix, BlockSize size, int width) {
    if (matrix.column_stride != width) {
      matrix = matrix.transposed();
      size = size.transposed();
    }
    if (matrix.column_stride != width) return;
    run_ = matrix.data;
    stride_ = matrix.row_stride;
    run_end_ = run_bytes_ = round_up(place_in_line(run_) + size.columns * width, cache_line);
    lines_ = size.rows * run_bytes_ / cache_line;
  }

  void divide(int64_t turns) { share_ = ceil_divide(lines_, turns); }

  void advance() {
    for (int64_t count = std::min(share_, lines_); count > 0; --count, --lines_) {
      prefetch(run_, done_);
      done_ += cache_line;
      if (done_ < run_end_) continue;
      done_ += stride_ - run_bytes_;
      run_end_ += stride_;
    }
  }

 private:
  const std::byte* run_ = nullptr;
  int64_t stride_ = 0;
  int64_t run_bytes_ = 0;
  int64_t run_end_ = 0;
  int64_t done_ = 0;
  int64_t lines_ = 0;
  int64_t share_ = 0;
};

}  // namespace foothill::cpu::simd
