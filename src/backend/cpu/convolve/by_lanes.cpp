// Each lane of a vector convolves an input channel of its own. That is all that a depthwise layer
// does. For a layer with few output channels, the lanes are then added up.

#include <algorithm>
#include <cstring>

#include "backend/cpu/convolve/filter_sums.h"
#include "backend/cpu/convolve/methods.h"
#include "backend/cpu/convolve/phases.h"
#include "backend/cpu/simd/lanewise.h"

namespace foothill::cpu::convolve {
namespace {

constexpr int64_t most_lane_channels = 32;
constexpr int64_t usual_lane_pixels = 1024;
constexpr int64_t most_lane_bytes = 768 * kibibyte;

/// Enough channels at a time to read long runs, and to be worth a task.
Canvas::Form lane_form(const Layer& layer, const Slides& slides) {
  const int64_t pixels = layer.input.shape[1] * layer.input.shape[2];
  const bool is_interleaved = layer.input.stride == size_of(layer.input.type);
  const int64_t wanted =
      is_interleaved ? most_lane_channels
                     : std::clamp<int64_t>(2 * usual_lane_pixels / pixels, 1, most_lane_channels);
  return {slides, round_up(std::min(wanted, layer.input.count), layer.lanes), layer.lanes,
          Canvas::Order::by_vectors};
}

/// `sum_bytes` are needed for each cell.
Regions lane_regions(const Triple& cells, const Canvas::Form& form, int64_t most_cells,
                     int64_t multiple, int64_t sum_bytes) {
  const Slide& down = form.slides[0];
  const int64_t shared_rows = (down.taps - 1) * down.dilation / down.stride;
  return {cells, {most_cells, multiple, 1 + 2 * shared_rows}, [&](const Triple& size) {
            return form.bytes(size) + volume(size) * sum_bytes <= most_lane_bytes;
          }};
}

/// Slides the windows of one vector of channels over a canvas.
class LaneWindows {
 public:
  LaneWindows(const Layer& layer, const Phases& phases, const Canvas::Form& form,
              const Triple& cells)
      : layer_(layer),
        phases_(phases),
        kernels_(simd::lanewise_kernels()),
        vector_(layer.lanes * float_bytes),
        canvas_(form, cells),
        filters_(form.channels * layer.taps() * float_bytes),
        sorted_(layer.taps() * vector_),
        offsets_(layer.taps() * sizeof(int64_t)) {
    std::ranges::transform(phases.taps(), offsets_.as<int64_t>(), [&](const Phases::Tap& tap) {
      return canvas_.offset(tap.row, tap.column);
    });
  }

  void load_input(const Channels& images, const Region& region) {
    cells_ = volume(region.size);
    canvas_.move_to(region);
    canvas_.load(images);
  }

  /// `index` is along the first of their other axes.
  void load_filters(const Channels& filters, int64_t index) {
    const Region window = layer_.window({index, 1});
    filters.load(Pixels::dense(filters_.data(), window.size, vector_, layer_.taps() * vector_),
                 window);
  }

  /// Gives one vector for each result.
  void multiply(std::byte* sums, int64_t plane, bool accumulate) {
    const std::byte* taps = filters_.data() + plane * layer_.taps() * vector_;
    if (phases_.count() > 1) {
      for (int64_t k = 0; const Phases::Tap& tap : phases_.taps())
        std::memcpy(sorted_.data() + vector_ * k++, taps + tap.index * vector_, vector_);
      taps = sorted_.data();
    }
    const Pixels& pixels = canvas_.pixels();
    for (int64_t phase = 0; phase < phases_.count(); ++phase) {
      const auto [first, count] = phases_.taps_of(phase);
      kernels_.multiply(sums + phases_.first_result(phase, cells_) * vector_,
                        phases_.step() * vector_,
                        {pixels.data + plane * pixels.vector_stride, canvas_.corners(),
                         offsets_.as<int64_t>() + first},
                        taps + first * vector_, {cells_, count}, accumulate);
    }
  }

