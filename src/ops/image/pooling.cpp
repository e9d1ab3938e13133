// Windows are reduced along the height, and those results along the width.

#include <algorithm>
#include <limits>

#include "ops/formulas.h"
#include "ops/image/planners.h"
#include "ops/image/slide.h"
#include "ops/linalg/products.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// Each list is for the height and the width.
struct Windows {
  Dims size;
  Dims dilation;
  Dims stride;
  Dims before;
  Dims after;
  bool partial;
};

class Pooling {
 public:
  Pooling(const Tensor& self, const Windows& windows, const Tensor& out)
      : images_(channels_first(self)), height_axis_(self.rank() - 2) {
    require(self.rank() == 3 || self.rank() == 4, "`self` is {}; expected (C,H,W) or (N,C,H,W)",
            self.shape);
    require_castable(self.type, out);
    Shape shape = images_.shape;
    for (const int k : {0, 1}) {
      const int axis = height_axis_ + k;
      require(shape[axis] > 0, "`self` is {}; expected images that are not empty", self.shape);
      require(std::max(windows.before[k], windows.after[k]) <= windows.size[k] / 2,
              "the padding is {} and {}; expected at most half of the window, which is {}",
              windows.before, windows.after, windows.size);
      slides_[k] = {windows.size[k],   windows.dilation[k], 0,
                    windows.stride[k], windows.before[k],   shape[axis]};
      count_positions(slides_[k], windows.after[k], windows.partial, images_, axis);
      shape[axis] = slides_[k].positions;
    }
    results_ = channels_first(out, shape);
  }

  const View& results() const { return results_; }
  const Slide& slide(int k) const { return slides_[k]; }

  /// `out` has the shape of the results.
  void reduce_into(Plan& plan, Reduction reduction, const View& out) const {
    Shape shape = out.shape;
    shape.back() = images_.shape.back();
    const View rows = plan.temporary(working_type(images_.type), shape);
    reduce_along(plan, reduction, images_, 0, rows);
    reduce_along(plan, reduction, rows, 1, out);
  }

 private:
  void reduce_along(Plan& plan, Reduction reduction, const View& input, int k,
                    const View& out) const {
    const int axis = height_axis_ + k;
    // Only a dilated window can miss the image.
    if (slides_[k].dilation > 1)
      plan.fill(Scalar::of(-std::numeric_limits<float>::infinity()), out);
    const Slide turned = slides_[k].exchanged();
    for (const Patch& patch : patches_of(turned)) {
      reduce(plan, reduction, Formula::of(under(input, axis, turned, patch)),
             out.slice(axis, patch.taps.first, patch.taps.count).with_unit_axis(axis + 1));
    }
  }

  Tensor images_;
  int height_axis_;
  std::array<Slide, 2> slides_{};
  View results_;
};

/// How many taps of each position are in the image, or within `margin` of it.
View count_taps(Plan& plan, const Slide& slide, int64_t margin) {
  std::vector<int64_t> counts(slide.positions);
  for (int64_t position = 0; position < slide.positions; ++position) {
    const int64_t start = slide.place(0, position);
    counts[position] =
        std::min(start + slide.taps, slide.extent + margin) - std::max(start, -margin);
  }
  const View view = plan.temporary(ElementType::int64, {slide.positions});
  plan.add(Literal{std::move(counts), view});
  return view;
}

}  // namespace

void avg_pool2d(Plan& plan, const Tensor& self, IntArray kernel_size, IntArray stride,
                IntArray padding, bool ceil_mode, bool count_include_pad, int64_t divisor_override,
                int8_t cube_math_type, const Tensor& out) {
  require_math_type(cube_math_type);
  const Dims size = per_axis("kernelSize", kernel_size, 2, 1);
  const Dims pads = per_axis("padding", padding, 2, 0);
  const Pooling pooling(
      self, {size, {1, 1}, per_axis("stride", stride, 2, 1, size), pads, pads, ceil_mode}, out);
  if (out.empty()) return;

  const ElementType type = working_type(self.type);
  const View sums = plan.temporary(type, pooling.results().shape);
  pooling.reduce_into(plan, Reduction::sum, sums);
  if (divisor_override != 0)
    return map<function::Divide>(plan, type, {sums, Scalar::of(divisor_override)},
                                 pooling.results());
  const View rows = count_taps(plan, pooling.slide(0), count_include_pad ? pads[0] : 0);
  const View columns = count_taps(plan, pooling.slide(1), count_include_pad ? pads[1] : 0);
  const View counts = mapped<function::Multiply>(plan, type, {rows.with_unit_axis(1), columns});
  map<function::Divide>(plan, type, {sums, counts}, pooling.results());
}

void max_pool(Plan& plan, const Tensor& self, IntArray kernel_shape, IntArray strides,
              int64_t auto_pad, IntArray pads, IntArray dilations, int64_t ceil_mode,
              const Tensor& out) {
  require(auto_pad == 0, "`autoPad` is {}; expected 0, as automatic padding is not supported",
          auto_pad);
  const Dims size = per_axis("kernelShape", kernel_shape, 2, 1);
  const bool has_sides = pads.size() == 4;
  const Pooling pooling(
      self,
      {size, per_axis("dilations", dilations, 2, 1, {1, 1}),
       per_axis("strides", strides, 2, 1, size),
       per_axis("pads", has_sides ? pads.first(2) : pads, 2, 0, {0, 0}),
       per_axis("pads", has_sides ? pads.last(2) : pads, 2, 0, {0, 0}), ceil_mode != 0},
      out);
  if (!out.empty()) pooling.reduce_into(plan, Reduction::maximum, pooling.results());
}

}  // namespace foothill::ops
