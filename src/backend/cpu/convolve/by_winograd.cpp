// A task transforms a region of tiles, multiplies each term with the register kernel, and
// transforms the sums back, all in the cache.

#include <algorithm>
#include <atomic>

#include "backend/cpu/convolve/blocking.h"
#include "backend/cpu/convolve/filter_sums.h"
#include "backend/cpu/convolve/methods.h"
#include "backend/cpu/convolve/tile_grid.h"

namespace foothill::cpu::convolve {
namespace {

/// Those of a 7 x 7 window. More would leave no room for a useful slab.
constexpr int64_t most_terms = 100;
/// For the transformed filters of one slab and panel, or for the sums of their gradient.
constexpr int64_t term_bytes = mebibyte;

/// The input of a region, transformed.
class InputTerms {
 public:
  /// Pixels are loaded for a few channels at a time, so that they stay close.
  static constexpr int64_t channels_at_once = 32;

  struct Form {
    Form(const Layer& layer, const TileGrid& grid, int64_t slab)
        : canvas{grid.over_input(), std::min(slab, channels_at_once), layer.lanes},
          terms(grid.terms()),
          stride(pixel_stride(slab, layer.lanes)) {}

    int64_t term_bytes(const Triple& cells) const {
      return terms * Matrices::bytes_of_one(volume(cells), stride);
    }
    int64_t bytes(const Triple& cells) const { return canvas.bytes(cells) + term_bytes(cells); }

    Canvas::Form canvas;
    int64_t terms;
    int64_t stride;
  };

  InputTerms(const TileGrid& grid, const Form& form, const Triple& cells)
      : grid_(grid), form_(form), canvas_(form.canvas, cells), memory_(form.term_bytes(cells)) {}

  Matrices load(const Channels& images, const Region& region) {
    const int64_t tiles = volume(region.size);
    canvas_.move_to(region);
    for (int64_t first = 0; first < images.count; first += form_.canvas.channels) {
      const Span some = piece_at(first, form_.canvas.channels, images.count);
      canvas_.load(images.part(0, some));
      grid_.from_pixels({memory_.data() + first * float_bytes, tiles, form_.stride}, canvas_,
                        some.count);
    }
    return {memory_.data(), tiles, form_.stride};
  }

 private:
  const TileGrid& grid_;
  const Form& form_;
  Canvas canvas_;
  Scratch memory_;
};

class TermMultiplier final : public Multiplier {
 public:
  TermMultiplier(const Layer& layer, const TileGrid& grid, const simd::GemmKernel& kernel,
                 const InputTerms::Form& input, const Canvas::Form& output, const Triple& cells)
      : layer_(layer),
        grid_(grid),
        kernel_(kernel),
        input_(grid, input, cells),
        output_(output, cells),
        windows_(window_bytes(kernel)) {}

  /// Filters are loaded a few at a time, into the first-level cache.
  static int64_t window_bytes(const simd::GemmKernel& kernel) {
    return most_window_taps * kernel.columns * float_bytes;
  }

  bool is_finite() const { return is_finite_; }

  void prepare_input(int64_t group, const Region& region, Span inputs) override {
    left_ = input_.load(layer_.input.part(group, inputs), region);
  }

  void prepare_filters(const Meeting& meeting) override {
    const int64_t at_once = most_window_taps / layer_.taps();
    for (int64_t done = 0; done < meeting.inputs.count; done += at_once) {
      const Span rows = piece_at(done, at_once, meeting.inputs.count);
      const Region window = layer_.window({meeting.inputs.first + done, rows.count});
      const Pixels loaded =
          Pixels::dense(windows_.data(), window.size, meeting.stride, layer_.lanes * float_bytes);
      layer_.filters.part(meeting.group, meeting.outputs).load(loaded, window);
      grid_.from_taps(filters_of(meeting), rows,
                      layer_.transposed ? loaded.turned_round(window.size) : loaded,
                      meeting.outputs.count);
    }
  }

  void multiply(const Meeting& meeting) override {
    for (int64_t term = 0; term < grid_.terms(); ++term) {
      kernel_.multiply(sums_of(meeting)[grid_.point_of(term)], left_[term],
                       filters_of(meeting)[term].data, {left_.rows, meeting.outputs.count},
                       meeting.inputs.count, meeting.inputs.first > 0 || term >= grid_.points());
    }
  }

  void store(const Meeting& meeting, const float* bias) override {
    output_.move_to(meeting.region);
    is_finite_ &= grid_.to_results(output_, sums_of(meeting), meeting.outputs.count);
    output_.store(layer_.output.part(meeting.group, meeting.outputs), bias);
  }

 private:
  static Matrices filters_of(const Meeting& meeting) {
    return {meeting.filters, meeting.inputs.count, meeting.stride};
  }
  Matrices sums_of(const Meeting& meeting) const {
    return {meeting.sums, left_.rows, meeting.stride};
  }

