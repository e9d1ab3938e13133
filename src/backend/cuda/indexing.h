#pragma once

// The CPU steps through a nest of loops. Here each thread finds its own place in the same nest.

#include <algorithm>
#include <bit>

#include "backend/loop_nest.h"
#include "core/arithmetic.h"
#include "core/portable.h"

namespace foothill::cuda {

/// Divides numbers that are not negative by multiplying, as a GPU takes long over a 64-bit
/// division.
class Divisor {
 public:
  struct Division {
    int64_t quotient;
    int64_t remainder;
  };

  Divisor() = default;
  explicit Divisor(int64_t value)
      : value_(value),
        shift_(static_cast<int>(std::bit_width<uint64_t>(value - 1))),
        multiplier_(static_cast<uint64_t>(((Wide{1} << (63 + shift_)) - 1) / value) + 1) {}

  FOOTHILL_PORTABLE int64_t value() const { return value_; }

  FOOTHILL_PORTABLE Division divide(int64_t number) const {
    const auto high =
        static_cast<uint64_t>(Wide{2 * static_cast<uint64_t>(number)} * multiplier_ >> 64);
    const auto quotient = static_cast<int64_t>(high >> shift_);
    return {quotient, number - quotient * value_};
  }

 private:
  using Wide = unsigned __int128;

  int64_t value_ = 1;
  int shift_ = 0;
  uint64_t multiplier_ = uint64_t{1} << 63;
};

/// The operands' offsets at any iteration of a nest.
class Indexer {
 public:
  explicit Indexer(const LoopNest& nest) : depth_(nest.size()), count_(iteration_count(nest)) {
    for (int k = 0; k < depth_; ++k) levels_[k] = {Divisor(nest[k].extent), nest[k].strides};
  }

  FOOTHILL_PORTABLE int64_t count() const { return count_; }

  FOOTHILL_PORTABLE Offsets at(int64_t iteration) const {
    Offsets offsets{};
    for (int level = depth_ - 1; level >= 0; --level) {
      const auto [outer, index] = levels_[level].extent.divide(iteration);
      for (int k = 0; k < max_operands; ++k) offsets[k] += index * levels_[level].strides[k];
      iteration = outer;
    }
    return offsets;
  }

 private:
  struct Level {
    Divisor extent;
    Offsets strides{};
  };

  int depth_;
  int64_t count_;
  Level levels_[max_axes];
};

/// A nest whose innermost loop is cut into packs, so that neighbouring threads get neighbours.
class PackWalk {
 public:
  struct Place {
    Offsets offsets;
    /// The iteration of the whole nest at which the pack starts, and how many it has.
    int64_t first;
    int count;
  };

  PackWalk(LoopNest nest, int lanes)
      : inner_(take_innermost(nest)),
        rows_(nest),
        packs_(ceil_divide(inner_.extent, lanes)),
        lanes_(lanes) {}

  FOOTHILL_PORTABLE int64_t count() const { return rows_.count() * packs_.value(); }
  FOOTHILL_PORTABLE int64_t stride(int operand) const { return inner_.strides[operand]; }

  FOOTHILL_PORTABLE Place at(int64_t pack) const {
    const auto [row, within] = packs_.divide(pack);
    const int64_t first = within * lanes_;
    const int64_t rest = inner_.extent - first;
    Place place{rows_.at(row), row * inner_.extent + first,
                static_cast<int>(rest < lanes_ ? rest : lanes_)};
    for (int k = 0; k < max_operands; ++k) place.offsets[k] += first * inner_.strides[k];
    return place;
  }

 private:
  Loop inner_;
  Indexer rows_;
  Divisor packs_;
  int lanes_;
};

/// In the order of the first array's memory.
template <typename... More>
LoopNest simplified_loops(const Array& first, const More&... more) {
  const std::array<const Array*, 1 + sizeof...(More)> operands{&first, &more...};
  LoopNest nest = loops_over(first.shape, operands);
  simplify(nest);
  return nest;
}

}  // namespace foothill::cuda
