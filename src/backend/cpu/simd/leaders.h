#pragma once

// Keeps the lowest keys of lines in order, by insertion. Of equal keys the earlier comes first.
// Each key is first flipped by the bits of `flip`.

#include <array>

#include "backend/cpu/simd/block.h"

namespace foothill::cpu::simd {

/// The leaders of several lines, one line to a column.
template <typename Key>
struct LeaderTable {
  /// The distance between rows is a multiple of this.
  static constexpr int64_t group = cache_line / sizeof(Key);

  Key* keys;
  Key* positions;
  int64_t pitch;
  int64_t wanted;
  Key flip;

  /// Takes in a dense matrix with a line in each column, from position `first` on. It reads up to
  /// a cache line past the end.
  void offer(const Key* offered, BlockSize size, int64_t first) const;
};

/// The leaders of one long line.
template <typename Key>
struct Leaders {
  static constexpr int64_t most_wanted = 64;
  static constexpr int64_t most_offered = 1024;

  int64_t wanted;
  Key flip;
  int64_t held = 0;
  std::array<Key, most_wanted> keys;
  std::array<int64_t, most_wanted> positions;

  /// Takes in the keys from position `first` on.
  void offer(const Key* offered, int64_t count, int64_t first);
};

template <>
void LeaderTable<int32_t>::offer(const int32_t* offered, BlockSize size, int64_t first) const;
template <>
void LeaderTable<int64_t>::offer(const int64_t* offered, BlockSize size, int64_t first) const;
template <>
void Leaders<int32_t>::offer(const int32_t* offered, int64_t count, int64_t first);
template <>
void Leaders<int64_t>::offer(const int64_t* offered, int64_t count, int64_t first);

}  // namespace foothill::cpu::simd