  const Layer& layer_;
  const TileGrid& grid_;
  const simd::GemmKernel& kernel_;
  InputTerms input_;
  Canvas output_;
  Scratch windows_;
  Matrices left_{};
  bool is_finite_ = true;
};

/// At most `most` input channels, and so few that their terms fit for `outputs`.
int64_t slab_of_terms(const Layer& layer, const TileGrid& grid, int64_t most, int64_t outputs) {
  const int64_t fitting = term_bytes / (grid.terms() * outputs * float_bytes);
  const int64_t wanted = std::min(most, fitting / layer.lanes * layer.lanes);
  return std::min(even_piece(layer.input.count, wanted, layer.lanes), layer.input.count);
}

/// How many tiles hold as many terms as `count` of 3 x 3 would, within reason.
int64_t scaled_tiles(const TileGrid& grid, int64_t count) {
  return std::clamp(count * 16 / grid.terms(), count / 2, 2 * count);
}

}  // namespace

bool suits_winograd(const Layer& layer) {
  // Two pieces of one tap would cost what the others save.
  const auto has_tiles = [](const Slide& slide) {
    return slide.stride == 1 && slide.dilation == 1 && slide.taps % 3 != 2;
  };
  const int64_t terms = TileGrid::count_terms(layer);
  if (!std::ranges::all_of(layer.slides, has_tiles) || terms > most_terms) return false;
  // In products for each pair of channels. A transform costs about five for each channel or tile.
  const double transforms = 5.0 / layer.input.count + 5.0 / layer.output.count;
  return terms * (volume(TileGrid::cells_of(layer)) * (1 + transforms) + 5) <
         0.95 * layer.taps() * volume(layer.output.shape);
}

bool convolve_by_winograd(const Layer& layer) {
  const simd::GemmKernel kernel = simd::gemm_kernel(ElementType::float32);
  const TileGrid grid(layer);
  const int64_t slab = slab_of_terms(layer, grid, grid.terms() > 16 ? 64 : 256, kernel.columns);
  const InputTerms::Form input(layer, grid, slab);
  const Canvas::Form output{grid.over_output(), kernel.columns, layer.lanes};
  const auto bytes = [&](const Triple& cells) {
    return input.bytes(cells) + output.bytes(cells) + TermMultiplier::window_bytes(kernel);
  };
  const Blocking blocking(layer, kernel,
                          {.cells = grid.cells(),
                           .slab = slab,
                           .filter_floats = grid.terms(),
                           .sum_floats = grid.points(),
                           .usual_cells = scaled_tiles(grid, 96),
                           .most_cells = scaled_tiles(grid, 128),
                           .input_cost = 5,
                           .bytes = bytes});
  std::atomic is_finite = true;
  blocking.share([&](Claims& claims) {
    TermMultiplier multiplier(layer, grid, kernel, input, output, blocking.region_size());
    blocking.run(claims, multiplier);
    if (!multiplier.is_finite()) is_finite = false;
  });
  return is_finite;
}

bool correlate_by_winograd(const Layer& layer) {
  const simd::GemmKernel kernel = simd::gemm_kernel(ElementType::float32);
  const TileGrid grid(layer);
  const int64_t slab = slab_of_terms(layer, grid, scaled_tiles(grid, 72), 64);
  const InputTerms::Form input(layer, grid, slab);
  const Canvas::Form output{grid.over_output(), kernel.columns, layer.lanes};
  const int64_t panel_stride = kernel.columns * float_bytes;
  const int64_t panel_bytes = grid.terms() * Matrices::bytes_of_one(slab, panel_stride);
  const int64_t panels = std::max<int64_t>(term_bytes / panel_bytes, 1);
  const int64_t window_bytes = slab * layer.taps() * panel_stride;
  const auto right_bytes = [&](const Triple& cells) {
    return grid.points() * Matrices::bytes_of_one(volume(cells), panel_stride);
  };
  // The tiles are the depth of these products.
  const int64_t depth = std::max<int64_t>(scaled_tiles(grid, 64), 64);
  const Regions regions(grid.cells(), {depth, 1}, [&](const Triple& cells) {
    return input.bytes(cells) + output.bytes(cells) + right_bytes(cells) + panels * panel_bytes +
               window_bytes <=
           working_bytes;
  });
  const FilterSums totals(layer, regions, {slab, panels * kernel.columns, kernel.columns});
  std::atomic is_finite = true;
  totals.compute([&](Claims& claims) {
    InputTerms images(grid, input, regions.size());
    Canvas gradients(output, regions.size());
    const Scratch right_room(right_bytes(regions.size()));
    const Scratch sum_room(totals.chunk() / kernel.columns * panel_bytes);
    const Scratch window_room(window_bytes);
    while (const std::optional<FilterSums::Task> task = totals.next(claims)) {
      const auto& [group, inputs, outputs, indices, part] = *task;
      for (int64_t index = 0; index < indices.count; ++index) {
        const Region region = regions[indices.first + index];
        const Matrices left = images.load(layer.input.part(group, inputs), region);
        gradients.move_to(region);
        for (int64_t side = 0; side < outputs.count; side += kernel.columns) {
          const Span panel{outputs.first + side, std::min(kernel.columns, outputs.count - side)};
          const int64_t stride = round_up(panel.count, layer.lanes) * float_bytes;
          const Matrices right{right_room.data(), left.rows, stride};
          const Matrices sums{sum_room.data() + side / kernel.columns * panel_bytes, inputs.count,
                              stride};
          gradients.load(layer.output.part(group, panel));
          grid.from_gradients(right, gradients, panel.count);
          for (int64_t term = 0; term < grid.terms(); ++term) {
            kernel.multiply(sums[term], left[term].transposed(), right[grid.point_of(term)].data,
                            {inputs.count, panel.count}, left.rows, index > 0);
          }
          if (index + 1 < indices.count) continue;
          const Pixels windows = Pixels::dense(window_room.data(), layer.window(inputs).size,
                                               stride, layer.lanes * float_bytes);
          if (!grid.to_taps(windows, sums, panel.count)) is_finite = false;
          totals.store({group, inputs, panel, indices, part}, windows);
        }
      }
    }
  });
  return is_finite;
}

}  // namespace foothill::cpu::convolve
