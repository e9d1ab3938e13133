#pragma once

// What the ways of running a Sort step share.

#include "backend/cpu/simd/block.h"
#include "backend/loop_nest.h"

namespace foothill::cpu {

/// A sort as a nest of loops over its lines.
class SortedLines {
 public:
  enum Operand : int { input, values, positions };

  SortedLines(const Sort& step, const Plan& plan);

  /// Some lines of an operand from the one at `offsets` on, one to a row.
  simd::Block block(Operand k, const Offsets& offsets, const Loop& rows = Loop::unit()) const {
    return {data_[k] + offsets[k], rows.strides[k], strides_[k]};
  }

  /// Writes the results of `count` lines. `position_at(line, rank)` says where each is from.
  void store(const Offsets& offsets, const Loop& rows, int64_t count, auto position_at) const {
    const auto for_each_result = [count, ranks = wanted, position_at](auto write) {
      for (int64_t line = 0; line < count; ++line) {
        for (int64_t rank = 0; rank < ranks; ++rank) write(line, rank, position_at(line, rank));
      }
    };
    const auto fetch = [&]<typename Bits>() {
      for_each_result([to = block(values, offsets, rows), from = block(input, offsets, rows)](
                          int64_t line, int64_t rank, int64_t position) {
        *reinterpret_cast<Bits*>(to.at(line, rank)) =
            *reinterpret_cast<const Bits*>(from.at(line, position));
      });
    };
    if (value_width_ == 1) fetch.template operator()<uint8_t>();
    if (value_width_ == 2) fetch.template operator()<uint16_t>();
    if (value_width_ == 4) fetch.template operator()<uint32_t>();
    if (value_width_ == 8) fetch.template operator()<uint64_t>();
    if (!has_positions_) return;
    for_each_result(
        [to = block(positions, offsets, rows)](int64_t line, int64_t rank, int64_t position) {
          *reinterpret_cast<int64_t*>(to.at(line, rank)) = position;
        });
  }

  ElementType type;
  bool descending;
  int64_t length;
  int64_t wanted;
  LoopNest nest;

 private:
  std::array<std::byte*, 3> data_;
  Offsets strides_{};
  /// 0 if the values are not wanted.
  int value_width_;
  bool has_positions_;
};

// These return false, having done nothing, for lines that do not suit them.
bool try_sort_side_by_side(const SortedLines& lines);
bool try_sort_by_leaders(const SortedLines& lines);

}  // namespace foothill::cpu
