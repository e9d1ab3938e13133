// The register kernel reads the windows where they lie on a canvas, through a table of cells and a
// table of taps. The output channels are its columns.

#include <algorithm>
#include <cstring>

#include "backend/cpu/convolve/blocking.h"
#include "backend/cpu/convolve/filter_sums.h"
#include "backend/cpu/convolve/methods.h"
#include "backend/cpu/convolve/phases.h"

namespace foothill::cpu::convolve {
namespace {

/// A panel of this depth stays in the first-level cache.
constexpr int64_t usual_window_depth = 256;
constexpr int64_t most_window_depth = 384;
constexpr int64_t least_planar_columns = 32;

/// For the gradient of the filters: the rows and columns of a task's sums, and its canvas.
constexpr int64_t usual_sum_rows = 576;
constexpr int64_t most_sum_inputs = 192;
constexpr int64_t most_sum_columns = 256;
constexpr int64_t most_correlated_bytes = 384 * kibibyte;

/// So many input channels that they have about `depth` taps, if each counts for `taps`.
int64_t channels_for(const Layer& layer, int64_t taps, int64_t depth) {
  const int64_t most = 4 * most_window_taps / layer.taps();
  const int64_t wanted = round_up(ceil_divide(depth, taps), layer.lanes);
  const int64_t count = layer.input.count;
  if (most < layer.lanes) return std::min(most, count);
  return std::min(
      even_piece(count, std::min(wanted, most / layer.lanes * layer.lanes), layer.lanes), count);
}

/// The kernel reads any order. So long rows that several taps share are left as they lie, and a few
/// channels are not padded to a vector.
Canvas::Order order_for(const Layer& layer) {
  const Channels& input = layer.input;
  const bool has_long_rows = layer.taps() > 1 && input.strides[2] == size_of(input.type) &&
                             input.shape[2] >= least_planar_columns;
  return has_long_rows || 2 * input.count <= layer.lanes ? Canvas::Order::by_channels
                                                         : Canvas::Order::by_pixels;
}

class WindowMultiplier final : public Multiplier {
 public:
  WindowMultiplier(const Layer& layer, const Phases& phases, const simd::GemmKernel& kernel,
                   const Canvas::Form& form, const Triple& cells)
      : layer_(layer),
        phases_(phases),
        kernel_(kernel),
        slab_(form.channels),
        canvas_(form, cells),
        unsorted_(unsorted_bytes(layer, phases, kernel, slab_)),
        depths_(slab_ * layer.taps() * sizeof(int64_t)) {
    auto* depth = depths_.as<int64_t>();
    for (int64_t phase = 0; phase < phases.count(); ++phase) {
      for (int64_t channel = 0; channel < slab_; ++channel) {
        for (const Phases::Tap& tap : taps_of(phase))
          *depth++ = canvas_.offset(tap.row, tap.column) + channel * canvas_.channel_stride();
      }
    }
  }

  static int64_t unsorted_bytes(const Layer& layer, const Phases& phases,
                                const simd::GemmKernel& kernel, int64_t slab) {
    return phases.count() > 1 ? slab * layer.taps() * kernel.columns * float_bytes : 0;
  }

  void prepare_input(int64_t group, const Region& region, Span inputs) override {
    canvas_.move_to(region);
    canvas_.load(layer_.input.part(group, inputs));
  }

  void prepare_filters(const Meeting& meeting) override {
    const int64_t stride = meeting.stride;
    const Region window = layer_.window(meeting.inputs);
    std::byte* const loaded = phases_.count() > 1 ? unsorted_.data() : meeting.filters;
    layer_.filters.part(meeting.group, meeting.outputs)
        .load(Pixels::dense(loaded, window.size, stride, vector_bytes()), window);
    if (phases_.count() == 1) return;
    for (int64_t phase = 0; phase < phases_.count(); ++phase) {
      std::byte* row = meeting.filters + phases_.taps_of(phase).first * slab_ * stride;
      for (int64_t channel = 0; channel < meeting.inputs.count; ++channel) {
        for (const Phases::Tap& tap : taps_of(phase)) {
          std::memcpy(row, loaded + (channel * layer_.taps() + tap.index) * stride, stride);
          row += stride;
        }
      }
    }
  }

  void multiply(const Meeting& meeting) override {
    const int64_t cells = volume(meeting.region.size);
    for (int64_t phase = 0; phase < phases_.count(); ++phase) {
      const simd::Block sums{meeting.sums + phases_.first_result(phase, cells) * meeting.stride,
                             phases_.step() * meeting.stride, float_bytes};
      const Span taps = phases_.taps_of(phase);
      const int64_t depth = taps.count * meeting.inputs.count;
      if (depth == 0) {
        for (int64_t cell = 0; cell < cells && meeting.inputs.first == 0; ++cell)
          std::memset(sums.at(cell, 0), 0, meeting.stride);
        continue;
      }
      const int64_t piece = even_piece(depth, most_window_depth, 1);
      for (int64_t done = 0; done < depth; done += piece) {
        const int64_t first = taps.first * slab_ + done;
        kernel_.multiply_scattered(
            sums, {canvas_.pixels().data, canvas_.corners(), depths_.as<int64_t>() + first},
            meeting.filters + first * meeting.stride, {cells, meeting.outputs.count},
            std::min(piece, depth - done), meeting.inputs.first > 0 || done > 0);
      }
    }
  }

