#pragma once

// The results of a transposed convolution fall into phases, by the remainders of their places
// after the stride. Each phase is a plain convolution with some of the taps. A convolution that is
// not transposed has one phase.

#include <span>
#include <vector>

#include "backend/cpu/convolve/layer.h"

namespace foothill::cpu::convolve {

class Phases {
 public:
  struct Tap {
    /// Among the filters' taps.
    int64_t index;
    /// In the window of a cell.
    int64_t row;
    int64_t column;
  };

  explicit Phases(const Layer& layer);

  int64_t count() const { return periods_[0] * periods_[1]; }
  const Triple& cells() const { return cells_; }
  /// How the window of a cell, which all its phases share, moves over the input.
  const Slides& slides() const { return slides_; }

  /// Phase after phase.
  std::span<const Tap> taps() const { return taps_; }
  Span taps_of(int64_t phase) const {
    return {starts_[phase], starts_[phase + 1] - starts_[phase]};
  }

  /// The results of some cells lie so that each row of the output is a run. This counts the
  /// pixels before a phase's first result, and `step` those from one cell's to the next.
  int64_t first_result(int64_t phase, int64_t cells) const {
    return phase / periods_[1] * cells * periods_[1] + phase % periods_[1];
  }
  int64_t step() const { return periods_[1]; }

  /// Stores results that lie so, `stride` bytes apart.
  void store(const Channels& output, const Region& cells, std::byte* results, int64_t stride,
             int64_t vector_stride, const float* bias) const;

 private:
  std::array<int64_t, 2> periods_{1, 1};
  Triple cells_;
  Slides slides_;
  std::vector<Tap> taps_;
  std::vector<int64_t> starts_;
};

}  // namespace foothill::cpu::convolve
