#pragma once

// Index arithmetic over several arrays of one shape. No data is touched here.

#include <array>
#include <cstdint>
#include <span>

#include "backend/array.h"

namespace foothill {

constexpr int max_operands = 1 + max_inputs;

/// One value for each operand.
using Offsets = std::array<int64_t, max_operands>;

struct Loop {
  int64_t extent;
  Offsets strides;

  static constexpr Loop unit() { return {1, {}}; }
};

/// Outermost first.
using LoopNest = InlineVector<Loop, max_axes + 2>;

/// One loop for each axis of more than one element.
LoopNest loops_over(const Shape& shape, std::span<const Array* const> operands);

/// Orders the loops so that the first operand is walked in memory order, and joins neighbours that
/// every operand walks as one.
void simplify(LoopNest& nest);

/// Removes and returns the innermost loop, or a unit loop if there is none.
Loop take_innermost(LoopNest& nest);

/// Exchanges `loop` for the longest one in the nest, if that is longer.
void exchange_for_longest(Loop& loop, LoopNest& nest);

int64_t iteration_count(const LoopNest& nest);

/// Steps through a nest, starting anywhere.
class Odometer {
 public:
  Odometer(const LoopNest& nest, int64_t start) : nest_(nest) {
    for (int level = nest.size() - 1; level >= 0; --level) {
      const Loop& loop = nest[level];
      indices_[level] = 0;
      if (start == 0) continue;
      indices_[level] = start % loop.extent;
      start /= loop.extent;
      for (int k = 0; k < max_operands; ++k) offsets_[k] += indices_[level] * loop.strides[k];
    }
  }

  const Offsets& offsets() const { return offsets_; }
  int64_t index(int loop) const { return indices_[loop]; }

  void advance() {
    for (int level = nest_.size() - 1; level >= 0; --level) {
      const Loop& loop = nest_[level];
      if (++indices_[level] < loop.extent) {
        for (int k = 0; k < max_operands; ++k) offsets_[k] += loop.strides[k];
        return;
      }
      indices_[level] = 0;
      for (int k = 0; k < max_operands; ++k) offsets_[k] -= (loop.extent - 1) * loop.strides[k];
    }
  }

 private:
  const LoopNest& nest_;
  std::array<int64_t, max_axes + 2> indices_;  // Only those of the nest's loops are initialised.
  Offsets offsets_{};
};

/// A loop that is run in pieces, while the loop over those pieces sits in a nest.
struct CutLoop {
  Loop whole;
  int64_t piece;
  /// Where the loop over the pieces is, or -1 if there is only one piece.
  int level = -1;

  /// The length of the piece that the odometer has reached.
  int64_t length(const Odometer& odometer) const {
    return level < 0 ? whole.extent : std::min(piece, whole.extent - odometer.index(level) * piece);
  }
};

/// Adds the loops over the pieces to `nest`, each where the first operand's stride puts it.
void cut(LoopNest& nest, std::initializer_list<CutLoop*> loops);

}  // namespace foothill
