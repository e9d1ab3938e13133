#include "backend/cpu/window/unfolding.h"

#include <algorithm>
#include <utility>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// The working memory of a piece, if the window allows.
constexpr int64_t piece_bytes = 128 * kibibyte;

/// Makes the channels of all images one axis, where both layouts allow it.
void join_planes(Array& images, Array& output) {
  const int64_t channels = images.shape[channel];
  for (const Array* array : {&images, &output}) {
    const int64_t step = array->strides[channel];
    if (channels > 1 && array->strides[batch] - step != (channels - 1) * step) return;
  }
  for (Array* array : {&images, &output}) {
    if (channels == 1) array->strides[channel] = array->strides[batch];
    array->shape[channel] *= std::exchange(array->shape[batch], 1);
    array->strides[batch] = 0;
  }
}

/// A piece groups only channels. Where images are many and tiny, it had better group those.
void group_tiny_images(Array& images, Array& output) {
  const int64_t count = images.shape[batch];
  if (count <= images.shape[channel] || output.bytes() / count >= 4 * long_run_bytes) return;
  for (Array* array : {&images, &output}) {
    std::swap(array->shape[batch], array->shape[channel]);
    std::swap(array->strides[batch], array->strides[channel]);
  }
}

}  // namespace

Inside::Inside(int64_t start, int64_t step, int64_t count, int64_t extent)
    : first(std::min(count, ceil_divide(std::max<int64_t>(-start, 0), step))),
      last(std::clamp(ceil_divide(std::max<int64_t>(extent - start, 0), step), first, count)),
      origin(start + first * step) {}

Array Inside::of(const Array& array, int axis) const {
  return array.slice(axis, size() > 0 ? first : 0, size());
}

void Inside::clear_outside(const Array& array, int axis) const {
  if (first > 0) fill_with_zeros(array.slice(axis, 0, first));
  const int64_t after = array.shape[axis] - last;
  if (after > 0) fill_with_zeros(array.slice(axis, last, after));
}

Array Unfolding::windows(const Array& source, const Shape& shape) const {
  const auto stride = [&](int axis, int64_t step, int image_axis) {
    return shape[axis] > 1 ? step * source.strides[image_axis] : 0;
  };
  return {
      source.data,
      source.type,
      shape,
      {source.strides[batch], source.strides[channel], stride(tap_y, vertical.dilation, image_y),
       stride(tap_x, horizontal.dilation, image_x), stride(position_y, vertical.stride, image_y),
       stride(position_x, horizontal.stride, image_x)}};
}

void Unfolding::pad(const Array& padded, const Piece& piece) const {
  const Array planes = padded.slice(channel, 0, piece.images.shape[channel]);
  const Inside rows(piece.top - vertical.padding, 1, planes.shape[image_y], images.shape[image_y]);
  rows.clear_outside(planes, image_y);
  if (rows.size() == 0) return;
  copy(rows.of(planes, image_y), piece.images.slice(image_y, rows.origin, rows.size())
                                     .slice(image_x, 0, planes.shape[image_x]));
}

Pieces::Pieces(const Unfolding& whole, int64_t row_bytes, int64_t extra_rows)
    : whole_(whole), extra_rows_(extra_rows) {
  const int64_t positions = whole.output.shape[position_y];
  const int64_t wanted = std::max<int64_t>({piece_bytes / row_bytes, 4 * extra_rows, 1});
  bands_ = ceil_divide(positions, std::min(wanted, byte_limit / row_bytes - extra_rows));
  band_ = ceil_divide(positions, bands_);
  const int64_t channels = whole.images.shape[channel];
  group_ = std::clamp<int64_t>(piece_bytes / (rows() * row_bytes), 1, channels);
  groups_ = ceil_divide(channels, group_);
}

Piece Pieces::operator[](int64_t index) const {
  const int64_t first_channel = index / bands_ % groups_ * group_;
  const int64_t channels = std::min(group_, whole_.images.shape[channel] - first_channel);
  const auto planes_of = [&](const Array& array) {
    return array.slice(batch, index / bands_ / groups_, 1).slice(channel, first_channel, channels);
  };
  const int64_t first_row = index % bands_ * band_;
  const int64_t rows = std::min(band_, whole_.output.shape[position_y] - first_row);
  return {planes_of(whole_.images), planes_of(whole_.output).slice(position_y, first_row, rows),
          first_row * whole_.vertical.stride};
}

void Pieces::share(FunctionRef<void(int64_t, int64_t)> body) const {
  const int64_t count = whole_.images.shape[batch] * groups_ * bands_;
  parallel_for(count, whole_.output.bytes() / count, body);
}

void run(const Window& step, const Plan& plan) {
  Unfolding unfolding{step.vertical, step.horizontal, Array::of(step.input, plan),
                      Array::of(step.output, plan)};
  unfolding.stores = stores_for(unfolding.images.bytes() + unfolding.output.bytes());

  const auto is_point = [](const WindowAxis& axis) { return axis.size == 1 && axis.padding == 0; };
  if (is_point(step.vertical) && is_point(step.horizontal)) {
    return copy(unfolding.output, unfolding.windows(unfolding.images, unfolding.output.shape),
                unfolding.stores);
  }

  join_planes(unfolding.images, unfolding.output);
  group_tiny_images(unfolding.images, unfolding.output);
  if (try_unfold_by_shifts(unfolding) || try_unfold_by_patches(unfolding) ||
      try_unfold_by_table(unfolding) || try_unfold_by_padding(unfolding)) {
    return;
  }
  unfold_by_rows(unfolding);
}

}  // namespace foothill::cpu
