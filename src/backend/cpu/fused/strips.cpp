#include "backend/cpu/fused/strips.h"

#include <algorithm>
#include <numeric>

#include "backend/cpu/simd/kernel.h"

namespace foothill::cpu {
namespace {

/// A strip grows to hold a whole line, which saves computing its values again in each pass.
constexpr int64_t most_line_growth = 2;

constexpr int64_t least_strip_elements = 256;

Strips::Axis take_axis(std::vector<Strips::Axis>& axes, int level) {
  if (level < 0) return {};
  const Strips::Axis axis = axes[level];
  axes.erase(axes.begin() + level);
  return axis;
}

int innermost_level(const std::vector<Strips::Axis>& axes, bool is_reduced) {
  int level = static_cast<int>(axes.size()) - 1;
  while (level >= 0 && axes[level].is_reduced != is_reduced) --level;
  return level;
}

}  // namespace

Strips::Strips(const Fused& step, int64_t strip_elements) {
  InlineVector<const View*, Fused::most_views> views;
  for (const View& view : step.inputs) views.push_back(&view);
  for (const Fused::Result& output : step.outputs) views.push_back(&output.view);
  // The largest decides the order of the axes, and an output sooner than an input.
  int leader = 0;
  for (int64_t k = 0, most = 0; const View* view : views) {
    if (const int64_t count = view->distinct().count(); count >= most) {
      most = count;
      leader = static_cast<int>(k);
    }
    ++k;
  }
  for (const Fused::Result& totals : step.totals) views.push_back(&totals.view);
  views_ = views.size();
  join_axes(views, step.line_axes, leader);

  columns_ = take_axis(outer_, static_cast<int>(outer_.size()) - 1);
  const int level = row_level(views);
  bool transposes = level + 1 < std::ssize(outer_);
  for (int k = 0; level >= 0 && k < views_; ++k)
    transposes |= outer_[level].strides[k] > 0 && outer_[level].strides[k] < columns_.strides[k];
  rows_ = take_axis(outer_, level);
  // Short lines are transposed, so that they lie side by side in the vectors.
  if (columns_.is_reduced && !rows_.is_reduced && columns_.extent < least_long_row &&
      rows_.extent > columns_.extent)
    std::swap(rows_, columns_);
  cut(strip_elements, transposes);
}

void Strips::join_axes(std::span<const View* const> views, AxisSet line_axes, int leader) {
  const Shape& shape = views[0]->shape;
  outer_.reserve(shape.size());
  for (int index = 0; index < shape.size(); ++index) {
    if (shape[index] == 1) continue;
    Axis axis{shape[index], line_axes[index]};
    for (int k = 0; k < views_; ++k) {
      const View& view = *views[k];
      axis.strides[k] = view.shape[index] > 1 ? view.strides[index] * size_of(view.type) : 0;
    }
    // An axis that does not move the leader goes outside all that do.
    const auto depth = [&](const Axis& any) {
      return static_cast<uint64_t>(any.strides[leader]) - 1;
    };
    outer_.insert(std::ranges::upper_bound(outer_, depth(axis), std::greater(), depth), axis);
  }
  for (auto level = std::ssize(outer_) - 1; level > 0; --level) {
    Axis& inner = outer_[level];
    bool continues = outer_[level - 1].is_reduced == inner.is_reduced;
    for (int k = 0; k < views_; ++k)
      continues &= outer_[level - 1].strides[k] == inner.strides[k] * inner.extent;
    if (!continues) continue;
    inner.extent *= outer_[level - 1].extent;
    outer_.erase(outer_.begin() + level - 1);
  }
}

int Strips::row_level(std::span<const View* const> views) const {
  const int reduced = innermost_level(outer_, true);
  if (!columns_.is_reduced && reduced >= 0) return reduced;
  // A view whose memory runs along another axis is transposed.
  for (int k = 0; k < views_; ++k) {
    const int width = size_of(views[k]->type);
    for (int level = 0; columns_.strides[k] > width && level < std::ssize(outer_); ++level) {
      if (outer_[level].strides[k] == width) return level;
    }
  }
  const int last = static_cast<int>(outer_.size()) - 1;
  if (last < 0 || outer_[last].extent * columns_.extent >= least_strip_elements) return last;
  return static_cast<int>(std::ranges::max_element(outer_, {}, &Axis::extent) - outer_.begin());
}

void Strips::cut(int64_t strip_elements, bool transposes) {
  int64_t width =
      transposes ? strip_elements / std::min<int64_t>(rows_.extent, 16) : strip_elements;
  if (!columns_.is_reduced && rows_.is_reduced) {
    width = std::max(strip_elements / rows_.extent, simd::kernel_group);
    if (rows_.extent * width <= most_line_growth * strip_elements)
      strip_elements = rows_.extent * round_up(width, simd::kernel_group);
  } else if (columns_.is_reduced && columns_.extent <= most_line_growth * width) {
    width = columns_.extent;
  }
  columns_.piece =
      std::min(columns_.extent, even_piece(columns_.extent, width, simd::kernel_group));
  // Whole groups need no padding, and are worth a somewhat larger strip.
  const int64_t multiple = simd::kernel_group / std::gcd(columns_.piece, simd::kernel_group);
  const int64_t height =
      std::max<int64_t>((strip_elements + columns_.piece / 2) / columns_.piece, 1);
  rows_.piece = std::min(rows_.extent, multiple <= height ? round_up(height, multiple) : height);

  for (const Axis* axis : {&rows_, &columns_})
    (axis->is_reduced ? strips_in_tile_ : tiles_) *= ceil_divide(axis->extent, axis->piece);
  for (const Axis& axis : outer_) (axis.is_reduced ? strips_in_tile_ : tiles_) *= axis.extent;
}

void Strips::move(Position& position, int64_t number, bool is_reduced) const {
  // Returns the length of the piece that it has reached.
  const auto along = [&](const Axis& axis) {
    if (axis.extent == axis.piece) return axis.extent;
    const int64_t pieces = ceil_divide(axis.extent, axis.piece);
    const int64_t first = number % pieces * axis.piece;
    number /= pieces;
    for (int k = 0; k < views_; ++k) position.offsets[k] += first * axis.strides[k];
    return std::min(axis.piece, axis.extent - first);
  };
  if (columns_.is_reduced == is_reduced) position.size.columns = along(columns_);
  if (rows_.is_reduced == is_reduced) position.size.rows = along(rows_);
  for (auto axis = outer_.rbegin(); axis != outer_.rend() && number > 0; ++axis) {
    if (axis->is_reduced == is_reduced) along(*axis);
  }
}

Strips::Position Strips::tile(int64_t number) const {
  Position position{.size = {rows_.piece, columns_.piece}};
  move(position, number, false);
  return position;
}

Strips::Position Strips::strip(const Position& tile, int64_t number) const {
  Position position = tile;
  move(position, number, true);
  return position;
}

}  // namespace foothill::cpu
