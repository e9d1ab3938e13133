#pragma once

// What CUB does for us.

#include "backend/cuda/stream.h"

namespace foothill::cuda {

struct Pairs {
  uint64_t* keys;
  int64_t* values;
  int64_t count;
};

inline Pairs temporary_pairs(Stream& stream, int64_t count) {
  return {reinterpret_cast<uint64_t*>(stream.temporary(ElementType::uint64, {count}).data),
          reinterpret_cast<int64_t*>(stream.temporary(ElementType::int64, {count}).data), count};
}

/// The result is in temporaries. Every key is below `key_limit`.
Pairs sort_stably(Stream& stream, const Pairs& pairs, uint64_t key_limit);

/// Replaces each number by the sum of itself and those before it.
void add_up(Stream& stream, int64_t* numbers, int64_t count);

}  // namespace foothill::cuda
