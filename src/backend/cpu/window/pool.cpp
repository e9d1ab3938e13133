// Boxes of up to 16 planes are pooled side by side. DOUBLE and huge windows go one by one.

#include <limits>
#include <optional>
#include <vector>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/maxima.h"
#include "backend/cpu/threads.h"
#include "backend/cpu/window/boxes.h"
#include "core/numbers.h"

namespace foothill::cpu {
namespace {

constexpr int64_t usual_pooled_floats = 16384;
constexpr int64_t most_pooled_floats = 131072;

/// The arrays are (batch, channel, z, y, x).
struct Pooling {
  std::span<const AxisWindows> axes;
  Array input;
  Array output;
  std::optional<Array> places;
};

std::byte* element_of(const Array& array, const Dims& index) {
  std::byte* element = array.data;
  for (int axis = 0; axis < index.size(); ++axis) element += index[axis] * array.strides[axis];
  return element;
}

template <typename T>
void pool_window(const Pooling& job, const Dims& index) {
  const Array& input = job.input;
  const std::byte* plane = element_of(input, {index[0], index[1]});
  const Span layers = job.axes[0].at(index[2]);
  const Span rows = job.axes[1].at(index[3]);
  const Span columns = job.axes[2].at(index[4]);
  const int64_t dilation = job.axes[2].dilation();
  double best = -std::numeric_limits<double>::infinity();
  int64_t place = -1;
  for (int64_t j = 0; j < layers.count * rows.count; ++j) {
    const int64_t z = layers.first + j / rows.count * job.axes[0].dilation();
    const int64_t y = rows.first + j % rows.count * job.axes[1].dilation();
    const std::byte* row = plane + z * input.strides[2] + y * input.strides[3];
    for (int64_t k = 0, x = columns.first; k < columns.count; ++k, x += dilation) {
      const auto value = cast<double>(*reinterpret_cast<const T*>(row + x * input.strides[4]));
      if (value > best || std::isnan(value) || place < 0) {
        best = value;
        place = (z * input.shape[3] + y) * input.shape[4] + x;
      }
    }
  }
  place = std::max<int64_t>(place, 0);
  *reinterpret_cast<T*>(element_of(job.output, index)) = cast<T>(best);
  if (!job.places) return;
  std::byte* held = element_of(*job.places, index);
  if (job.places->type == ElementType::int32) {
    *reinterpret_cast<int32_t*>(held) = static_cast<int32_t>(place);
  } else {
    *reinterpret_cast<int64_t*>(held) = place;
  }
}

void pool_one_by_one(const Pooling& job) {
  auto* pool = pool_window<double>;
  if (job.input.type == ElementType::float32) pool = pool_window<float>;
  if (job.input.type == ElementType::float16) pool = pool_window<Float16>;
  if (job.input.type == ElementType::bfloat16) pool = pool_window<BFloat16>;
  const Shape& shape = job.output.shape;
  const int64_t count = job.output.count();
  parallel_for(count, 32 * (job.input.count() / count + 8), [&](int64_t first, int64_t last) {
    Dims index = shape;
    for (int64_t axis = 4, rest = first; axis >= 0; rest /= shape[axis--])
      index[axis] = rest % shape[axis];
    for (int64_t left = last - first; left > 0; --left) {
      pool(job, index);
      for (int axis = 4; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
    }
  });
}

/// The most elements that some neighbouring windows cover.
double reach_of_windows(const AxisWindows& axis, int64_t windows) {
  const auto extent = static_cast<double>(axis.extent);
  const auto count = static_cast<double>(windows);
  if (!axis.slide) return std::min(count * extent / axis.count + 2, extent);
  const Slide& slide = *axis.slide;
  return std::min((count - 1) * slide.stride + (slide.taps - 1.0) * slide.dilation + 1, extent);
}

/// Some neighbouring windows, counted from the first element that they cover.
struct WindowRun {
  void list(const AxisWindows& axis, Span wanted) {
    if (wanted.first == first_position) return;
    first_position = wanted.first;
    windows.resize(wanted.count);
    int64_t first = axis.extent - 1;
    int64_t last = 0;
    for (int64_t k = 0; k < wanted.count; ++k) {
      const Span window = windows[k] = axis.at(wanted.first + k);
      if (window.count == 0) continue;
      first = std::min(first, window.first);
      last = std::max(last, window.first + (window.count - 1) * axis.dilation());
    }
    covered = {first, std::max(last, first) - first + 1};
    for (Span& window : windows) window.first = window.count > 0 ? window.first - first : 0;
  }

  int64_t first_position = -1;
  std::vector<Span> windows;
  Span covered{};
};

/// A box of one batch, as (plane, z, y, x).
Array planes_in(const Array& array, const Box& box) {
  Array planes = cropped(array, box);
  planes.shape.take(0);
  planes.strides.take(0);
  return planes;
}

void pool_side_by_side(const Pooling& job, const Box& box, std::array<WindowRun, 3>& runs) {
  Box needed = box;
  for (int k = 0; k < 3; ++k) {
    runs[k].list(job.axes[k], box[2 + k]);
    needed[2 + k] = runs[k].covered;
  }
  const int lanes = lanes_for(box[1].count);
  const Array input = planes_in(job.input, needed);
  const Array output = planes_in(job.output, box);
  const auto room_for = [&](const Array& planes) {
    return planes.count() / planes.shape[0] * lanes * 4;
  };
  const Scratch pixels(room_for(input));
  const Scratch maxima(room_for(output));
  const Scratch places(room_for(output));
  interleave(pixels.data(), input, lanes);

  simd::PooledBox pooled{{}, pixels.as<float>(), 0, maxima.as<float>(), places.as<int32_t>()};
  for (int64_t k = 2, stride = lanes, place_stride = 1; k >= 0; --k) {
    pooled.axes[k] = {runs[k].windows, std::min(job.axes[k].dilation(), job.axes[k].extent), stride,
                      place_stride};
    pooled.first_place += runs[k].covered.first * place_stride;
    stride *= runs[k].covered.count;
    place_stride *= job.axes[k].extent;
  }
  simd::find_maxima(pooled, lanes);
  copy(output, interleaved(maxima.data(), ElementType::float32, output.shape, lanes));
  if (!job.places) return;
  copy(planes_in(*job.places, box),
       interleaved(places.data(), ElementType::int32, output.shape, lanes));
}

/// Makes the channels of all images one axis, where the layouts allow it.
Pooling pooling_of(std::span<const AxisWindows> axes, const Plan& plan, const View& input,
                   const View& output, const View* places) {
  const bool is_flat =
      input.merged(0, 2) && output.merged(0, 2) && (places == nullptr || places->merged(0, 2));
  const auto array = [&](const View& view) {
    return Array::of(is_flat ? view.merged(0, 2)->with_unit_axis(0) : view, plan);
  };
  return {axes, array(input), array(output),
          places != nullptr ? std::optional(array(*places)) : std::nullopt};
}

void pool_boxes(const Pooling& job) {
  Boxes boxes{job.output.shape};
  boxes.piece[0] = 1;
  boxes.piece[1] = std::min(boxes.piece[1], most_lanes);
  const auto box_floats = [&] {
    double floats = lanes_for(boxes.piece[1]);
    for (int k = 0; k < 3; ++k) {
      const int64_t windows = boxes.piece[2 + k];
      floats *= std::max(reach_of_windows(job.axes[k], windows), static_cast<double>(windows));
    }
    return floats;
  };
  // Boxes of very few windows would mostly copy what their neighbours have copied.
  for (const int64_t least : {8, 2, 1}) {
    const int64_t most = least > 1 ? usual_pooled_floats * (8 / least) : most_pooled_floats;
    for (int axis = 2; axis < 5; ++axis)
      boxes.shrink(axis, axis < 4 ? least / 2 : 4 * least - 3, [&] { return box_floats() > most; });
  }
  const int64_t plane = element_count(IntArray(job.input.shape).last(3));
  if (!is_held_as_float(job.input.type) || box_floats() > most_pooled_floats ||
      plane > std::numeric_limits<int32_t>::max())
    return pool_one_by_one(job);

  parallel_for(boxes.count(), 12 * static_cast<int64_t>(box_floats()),
               [&](int64_t first, int64_t last) {
                 std::array<WindowRun, 3> runs;
                 for (int64_t number = first; number < last; ++number)
                   pool_side_by_side(job, boxes.at(number), runs);
               });
}

}  // namespace

void run(const Pool& step, const Plan& plan) {
  pool_boxes(pooling_of(step.axes, plan, step.input, step.output, &step.places));
}

bool suits_kernel(const ReduceWindows& step) {
  // A larger window is better taken an axis at a time.
  constexpr double most_taps = 25;
  return step.reduction == Reduction::maximum && step.divisors.empty() && step.slides.size() == 2 &&
         step.input.rank() <= 4 && is_held_as_float(step.input.type) &&
         step.output.type == step.input.type &&
         step.input.count() >= 4 * step.slides[0].extent * step.slides[1].extent &&
         static_cast<double>(step.slides[0].taps) * step.slides[1].taps <= most_taps;
}

void run(const ReduceWindows& step, const Plan& plan) {
  const auto five_axes = [](const View& view) {
    return (view.rank() == 3 ? view.with_unit_axis(0) : view).with_unit_axis(2);
  };
  const auto windows = [](const Slide& slide) {
    return AxisWindows{slide.extent, slide.positions, slide};
  };
  const std::array axes{AxisWindows{1, 1}, windows(step.slides[0]), windows(step.slides[1])};
  pool_boxes(pooling_of(axes, plan, five_axes(step.input), five_axes(step.output), nullptr));
}

}  // namespace foothill::cpu
