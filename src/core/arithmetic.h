#pragma once

#include <cstdint>

#include "core/error.h"

namespace foothill {

/// For sizes that come from the caller: the call is refused when the sum overflows.
inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} overflows 64 bits", a, b);
  return sum;
}

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} x {} overflows 64 bits", a, b);
  return product;
}

/// Rounds up. Needs `count` >= 0 and `divisor` > 0.
constexpr int64_t ceil_divide(int64_t count, int64_t divisor) {
  return count / divisor + (count % divisor != 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t count, int64_t multiple) {
  return ceil_divide(count, multiple) * multiple;
}

/// A piece length of at most about `wanted` that leaves no short piece at the end.
constexpr int64_t even_piece(int64_t extent, int64_t wanted, int64_t multiple) {
  return round_up(ceil_divide(extent, ceil_divide(extent, wanted)), multiple);
}

constexpr int64_t kibibyte = 1024;
constexpr int64_t mebibyte = 1024 * kibibyte;

}  // namespace foothill
