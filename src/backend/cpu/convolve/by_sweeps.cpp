// A depthwise layer, plane by plane. The kernel stores its results where they belong.

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/cpu/convolve/claims.h"
#include "backend/cpu/convolve/methods.h"
#include "backend/cpu/convolve/regions.h"
#include "backend/cpu/simd/sweep.h"

namespace foothill::cpu::convolve {
namespace {

/// With fewer, too many lanes and rows are computed twice.
constexpr int64_t least_swept_columns = 32;
constexpr int64_t least_swept_rows = 8;
constexpr int64_t most_swept_columns = 256;
constexpr int64_t most_swept_span = 128;
/// A plane of about this many pixels stays in the first-level cache.
constexpr int64_t swept_pixels = 8192;
constexpr int64_t most_swept_planes = 32;
constexpr int64_t most_swept_bytes = 384 * kibibyte;

/// Cuts an extent into `count` pieces that differ by at most 1.
Span fair_piece(int64_t index, int64_t count, int64_t extent) {
  const int64_t longer = extent % count;
  return {index * (extent / count) + std::min(index, longer),
          extent / count + (index < longer ? 1 : 0)};
}

class Sweeper {
 public:
  explicit Sweeper(const Layer& layer)
      : layer_(layer),
        shape_(layer.output.shape),
        kernel_(simd::sweep_kernel(layer.slides[0].dilation == 1 ? layer.slides[0].taps : 1)),
        is_interleaved_(layer.input.stride == size_of(layer.input.type)),
        form_{layer.slides, 1, layer.lanes, Canvas::Order::by_channels},
        across_(ceil_divide(shape_[2], most_swept_columns)) {
    if (layer.transposed) std::ranges::transform(layer.slides, form_.slides.begin(), reversed);
    const int64_t columns = ceil_divide(shape_[2], across_);
    const int64_t rows = even_piece(
        shape_[1], (is_interleaved_ ? swept_pixels / 3 : swept_pixels) / columns, kernel_.rows);
    size_ = {1, std::min(rows, shape_[1]), columns};
    bands_ = ceil_divide(shape_[1], rows) * across_;
    const int64_t wanted = is_interleaved_ ? most_swept_planes : swept_pixels / volume(size_);
    // Whole vectors of interleaved channels are transposed faster.
    const int64_t fitting = std::bit_floor<uint64_t>(most_swept_bytes / form_.bytes(size_));
    form_.channels = std::max<int64_t>(std::min({wanted, fitting, layer.input.count}), 1);
    blocks_ = ceil_divide(layer.input.count, form_.channels);
  }

  void run() const {
    const double products =
        static_cast<double>(volume(shape_)) * layer_.input.count * (layer_.taps() + moving_cost);
    Claims::share(shape_[0] * bands_ * blocks_, products, [&](Claims& claims) { work(claims); });
  }

 private:
  /// Tasks are in the order of the input's memory.
  std::pair<Region, Span> task_at(int64_t task) const {
    const int64_t band = (is_interleaved_ ? task / blocks_ : task) % bands_;
    const int64_t block = (is_interleaved_ ? task : task / bands_) % blocks_;
    const Span rows = piece_at(band / across_ * size_[1], size_[1], shape_[1]);
    const Span columns = fair_piece(band % across_, across_, shape_[2]);
    return {{{task / bands_ / blocks_, rows.first, columns.first}, {1, rows.count, columns.count}},
            piece_at(block * form_.channels, form_.channels, layer_.input.count)};
  }

  /// Column after column, and turned round if the layer is transposed.
  Pixels window_in(std::byte* room, int64_t tap_stride) const {
    const Pixels window{
        room, {0, tap_stride, layer_.slides[0].taps * tap_stride}, layer_.lanes * float_bytes};
    return layer_.transposed ? window.turned_round(layer_.filters.shape) : window;
  }

  void work(Claims& claims) const {
    const auto& [down, along] = form_.slides;
    const int64_t tap_stride = round_up(form_.channels, layer_.lanes) * float_bytes;
    Canvas canvas(form_, size_);
    const Scratch taps(layer_.taps() * tap_stride);
    const Scratch bias_room(tap_stride);
    const Scratch offsets(layer_.taps() * sizeof(int64_t));
    int64_t stacks = 0;
    for (int64_t j = 0; j < along.taps; ++j) {
      for (int64_t i = 0; i < down.taps; i += kernel_.height)
        offsets.as<int64_t>()[stacks++] = canvas.offset(i * down.dilation, j * along.dilation);
    }

    while (const std::optional<int64_t> task = claims.next()) {
      const auto [region, planes] = task_at(*task);
      layer_.filters.part(0, planes).load(window_in(taps.data(), tap_stride),
                                          layer_.window({0, 1}));
      const float* bias = layer_.load_bias(bias_room.as<float>(), 0, planes);
      canvas.move_to(region);
      canvas.load(layer_.input.part(0, planes));
      for (int64_t k = 0; k < planes.count; ++k) {
        const Channels output = layer_.output.part(0, {planes.first + k, 1});
        kernel_.sweep({canvas.pixels().data + k * canvas.channel_stride(),
                       canvas.offset(1, 0),
                       offsets.as<int64_t>(),
                       stacks,
                       taps.data() + k * float_bytes,
                       tap_stride,
                       bias != nullptr ? bias[k] : 0,
                       {output.at(region.first), output.strides[1], output.strides[2]},
                       {region.size[1], region.size[2]},
                       output.type});
      }
    }
  }

  const Layer& layer_;
  Triple shape_;
  simd::SweepKernel kernel_;
  bool is_interleaved_;
  Canvas::Form form_;
  /// An image has `bands_` regions, `across_` of them side by side, and `blocks_` of planes.
  int64_t across_;
  int64_t bands_;
  int64_t blocks_;
  Triple size_;
};

}  // namespace

bool suits_sweeps(const Layer& layer) {
  const Channels& output = layer.output;
  const auto is_swept = [](const Slide& slide) {
    return slide.stride == 1 && (slide.taps - 1) * slide.dilation < most_swept_span;
  };
  return std::ranges::all_of(layer.slides, is_swept) && output.strides[2] == size_of(output.type) &&
         output.shape[1] >= least_swept_rows && output.shape[2] >= least_swept_columns;
}

void convolve_by_sweeps(const Layer& layer) { Sweeper(layer).run(); }

}  // namespace foothill::cpu::convolve
