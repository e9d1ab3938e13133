#pragma once

// How a Fused step's elements are cut up. A strip is a small matrix, and a tile is all the strips
// that hold some lines.

#include <array>
#include <vector>

#include "backend/cpu/simd/block.h"
#include "plan/plan.h"

namespace foothill::cpu {

/// One number for each view: the inputs, then the outputs, then the totals.
using PerView = std::array<int64_t, Fused::most_views>;

class Strips {
 public:
  struct Axis {
    int64_t extent = 1;
    bool is_reduced = false;
    /// In bytes.
    PerView strides{};
    int64_t piece = 1;
  };

  struct Position {
    PerView offsets{};
    simd::BlockSize size;
  };

  Strips(const Fused& step, int64_t strip_elements);

  const Axis& rows() const { return rows_; }
  const Axis& columns() const { return columns_; }
  /// The one of those two on which the lines of a tile differ, if there are several.
  const Axis& lines() const { return columns_.is_reduced ? rows_ : columns_; }

  int64_t tiles() const { return tiles_; }
  int64_t strips_in_tile() const { return strips_in_tile_; }
  simd::BlockSize most() const { return {rows_.piece, columns_.piece}; }

  /// Short rows are gathered, and taken as one.
  bool has_long_rows() const { return columns_.piece >= least_long_row; }
  bool is_broadcast(int view) const {
    return columns_.strides[view] == 0 || (rows_.extent > 1 && rows_.strides[view] == 0);
  }
  /// Whether a view's part of every strip is contiguous.
  bool is_dense(int view, int width) const {
    return columns_.strides[view] == width &&
           (rows_.piece == 1 ||
            (columns_.piece == columns_.extent && rows_.strides[view] == columns_.extent * width));
  }

  int64_t lines_in(simd::BlockSize size) const {
    return !columns_.is_reduced ? size.columns : rows_.is_reduced ? 1 : size.rows;
  }

  /// The first strip of a tile, and another from that.
  Position tile(int64_t number) const;
  Position strip(const Position& tile, int64_t number) const;

 private:
  static constexpr int64_t least_long_row = 32;

  void join_axes(std::span<const View* const> views, AxisSet line_axes, int leader);
  int row_level(std::span<const View* const> views) const;
  void cut(int64_t strip_elements, bool transposes);
  void move(Position& position, int64_t number, bool is_reduced) const;

  int views_;
  /// The axes besides the rows and columns, outermost first.
  std::vector<Axis> outer_;
  Axis rows_;
  Axis columns_;
  int64_t tiles_ = 1;
  int64_t strips_in_tile_ = 1;
};

}  // namespace foothill::cpu
