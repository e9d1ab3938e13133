#include "backend/cpu/convolve/layer.h"

#include <algorithm>

#include "backend/array.h"
#include "backend/cpu/simd/lanewise.h"
#include "backend/cpu/simd/pixels.h"

namespace foothill::cpu::convolve {
namespace {

simd::PixelMove move_between(const Channels& stored, const Pixels& floats, const Region& region) {
  simd::PixelMove move{stored.at(region.first), stored.stride, floats.data,
                       floats.vector_stride,    stored.count,  {}};
  move.axes.fill({1, 0, 0});
  auto* filled = move.axes.end();
  for (int k = 2; k >= 0; --k) {
    if (region.size[k] == 1) continue;
    if (filled != move.axes.end() && stored.strides[k] == filled->extent * filled->stored_stride &&
        floats.strides[k] == filled->extent * filled->float_stride) {
      filled->extent *= region.size[k];
    } else {
      *--filled = {region.size[k], stored.strides[k], floats.strides[k]};
    }
  }
  auto* run =
      std::ranges::find(move.axes, size_of(stored.type), &simd::PixelMove::Axis::stored_stride);
  if (run != move.axes.end()) std::swap(*run, move.axes.back());
  return move;
}

/// `axes` are those of the group, the channel and the first of the triple.
Channels channels_of(const View& view, const Plan& plan, std::array<int, 3> axes,
                     Rounding rounding) {
  const Array array = Array::of(view, plan);
  const auto [group, channel, outer] = axes;
  const bool has_rows = view.rank() > Convolution::first_image_axis + 1;
  const int rows = Convolution::first_image_axis;
  return {array.data,
          array.type,
          rounding,
          array.shape[channel],
          array.strides[channel],
          array.strides[group],
          {array.shape[outer], has_rows ? array.shape[rows] : 1, array.shape.back()},
          {array.strides[outer], has_rows ? array.strides[rows] : 0, array.strides.back()}};
}

bool has_dense_rows(const Channels& images) {
  return images.strides[1] == images.shape[2] * images.strides[2];
}

/// A window of one tap needs no rows that it skips, nor to know where a row ends.
void simplify_pointwise(Layer& layer) {
  auto& [down, along] = layer.slides;
  if (down.taps == 1 && down.stays_inside() && down.before == 0 && !layer.transposed) {
    layer.input.strides[1] *= down.positions > 1 ? down.stride : 0;
    layer.input.shape[1] = down.positions;
    down = {1, 1, down.positions, 1, 0, down.positions};
  }
  if (!down.is_identity() || !along.is_identity() || !has_dense_rows(layer.input) ||
      !has_dense_rows(layer.output)) {
    return;
  }
  along.extent = along.positions *= down.positions;
  down.extent = down.positions = 1;
  for (Channels* images : {&layer.input, &layer.output})
    images->shape = {images->shape[0], 1, along.extent};
}

}  // namespace

Channels Channels::part(int64_t group, Span channels) const {
  Channels some = *this;
  some.data += group * group_stride + channels.first * stride;
  some.count = channels.count;
  return some;
}

Channels Channels::exchanged() const {
  Channels other = *this;
  std::swap(other.count, other.shape[0]);
  std::swap(other.stride, other.strides[0]);
  return other;
}

Channels Channels::across(int64_t groups) const {
  Channels all = *this;
  all.count = groups;
  all.stride = group_stride;
  return all;
}

void Channels::load(const Pixels& target, const Region& region) const {
  simd::pixel_kernels(type).load(move_between(*this, target, region), rounding);
}

void Channels::store(const Pixels& source, const Region& region, const float* bias) const {
  simd::pixel_kernels(type).store(move_between(*this, source, region), bias);
}

Layer Layer::of(const Convolution& step, const Plan& plan) {
  Layer layer{
      step.input.shape[1],
      channels_of(step.input, plan, {1, 2, 0}, step.rounding),
      channels_of(step.filters, plan, {0, 1, 2}, step.rounding),
      std::nullopt,
      channels_of(step.output, plan, {1, 2, 0}, step.rounding),
      {step.slides.size() > 1 ? step.slides[0] : Slide{1, 1, 1, 1, 0, 1}, step.slides.back()},
      step.transposed,
      simd::lanewise_kernels().lanes};
  if (step.bias) {
    const Array bias = Array::of(*step.bias, plan);
    layer.bias = {bias.data,       bias.type,       Rounding::none, bias.shape[1],
                  bias.strides[1], bias.strides[0], {1, 1, 1},      {}};
  }
  for (Slide& slide : layer.slides) {
    if (slide.taps == 1) slide.dilation = 1;
  }
  simplify_pointwise(layer);
  return layer;
}

Layer Layer::across_groups() const {
  Layer one = *this;
  one.groups = 1;
  for (Channels* each : {&one.input, &one.filters, &one.output}) *each = each->across(groups);
  if (bias) one.bias = bias->across(groups);
  return one;
}

const float* Layer::load_bias(float* room, int64_t group, Span outputs) const {
  if (!bias) return nullptr;
  bias->part(group, outputs)
      .load({reinterpret_cast<std::byte*>(room), {}, lanes * float_bytes}, {{}, {1, 1, 1}});
  return room;
}

}  // namespace foothill::cpu::convolve