 private:
  const Layer& layer_;
  const Phases& phases_;
  simd::LanewiseKernels kernels_;
  int64_t vector_;
  Canvas canvas_;
  Scratch filters_;
  /// One vector's taps, in the order of the phases.
  Scratch sorted_;
  Scratch offsets_;
  int64_t cells_ = 0;
};

double lane_products(const Layer& layer, const Phases& phases) {
  return static_cast<double>(volume(phases.cells())) * layer.groups * layer.input.count *
         (layer.taps() + moving_cost);
}

}  // namespace

void convolve_depthwise(const Layer& layer) {
  const Phases phases(layer);
  const Canvas::Form form = lane_form(layer, phases.slides());
  const int64_t vector = layer.lanes * float_bytes;
  const int64_t pixels = phases.count() * form.slides[0].stride * form.slides[1].stride;
  const Regions regions =
      lane_regions(phases.cells(), form, std::max<int64_t>(usual_lane_pixels / pixels, 64),
                   simd::lanewise_kernels().rows, phases.count() * form.channels * float_bytes);
  const int64_t blocks = ceil_divide(layer.input.count, form.channels);
  const int64_t plane_bytes = (volume(regions.size()) * phases.count() | 1) * vector;
  Claims::share(regions.count() * blocks, lane_products(layer, phases), [&](Claims& claims) {
    LaneWindows windows(layer, phases, form, regions.size());
    const Scratch sums(form.channels / layer.lanes * plane_bytes);
    const Scratch bias(form.channels * float_bytes);
    while (const std::optional<int64_t> task = claims.next()) {
      const Region region = regions[*task / blocks];
      const Span some = piece_at(*task % blocks * form.channels, form.channels, layer.input.count);
      windows.load_input(layer.input.part(0, some), region);
      windows.load_filters(layer.filters.part(0, some), 0);
      for (int64_t plane = 0; plane * layer.lanes < some.count; ++plane)
        windows.multiply(sums.data() + plane * plane_bytes, plane, false);
      phases.store(layer.output.part(0, some), region, sums.data(), vector, plane_bytes,
                   layer.load_bias(bias.as<float>(), 0, some));
    }
  });
}

void convolve_by_dots(const Layer& layer) {
  const simd::LanewiseKernels kernels = simd::lanewise_kernels();
  const Phases phases(layer);
  const Canvas::Form form = lane_form(layer, phases.slides());
  const int64_t vector = layer.lanes * float_bytes;
  const int64_t outputs = layer.output.count;
  const Regions regions = lane_regions(phases.cells(), form, usual_lane_pixels / 4, kernels.rows,
                                       phases.count() * (outputs + 1) * vector);
  const int64_t plane_bytes = volume(regions.size()) * phases.count() * vector;
  const double products = lane_products(layer, phases) * outputs;
  Claims::share(layer.groups * regions.count(), products, [&](Claims& claims) {
    LaneWindows windows(layer, phases, form, regions.size());
    const Scratch sums(outputs * plane_bytes);
    const Scratch results(plane_bytes);
    const Scratch bias(vector);
    std::memset(results.data(), 0, plane_bytes);
    while (const std::optional<int64_t> task = claims.next()) {
      const int64_t group = *task / regions.count();
      const Region region = regions[*task % regions.count()];
      for (int64_t first = 0; first < layer.input.count; first += form.channels) {
        const Span some = piece_at(first, form.channels, layer.input.count);
        windows.load_input(layer.input.part(group, some), region);
        for (int64_t k = 0; k < outputs; ++k) {
          windows.load_filters(layer.filters.exchanged().part(group, some), k);
          for (int64_t plane = 0; plane * layer.lanes < some.count; ++plane)
            windows.multiply(sums.data() + k * plane_bytes, plane, first > 0 || plane > 0);
        }
      }
      for (int64_t k = 0; k < outputs; ++k) {
        kernels.add_lanes(results.data() + k * float_bytes, vector, sums.data() + k * plane_bytes,
                          volume(region.size) * phases.count());
      }
      phases.store(layer.output.part(group, {0, outputs}), region, results.data(), vector, vector,
                   layer.load_bias(bias.as<float>(), group, {0, outputs}));
    }
  });
}

void correlate_depthwise(const Layer& layer) {
  const simd::LanewiseKernels kernels = simd::lanewise_kernels();
  const Phases phases(layer);
  const Canvas::Form form = lane_form(layer, layer.slides);
  const int64_t vector = layer.lanes * float_bytes;
  const Regions regions =
      lane_regions(layer.output.shape, form, usual_lane_pixels / 2, 1, form.channels * float_bytes);
  const FilterSums totals(layer, regions, {1, form.channels, layer.lanes});
  const int64_t plane_bytes = (volume(regions.size()) | 1) * vector;
  const int64_t window_bytes = layer.taps() * vector;
  totals.compute([&](Claims& claims) {
    Canvas canvas(form, regions.size());
    const Scratch gradients(form.channels / layer.lanes * plane_bytes);
    const Scratch sums(form.channels / layer.lanes * window_bytes);
    const Scratch offsets(layer.taps() * sizeof(int64_t));
    for (int64_t k = 0; const Phases::Tap& tap : phases.taps())
      offsets.as<int64_t>()[k++] = canvas.offset(tap.row, tap.column);
    while (const std::optional<FilterSums::Task> task = totals.next(claims)) {
      for (int64_t index = 0; index < task->regions.count; ++index) {
        const Region region = regions[task->regions.first + index];
        canvas.move_to(region);
        canvas.load(layer.input.part(0, task->outputs));
        layer.output.part(0, task->outputs)
            .load(Pixels::dense(gradients.data(), region.size, vector, plane_bytes), region);
        const Pixels& pixels = canvas.pixels();
        for (int64_t plane = 0; plane * layer.lanes < task->outputs.count; ++plane) {
          kernels.multiply(
              sums.data() + plane * window_bytes, vector,
              {pixels.data + plane * pixels.vector_stride, offsets.as<int64_t>(), canvas.corners()},
              gradients.data() + plane * plane_bytes, {layer.taps(), volume(region.size)},
              index > 0);
        }
      }
      totals.store(*task, Pixels::dense(sums.data(), layer.filters.shape, vector, window_bytes));
    }
  });
}

}  // namespace foothill::cpu::convolve
