#include "backend/cpu/convolve/phases.h"

#include <algorithm>
#include <numeric>

#include "core/arithmetic.h"

namespace foothill::cpu::convolve {
namespace {

/// Of a transposed convolution, which takes the input at cell - `lag` to the cell's `phase`.
struct Landing {
  int64_t phase;
  int64_t lag;
};

Landing landing_of(const Slide& slide, int64_t tap) {
  const int64_t place = slide.place(tap, 0);
  const int64_t phase = (place % slide.stride + slide.stride) % slide.stride;
  return {phase, (place - phase) / slide.stride};
}

}  // namespace

Phases::Phases(const Layer& layer) : slides_(layer.slides) {
  for (int k = 0; k < 2 && layer.transposed; ++k) {
    const Slide& slide = layer.slides[k];
    const int64_t most_lag = landing_of(slide, slide.taps - 1).lag;
    periods_[k] = slide.stride;
    slides_[k] = {most_lag - landing_of(slide, 0).lag + 1,
                  1,
                  ceil_divide(slide.extent, slide.stride),
                  1,
                  most_lag,
                  slide.positions};
  }
  cells_ = {layer.input.shape[0], slides_[0].positions, slides_[1].positions};

  // The phase of each tap along one axis, and its place in the window.
  const auto locate = [&](int axis, int64_t tap) -> std::pair<int64_t, int64_t> {
    if (!layer.transposed) return {0, tap * slides_[axis].dilation};
    const Landing landing = landing_of(layer.slides[axis], tap);
    return {landing.phase, slides_[axis].before - landing.lag};
  };
  const auto for_each_tap = [&](const auto& visit) {
    for (int64_t i = 0, index = 0; i < layer.slides[0].taps; ++i) {
      const auto [down, row] = locate(0, i);
      for (int64_t j = 0; j < layer.slides[1].taps; ++j) {
        const auto [along, column] = locate(1, j);
        visit(down * periods_[1] + along, Tap{index++, row, column});
      }
    }
  };
  // A counting sort, which leaves each phase's end where the next one's start belongs.
  starts_.resize(count() + 2);
  for_each_tap([&](int64_t phase, const Tap&) { ++starts_[phase + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  taps_.resize(layer.taps());
  for_each_tap([&](int64_t phase, const Tap& tap) { taps_[starts_[phase + 1]++] = tap; });
}

void Phases::store(const Channels& output, const Region& cells, std::byte* results, int64_t stride,
                   int64_t vector_stride, const float* bias) const {
  const auto [down, along] = periods_;
  const Triple room{cells.size[0], cells.size[1], cells.size[2] * along};
  Region region{{cells.first[0], cells.first[1], cells.first[2] * along}, room};
  region.size[2] = std::min(room[2], output.shape[2] - region.first[2]);
  for (int64_t phase = 0; phase < std::min(down, output.shape[1]); ++phase) {
    region.size[1] =
        std::min(room[1], ceil_divide(output.shape[1] - phase, down) - region.first[1]);
    if (region.size[1] <= 0) return;
    Channels rows = output;
    rows.data += phase * output.strides[1];
    rows.strides[1] *= down;
    rows.store(Pixels::dense(results + phase * volume(room) * stride, room, stride, vector_stride),
               region, bias);
  }
}

}  // namespace foothill::cpu::convolve
