#include "ops/image/pooled.h"

#include <algorithm>
#include <limits>

#include "core/arithmetic.h"
#include "ops/image/links.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {

Windows Windows::of(int axes, IntArray kernel_size, IntArray stride, IntArray padding,
                    IntArray dilation, bool ceil_mode) {
  const Dims size = per_axis("kernelSize", kernel_size, axes, 1);
  const Dims pads = per_axis("padding", padding, axes, 0);
  return {size,
          per_axis("dilation", dilation, axes, 1, Dims::filled(axes, 1)),
          per_axis("stride", stride, axes, 1, size),
          pads,
          pads,
          ceil_mode};
}

Pooled::Pooled(const Tensor& self, const Dims& output_size)
    : images(channels_first(self)), axes(output_size.size()), shape(images.shape) {
  const std::string_view own = axes == 2 ? "H,W" : "D,H,W";
  require(first_axis() == 1 || first_axis() == 2, "`{}` is {}; expected (C,{}) or (N,C,{})",
          self.name, self.shape, own, own);
  for (int k = 0; k < axes; ++k) {
    require(shape[first_axis() + k] > 0, "`{}` is {}; expected images that are not empty",
            self.name, self.shape);
    shape[first_axis() + k] = output_size[k];
  }
}

Pooled::Pooled(const Tensor& self, const Windows& windows) : Pooled(self, windows.size) {
  for (int k = 0; k < axes; ++k) {
    const int axis = first_axis() + k;
    require(std::max(windows.before[k], windows.after[k]) <= windows.size[k] / 2,
            "the padding is {} and {}; expected at most half of the window, which is {}",
            windows.before, windows.after, windows.size);
    slides.push_back({windows.size[k], windows.dilation[k], 0, windows.stride[k], windows.before[k],
                      images.shape[axis]});
    count_positions(slides[k], windows.after[k], windows.partial, images, axis);
    shape[axis] = slides[k].positions;
  }
}

Pool::Axis Pooled::spans(int k) const {
  const int64_t extent = images.shape[first_axis() + k];
  const int64_t count = shape[first_axis() + k];
  require_listable(static_cast<double>(count));
  Pool::Axis axis{{}, slides.empty() ? 1 : slides[k].dilation};
  for (int64_t position = 0; position < count; ++position) {
    if (slides.empty()) {
      const int64_t end = ceil_divide(checked_multiply(position + 1, extent), count);
      const int64_t first = position * extent / count;
      axis.windows.push_back({first, end - first});
      continue;
    }
    const auto taps_before = [&](int64_t place) {
      const int64_t distance = std::max<int64_t>(place - slides[k].place(0, position), 0);
      return std::min(ceil_divide(distance, axis.dilation), slides[k].taps);
    };
    axis.windows.push_back(
        {slides[k].place(taps_before(0), position), taps_before(extent) - taps_before(0)});
  }
  return axis;
}

Dims pooled_size(const Tensor& gradient, int axes) {
  require_rank(gradient, axes + 1, axes + 2);
  const Shape shape = channels_first(gradient).shape;
  return {shape.end() - axes, shape.end()};
}

void reduce_windows(Plan& plan, const Pooled& pooled, Reduction reduction, const View& out) {
  if (out.empty()) return;
  View input = pooled.images;
  for (int axis = pooled.first_axis(); const Slide& slide : pooled.slides) {
    Shape shape = input.shape;
    shape[axis] = slide.positions;
    const View next =
        axis == out.rank() - 1 ? out : plan.temporary(working_type(input.type), shape);
    // Only a dilated window can miss the image.
    if (slide.dilation > 1) plan.fill(Scalar::of(-std::numeric_limits<float>::infinity()), next);
    const Slide turned = slide.exchanged();
    for (const Patch& patch : patches_of(turned)) {
      reduce(plan, reduction, Formula::of(under(input, axis, turned, patch)),
             next.slice(axis, patch.taps.first, patch.taps.count).with_unit_axis(axis + 1));
    }
    input = next;
    ++axis;
  }
}

}  // namespace foothill::ops
