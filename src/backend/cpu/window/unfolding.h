#pragma once

// What the ways of running a Window step share.

#include <cstdint>

#include "backend/array.h"
#include "backend/cpu/cache.h"

namespace foothill::cpu {

enum ImageAxis : int { batch, channel, image_y, image_x };
enum OutputAxis : int { tap_y = 2, tap_x, position_y, position_x };

/// The indices i below `count` for which `start + i * step` lies in [0, extent).
struct Inside {
  Inside(int64_t start, int64_t step, int64_t count, int64_t extent);

  int64_t size() const { return last - first; }
  Array of(const Array& array, int axis) const;
  void clear_outside(const Array& array, int axis) const;

  int64_t first;
  int64_t last;
  /// Where `first` lies.
  int64_t origin;
};

/// Some planes of the images, and a band of their output.
struct Piece {
  Array images;
  Array output;
  /// The row of the padded images at which the first window starts.
  int64_t top;
};

struct Unfolding {
  WindowAxis vertical;
  WindowAxis horizontal;
  Array images;
  Array output;
  Stores stores;

  /// Windows that lie wholly inside `source`, from its first element on, in the output's form.
  Array windows(const Array& source, const Shape& shape) const;

  /// Copies a piece's rows, and the padding above and below them, as far as `padded` has room.
  void pad(const Array& padded, const Piece& piece) const;
};

/// Divides an unfolding into pieces whose working memory stays in the cache: several small planes,
/// or a band of a large one. That memory has `row_bytes` for each row of positions in a plane, and
/// for `extra_rows` more.
class Pieces {
 public:
  /// At least one more row than the extra ones must fit this.
  static constexpr int64_t byte_limit = mebibyte;

  Pieces(const Unfolding& whole, int64_t row_bytes, int64_t extra_rows);

  /// The most planes in a piece, and the most rows in each.
  int64_t planes() const { return group_; }
  int64_t rows() const { return band_ + extra_rows_; }

  Piece operator[](int64_t index) const;

  /// Shares the pieces out between threads.
  void share(FunctionRef<void(int64_t first, int64_t last)> body) const;

 private:
  const Unfolding& whole_;
  int64_t extra_rows_;
  int64_t band_;
  int64_t bands_;
  int64_t group_;
  int64_t groups_;
};

// All but the last return false, having done nothing, for a window that does not suit them.
bool try_unfold_by_shifts(const Unfolding& job);
bool try_unfold_by_table(const Unfolding& job);
bool try_unfold_by_patches(const Unfolding& job);
bool try_unfold_by_padding(const Unfolding& job);
void unfold_by_rows(const Unfolding& job);

}  // namespace foothill::cpu