  void store(const Meeting& meeting, const float* bias) override {
    phases_.store(layer_.output.part(meeting.group, meeting.outputs), meeting.region, meeting.sums,
                  meeting.stride, vector_bytes(), bias);
  }

 private:
  int64_t vector_bytes() const { return layer_.lanes * float_bytes; }

  std::span<const Phases::Tap> taps_of(int64_t phase) const {
    const Span taps = phases_.taps_of(phase);
    return phases_.taps().subspan(taps.first, taps.count);
  }

  const Layer& layer_;
  const Phases& phases_;
  const simd::GemmKernel& kernel_;
  int64_t slab_;
  Canvas canvas_;
  /// Filters whose taps are not yet in the order of the phases.
  Scratch unsorted_;
  Scratch depths_;
};

/// Strides for rows of sums, one for each channel and tap. Rows that follow each other should read
/// the same lines of the canvas, but a short window is stored faster if its taps are together.
Triple row_steps(const Layer& layer, int64_t channels) {
  const int64_t along = layer.slides[1].taps;
  if (layer.taps() < 4 || order_for(layer) == Canvas::Order::by_channels)
    return {layer.taps(), along, 1};
  return {1, along * channels, channels};
}

void list_rows(int64_t* rows, const Layer& layer, const Canvas& canvas, int64_t channels) {
  const auto& [down, along] = layer.slides;
  const Triple steps = row_steps(layer, channels);
  for (int64_t i = 0; i < down.taps; ++i) {
    for (int64_t j = 0; j < along.taps; ++j) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        rows[channel * steps[0] + i * steps[1] + j * steps[2]] =
            canvas.offset(i * down.dilation, j * along.dilation) +
            channel * canvas.channel_stride();
      }
    }
  }
}

}  // namespace

void convolve_by_products(const Layer& layer) {
  const simd::GemmKernel kernel = simd::gemm_kernel(ElementType::float32);
  const Phases phases(layer);
  const int64_t slab =
      channels_for(layer, ceil_divide(layer.taps(), phases.count()), usual_window_depth);
  const Canvas::Form form{phases.slides(), slab, layer.lanes, order_for(layer)};
  const auto bytes = [&](const Triple& cells) {
    return form.bytes(cells) + WindowMultiplier::unsorted_bytes(layer, phases, kernel, slab);
  };
  const auto pixels = static_cast<double>(form.slides[0].stride * form.slides[1].stride);
  const Blocking blocking(layer, kernel,
                          {.cells = phases.cells(),
                           .slab = slab,
                           .filter_floats = layer.taps(),
                           .sum_floats = phases.count(),
                           .usual_cells = 192,
                           .most_cells = 512,
                           .input_cost = 8 * pixels / layer.taps(),
                           .bytes = bytes});
  blocking.share([&](Claims& claims) {
    WindowMultiplier multiplier(layer, phases, kernel, form, blocking.region_size());
    blocking.run(claims, multiplier);
  });
}

void correlate_by_products(const Layer& layer) {
  const simd::GemmKernel kernel = simd::gemm_kernel(ElementType::float32);
  const int64_t vector = layer.lanes * float_bytes;
  const int64_t slab =
      channels_for(layer, layer.taps(), std::min(usual_sum_rows, most_sum_inputs * layer.taps()));
  const Canvas::Form form{layer.slides, slab, layer.lanes, order_for(layer)};
  const Regions regions(layer.output.shape, {usual_window_depth, 1}, [&](const Triple& cells) {
    return form.bytes(cells) <= most_correlated_bytes;
  });
  const FilterSums totals(layer, regions, {slab, most_sum_columns, kernel.columns});
  const int64_t stride = pixel_stride(totals.chunk(), layer.lanes);
  totals.compute([&](Claims& claims) {
    Canvas canvas(form, regions.size());
    const Scratch sums(slab * layer.taps() * stride);
    const Scratch rows(slab * layer.taps() * sizeof(int64_t));
    const Scratch panel(volume(regions.size()) * kernel.columns * float_bytes);
    while (const std::optional<FilterSums::Task> task = totals.next(claims)) {
      const auto& [group, inputs, outputs, indices, part] = *task;
      list_rows(rows.as<int64_t>(), layer, canvas, inputs.count);
      for (int64_t index = 0; index < indices.count; ++index) {
        const Region region = regions[indices.first + index];
        canvas.move_to(region);
        canvas.load(layer.input.part(group, inputs));
        for (int64_t side = 0; side < outputs.count; side += kernel.columns) {
          const int64_t columns = std::min(kernel.columns, outputs.count - side);
          layer.output.part(group, {outputs.first + side, columns})
              .load(Pixels::dense(panel.data(), region.size,
                                  round_up(columns, layer.lanes) * float_bytes, vector),
                    region);
          kernel.multiply_scattered({sums.data() + side * float_bytes, stride, float_bytes},
                                    {canvas.pixels().data, rows.as<int64_t>(), canvas.corners()},
                                    panel.data(), {inputs.count * layer.taps(), columns},
                                    volume(region.size), index > 0);
        }
      }
      const Triple steps = row_steps(layer, inputs.count);
      totals.store(
          *task, {sums.data(), {steps[0] * stride, steps[1] * stride, steps[2] * stride}, vector});
    }
  });
}

}  // namespace foothill::cpu::convolve
