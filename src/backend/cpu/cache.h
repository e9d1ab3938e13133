#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.h"

namespace foothill::cpu {

constexpr int64_t cache_line = 64;

/// A contiguous run of this length is worth a kernel call of its own.
constexpr int64_t long_run_bytes = 1024;

inline int64_t place_in_line(const std::byte* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % cache_line);
}

/// Starts the lines of some bytes `ahead` of an address on their way to the second-level cache.
/// They may lie outside any allocation.
inline void prefetch(const std::byte* address, int64_t ahead, int64_t bytes = 1) {
  for (int64_t done = 0; done < bytes; done += cache_line) {
    const uintptr_t line = reinterpret_cast<uintptr_t>(address) + ahead + done;
    __builtin_prefetch(reinterpret_cast<void*>(line), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  }
}

/// For a kernel that takes turns with others on each strip, and would else leave memory idle then.
inline void prefetch_next_strip(const void* address) {
  const uintptr_t line = reinterpret_cast<uintptr_t>(address) + 8 * kibibyte;
  __builtin_prefetch(reinterpret_cast<void*>(line));  // NOLINT(performance-no-int-to-ptr)
}

/// How results reach memory. Stores that bypass the cache save reading each line before it is
/// overwritten, but are slower than a cache that could have held everything.
enum class Stores : uint8_t { cached, streamed };

/// The choice for a step that reads and writes this many bytes in all.
Stores stores_for(int64_t traffic);

/// The most that a step moves through the cache. Tests lower it, to stream small tensors.
constexpr int64_t usual_cached_traffic = 36 * mebibyte;
void set_cached_traffic(int64_t bytes);

}  // namespace foothill::cpu
