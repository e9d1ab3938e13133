#pragma once

// A cell is what a method computes as one row of its products: a position, a tile, or one result
// of each phase. Tasks take regions of cells.

#include "backend/cpu/convolve/layer.h"
#include "backend/cpu/scratch.h"
#include "core/function_ref.h"

namespace foothill::cpu::convolve {

/// What a thread's large buffers may take. The rest is for tables and the bias.
constexpr int64_t working_bytes = Scratch::limit - 128 * kibibyte;

class Regions {
 public:
  struct Wish {
    int64_t most_cells;
    /// The kernel wastes nothing on a multiple of this many.
    int64_t multiple;
    /// Rows are cut before a region gets fewer than this.
    int64_t least_rows = 1;
  };

  /// They are made smaller until their size `fits`, or they have one cell.
  Regions(const Triple& cells, Wish wish, FunctionRef<bool(const Triple&)> fits);

  int64_t count() const { return volume(counts_); }
  /// Of the largest.
  const Triple& size() const { return size_; }
  Region operator[](int64_t index) const;

 private:
  Triple cells_;
  Triple size_;
  Triple counts_;
};

/// A stride for pixels of so many channels, which spreads them over the sets of the cache.
int64_t pixel_stride(int64_t channels, int64_t lanes);

/// The pixels that a region's windows cover, with zeros for the padding.
class Canvas {
 public:
  enum class Order : uint8_t {
    by_pixels,
    /// A plane for each vector of channels.
    by_vectors,
    /// A plane for each channel. It is only for loading.
    by_channels
  };

  struct Form {
    /// Their positions are cells.
    Slides slides;
    int64_t channels;
    int64_t lanes;
    Order order = Order::by_pixels;

    Triple extents(const Triple& cells) const;
    int64_t bytes(const Triple& cells) const;
    int64_t planes() const;
    /// Its `vector_stride` is that of the planes, if there are any.
    Pixels pixels(std::byte* data, const Triple& cells) const;
  };

  Canvas(const Form& form, const Triple& most_cells);

  /// Says which region is meant from here on.
  void move_to(const Region& cells);
  void load(const Channels& images);
  void store(const Channels& images, const float* bias) const;

  const Pixels& pixels() const { return pixels_; }
  /// Where each cell's window begins, in bytes.
  const int64_t* corners();
  int64_t offset(int64_t row, int64_t column) const {
    return row * pixels_.strides[1] + column * pixels_.strides[2];
  }
  /// Not for planes of vectors.
  int64_t channel_stride() const {
    return form_.order == Order::by_channels ? pixels_.vector_stride : float_bytes;
  }

 private:
  Pixels inside() const;
  void clear_padding();

  Form form_;
  Triple extents_;
  Scratch memory_;
  Scratch corners_;
  Pixels pixels_;
  Triple cells_{};
  /// The size of the region whose corners are listed.
  Triple listed_{};
  /// The part that is no padding: where it is in the images, and here.
  Region source_{};
  Region inside_{};
  /// What was inside when the padding was last cleared.
  std::optional<Region> cleared_;
};

}  // namespace foothill::cpu::convolve
