#pragma once

// Kernels on rows of marks, one bit for each item. In a row's last word, the bits past `count` are
// zero. An output may be scribbled on for up to a cache line past its last entry.

#include <array>
#include <cstddef>
#include <cstdint>

#include "backend/cpu/cache.h"
#include "core/element_type.h"

namespace foothill::cpu::simd {

/// Marks where two arrays differ. NaN differs from everything, -0 equals +0, and all true BOOLs are
/// equal.
using DifferenceFinder = void (*)(uint64_t* marks, const std::byte* a, const std::byte* b,
                                  int64_t count);

/// `type` is not complex.
DifferenceFinder difference_finder(ElementType type);

/// How many of the first `count` marks are set, whatever follows them.
int64_t count_marks(const uint64_t* marks, int64_t count);

/// Copies the marked items side by side.
void compress(std::byte* kept, const std::byte* items, const uint64_t* marks, int64_t count,
              int64_t item_bytes);

/// Gives each item `current` plus the number of marks up to and including its own. Streamed
/// numbers are whole cache lines.
void number_runs(int64_t* numbers, const uint64_t* marks, int64_t count, int64_t current,
                 Stores stores);

constexpr int64_t most_measured = 2048;
using MarkPlaces = std::array<uint16_t, most_measured + cache_line / sizeof(uint16_t)>;

/// Writes the place of each mark, and returns their number. `count` is at most `most_measured`.
int64_t list_marks(MarkPlaces& places, const uint64_t* marks, int64_t count);

/// Writes the distance to each mark from the one before, which for the first is at `previous`.
/// Returns the number of marks. `count` is at most `most_measured`.
int64_t measure_runs(int64_t* lengths, const uint64_t* marks, int64_t count, int64_t previous);

}  // namespace foothill::cpu::simd
