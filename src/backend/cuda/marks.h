#pragma once

#include <bit>

#include "backend/cuda/stream.h"
#include "core/portable.h"

namespace foothill::cuda {

/// A bit for each element of a sequence, in the GPU's temporaries.
struct Marks {
  static constexpr int word_bits = 32;

  uint32_t* words;
  /// The marks in each word and those before it.
  int64_t* totals;
  int64_t length;
  /// All of them. Finding this has waited for the stream.
  int64_t count;

  FOOTHILL_PORTABLE bool has(int64_t element) const {
    return (words[element / word_bits] >> (element % word_bits) & 1) != 0;
  }

  /// The marks of an element and those before it.
  FOOTHILL_PORTABLE int64_t up_to(int64_t element) const {
    return totals[element / word_bits] -
           count_bits(words[element / word_bits] >> (element % word_bits) >> 1);
  }

  FOOTHILL_PORTABLE static int count_bits(uint32_t word) {
#ifdef __CUDA_ARCH__
    return __popc(word);
#else
    return std::popcount(word);
#endif
  }
};

/// In row-major order.
Marks mark_nonzero(Stream& stream, const Array& input);

/// Marks the first slice along `axis`, and each that differs from the one before. With no axis, the
/// slices are the elements.
Marks mark_run_starts(Stream& stream, const Array& input, std::optional<int> axis);

}  // namespace foothill::cuda
