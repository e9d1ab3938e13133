#pragma once

// A kernel is a value with a `Shared` type, a number of `phases` and a call operator that does one
// thread's part of one phase. Threads meet only between phases, and pass on only what is shared.
// No geometry depends on the GPU's size, so neither does the order of a sum.

#include <algorithm>
#include <cstdint>
#include <limits>

#include "core/portable.h"

namespace foothill::cuda {

constexpr int block_threads = 256;

/// Further blocks are run by those of the grid, in turn.
constexpr unsigned grid_for(int64_t blocks) {
  return static_cast<unsigned>(std::min<int64_t>(blocks, std::numeric_limits<int32_t>::max()));
}

/// The kernel that calls `body` once for each number below `count`.
template <typename Body>
struct EachThread {
  using Shared = char;
  static constexpr int phases = 1;

  int64_t count;
  Body body;

  FOOTHILL_PORTABLE void operator()(int, int64_t block, int member, Shared&) const {
    const int64_t thread = block * block_threads + member;
    if (thread < count) body(thread);
  }
};

}  // namespace foothill::cuda
