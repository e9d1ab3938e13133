#pragma once

// Winograd's F(2 x 2, 3 x 3) takes 16 products for a tile of four results in place of 36, and
// F(2, 3) along one axis 4 in place of 6. Each result depends on its own window alone, and the only
// factor is a half, so small whole numbers stay exact. Larger tiles would lose both.
//
// A larger window is cut into pieces of three taps, and perhaps a last of one. Each point of each
// piece is a term: a product of matrices, which is added to one of the tile's points.

#include <vector>

#include "backend/cpu/convolve/regions.h"
#include "backend/cpu/simd/block.h"
#include "backend/cpu/simd/winograd.h"

namespace foothill::cpu::convolve {

/// One matrix for each term, or for each point.
struct Matrices {
  /// An odd number of rows keeps them out of each other's sets of the cache.
  static int64_t bytes_of_one(int64_t rows, int64_t stride) { return (rows | 1) * stride; }

  simd::Block operator[](int64_t index) const {
    return {data + index * bytes_of_one(rows, stride), stride, float_bytes};
  }

  std::byte* data;
  int64_t rows;
  int64_t stride;
};

/// The tiles of a layer of stride 1, which are its cells. Each is a row of the matrices, as is each
/// input channel of the filters.
class TileGrid {
 public:
  explicit TileGrid(const Layer& layer);

  static int64_t count_terms(const Layer& layer);
  static Triple cells_of(const Layer& layer);

  const Triple& cells() const { return cells_; }
  const Slides& over_input() const { return over_input_; }
  const Slides& over_output() const { return over_output_; }
  int64_t points() const { return pieces_[0].points[0] * pieces_[0].points[1]; }
  /// The first terms are those of each point in turn.
  int64_t terms() const { return std::ssize(point_of_term_); }
  int64_t point_of(int64_t term) const { return point_of_term_[term]; }

  void from_pixels(const Matrices& terms, Canvas& input, int64_t channels) const;
  /// Fills some of the rows.
  void from_taps(const Matrices& terms, Span rows, const Pixels& windows, int64_t channels) const;
  void from_gradients(const Matrices& points, Canvas& gradients, int64_t channels) const;
  /// These say whether all that they stored is finite.
  bool to_results(Canvas& results, const Matrices& points, int64_t channels) const;
  bool to_taps(const Pixels& windows, const Matrices& terms, int64_t channels) const;

 private:
  struct Piece {
    const simd::WinogradKernels* kernels;
    std::array<int64_t, 2> first_tap;
    std::array<int64_t, 2> points;
    int64_t first_term;

    simd::Tiles in(const Matrices& terms, int64_t first_row = 0) const;
    simd::Tiles in(const Pixels& windows) const;
    simd::Tiles in(Canvas& canvas) const;
  };

  Triple cells_;
  Slides over_input_;
  Slides over_output_;
  std::vector<Piece> pieces_;
  std::vector<int64_t> point_of_term_;
};

}  // namespace foothill::cpu::convolve
