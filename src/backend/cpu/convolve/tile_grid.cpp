#include "backend/cpu/convolve/tile_grid.h"

namespace foothill::cpu::convolve {
namespace {

/// Some taps along one axis.
struct AxisPiece {
  simd::TileAxis kind;
  int64_t taps;
  int64_t points;
  /// From one of its points to the next, among those of the tile.
  int64_t point_step;
};

int64_t tile_side(const Slide& slide) { return slide.taps > 1 ? 2 : 1; }

AxisPiece piece_from(const Slide& slide, int64_t tap) {
  if (tile_side(slide) == 1) return {simd::TileAxis::plain, 1, 1, 1};
  if (tap + 3 <= slide.taps) return {simd::TileAxis::three_taps, 3, 4, 1};
  return {simd::TileAxis::one_tap, 1, 2, 3};
}

}  // namespace

int64_t TileGrid::count_terms(const Layer& layer) {
  const auto along = [](const Slide& slide) {
    return slide.taps / 3 * 4 + slide.taps % 3 * tile_side(slide);
  };
  return along(layer.slides[0]) * along(layer.slides[1]);
}

Triple TileGrid::cells_of(const Layer& layer) {
  const Triple& results = layer.output.shape;
  return {results[0], ceil_divide(results[1], tile_side(layer.slides[0])),
          ceil_divide(results[2], tile_side(layer.slides[1]))};
}

TileGrid::TileGrid(const Layer& layer) : cells_(cells_of(layer)) {
  for (int k = 0; k < 2; ++k) {
    const Slide slide = layer.transposed ? reversed(layer.slides[k]) : layer.slides[k];
    const int64_t side = tile_side(slide);
    over_input_[k] = {side + slide.taps - 1, 1, cells_[k + 1], side, slide.before, slide.extent};
    over_output_[k] = {side, 1, cells_[k + 1], side, 0, slide.positions};
  }

  point_of_term_.reserve(count_terms(layer));
  const int64_t width = piece_from(layer.slides[1], 0).points;
  for (int64_t i = 0; i < layer.slides[0].taps;) {
    const AxisPiece down = piece_from(layer.slides[0], i);
    for (int64_t j = 0; j < layer.slides[1].taps;) {
      const AxisPiece along = piece_from(layer.slides[1], j);
      pieces_.push_back({&simd::winograd_kernels(down.kind, along.kind),
                         {i, j},
                         {down.points, along.points},
                         terms()});
      for (int64_t row = 0; row < down.points; ++row) {
        for (int64_t column = 0; column < along.points; ++column)
          point_of_term_.push_back(row * down.point_step * width + column * along.point_step);
      }
      j += along.taps;
    }
    i += down.taps;
  }
}

simd::Tiles TileGrid::Piece::in(const Matrices& terms, int64_t first_row) const {
  const int64_t next = Matrices::bytes_of_one(terms.rows, terms.stride);
  return {terms[first_term].at(first_row, 0), points[1] * next, next, terms.stride};
}

simd::Tiles TileGrid::Piece::in(const Pixels& windows) const {
  const auto [stride, down, along] = windows.strides;
  return {windows.data + first_tap[0] * down + first_tap[1] * along, down, along, stride};
}

simd::Tiles TileGrid::Piece::in(Canvas& canvas) const {
  simd::Tiles tiles = in(canvas.pixels());
  tiles.starts = canvas.corners();
  return tiles;
}

void TileGrid::from_pixels(const Matrices& terms, Canvas& input, int64_t channels) const {
  for (const Piece& piece : pieces_)
    piece.kernels->from_pixels(piece.in(terms), piece.in(input), terms.rows, channels);
}

void TileGrid::from_taps(const Matrices& terms, Span rows, const Pixels& windows,
                         int64_t channels) const {
  for (const Piece& piece : pieces_)
    piece.kernels->from_taps(piece.in(terms, rows.first), piece.in(windows), rows.count, channels);
}

void TileGrid::from_gradients(const Matrices& points, Canvas& gradients, int64_t channels) const {
  const Piece& whole = pieces_[0];
  whole.kernels->from_gradients(whole.in(points), whole.in(gradients), points.rows, channels);
}

bool TileGrid::to_results(Canvas& results, const Matrices& points, int64_t channels) const {
  const Piece& whole = pieces_[0];
  return whole.kernels->to_results(whole.in(results), whole.in(points), points.rows, channels);
}

bool TileGrid::to_taps(const Pixels& windows, const Matrices& terms, int64_t channels) const {
  bool is_finite = true;
  for (const Piece& piece : pieces_)
    is_finite &= piece.kernels->to_taps(piece.in(windows), piece.in(terms), terms.rows, channels);
  return is_finite;
}

}  // namespace foothill::cpu::convolve
