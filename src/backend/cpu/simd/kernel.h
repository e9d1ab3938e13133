#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/cache.h"

namespace foothill::cpu::simd {

/// Kernels take elements in groups of this many. Having no odd ends keeps them small.
constexpr int64_t kernel_group = 64;

/// Applies a scalar function to whole groups of contiguous elements. The results may overwrite an
/// argument of the same width. Streamed results start on a cache line, and need a fence. Given part
/// of a group, it may go on to the end of that.
using Kernel = void (*)(std::byte* results, const std::byte* const* arguments, int64_t count,
                        Stores stores);

}  // namespace foothill::cpu::simd
