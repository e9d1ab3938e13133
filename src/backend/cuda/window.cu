// The output is the larger side, so a thread writes one pack of it, and reads through the cache.

#include "backend/cuda/kernel.h"

namespace foothill::cuda {
namespace {

/// One axis of the image, and the window's way along it.
struct Slide {
  WindowAxis window;
  Divisor taps;
  Divisor positions;
  int64_t extent;
  int64_t stride;

  FOOTHILL_PORTABLE int64_t index(int64_t tap, int64_t position) const {
    return tap * window.dilation + position * window.stride - window.padding;
  }
  FOOTHILL_PORTABLE bool has(int64_t index) const {
    return static_cast<uint64_t>(index) < static_cast<uint64_t>(extent);
  }
};

template <typename Word>
struct UnfoldPack {
  static constexpr int lanes = lanes_of<Word>;

  Indexer planes;
  Slide vertical;
  Slide horizontal;
  int64_t total;
  std::byte* input;
  std::byte* output;

  /// Where one element of the output comes from.
  struct Source {
    /// Null in the padding above and below the image.
    std::byte* row;
    int64_t x;
    int64_t left_in_row;
  };

  FOOTHILL_PORTABLE Source source_of(int64_t element) const {
    const auto [output_row, position_x] = horizontal.positions.divide(element);
    const auto [tap, position_y] = vertical.positions.divide(output_row);
    const auto [tap_row, tap_x] = horizontal.taps.divide(tap);
    const auto [plane, tap_y] = vertical.taps.divide(tap_row);
    const int64_t y = vertical.index(tap_y, position_y);
    return {vertical.has(y) ? input + planes.at(plane)[0] + y * vertical.stride : nullptr,
            horizontal.index(tap_x, position_x), horizontal.positions.value() - position_x};
  }

  FOOTHILL_PORTABLE void operator()(int64_t pack) const {
    const int64_t first = pack * lanes;
    const int count = total - first < lanes ? total - first : lanes;
    Pack<Word, lanes> words{};
    Source source{};
    FOOTHILL_UNROLL
    for (int k = 0; k < lanes; ++k) {
      if (k >= count) continue;
      if (source.left_in_row == 0) source = source_of(first + k);
      if (source.row != nullptr && horizontal.has(source.x))
        words.lane[k] = element_at<Word>(source.row + source.x * horizontal.stride);
      source.x += horizontal.window.stride;
      --source.left_in_row;
    }
    store(words, output + first * sizeof(Word), sizeof(Word), count);
  }
};

}  // namespace

bool run(Stream& stream, const Window& step, const Plan& plan) {
  const Array input = Array::of(step.input, plan);
  const Shape& shape = step.output.shape;
  const auto slide = [&](const WindowAxis& window, int axis) {
    return Slide{window, Divisor(shape[axis]), Divisor(shape[axis + 2]), input.shape[axis],
                 input.strides[axis]};
  };
  const Indexer planes({Loop{shape[0], {input.strides[0]}}, Loop{shape[1], {input.strides[1]}}});
  produce_dense(stream, Array::of(step.output, plan), input.type, [&](const Array& output) {
    for_word(input.type, [&](auto word) {
      using Body = UnfoldPack<decltype(word)>;
      launch_threads(stream, ceil_divide(output.count(), Body::lanes),
                     Body{planes, slide(step.vertical, 2), slide(step.horizontal, 3),
                          output.count(), input.data, output.data});
    });
  });
  return true;
}

}  // namespace foothill::cuda
