#include "ops/image/interpolation.h"
#include "ops/image/planners.h"
#include "ops/image/slide.h"
#include "ops/lookups.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

struct Method {
  Filter filter;
  /// One for each axis that is resized.
  std::vector<double> scales;
  bool align_corners = false;

  int axes() const { return static_cast<int>(scales.size()); }
};

struct Resizing {
  /// `input` has its channels first.
  Resizing(std::string_view name, const Shape& input, IntArray output_size, const Method& method)
      : shape(input) {
    const Dims size = per_axis("outputSize", output_size, method.axes(), 1);
    for (int k = 0; k < method.axes(); ++k) {
      require(input[2 + k] > 0, "`{}` is {}; expected images that are not empty", name, input);
      axes.push_back(
          {method.filter, method.align_corners, input[2 + k], size[k], method.scales[k]});
      shape[2 + k] = size[k];
    }
  }

  std::vector<Links> links() const {
    std::vector<Links> all;
    all.reserve(axes.size());
    for (const Interpolation& axis : axes) all.push_back(axis.links());
    return all;
  }

  Shape shape;
  std::vector<Interpolation> axes;
};

void pick_along(Plan& plan, const View& input, int axis, const Interpolation& how,
                const View& out) {
  if (how.only_repeats()) {
    const View copies = out.split(axis, Shape{how.extent, how.count / how.extent});
    return plan.copy(input.with_unit_axis(axis + 1).broadcast(copies.shape), copies);
  }
  plan.add(Gather{slices_along(input, axis, listed(plan, how.nearest_sources())), out});
}

/// Whole rows move quickest, so inner axes are changed while there are fewest of them.
void pick_nearest(Plan& plan, View images, const Resizing& resizing, const View& out) {
  std::vector<int> order;
  for (int axis = out.rank() - 1; axis >= 2; --axis)
    order.insert(out.shape[axis] < images.shape[axis] ? order.begin() : order.end(), axis);
  for (const int axis : order) {
    Shape shape = images.shape;
    shape[axis] = out.shape[axis];
    const View next = axis == order.back() ? out : plan.temporary(out.type, shape);
    pick_along(plan, images, axis, resizing.axes[axis - 2], next);
    images = next;
  }
}

void resize(Plan& plan, const Tensor& self, IntArray output_size, const Method& method,
            const Tensor& out) {
  require_rank(self, 2 + method.axes(), 2 + method.axes());
  const View images = channels_first(self);
  const Resizing resizing(self.name, images.shape, output_size, method);
  const Tensor results{channels_first(out, resizing.shape), out.name};
  require_castable(self.type, out);
  if (out.empty()) return;
  if (method.filter > Filter::nearest_exact)
    return resample(plan, images, resizing.links(), results);
  const View staged = staging(plan, self.type, results);
  pick_nearest(plan, images, resizing, staged);
  plan.copy(staged, results);
}

void resize_back(Plan& plan, const Tensor& gradient, IntArray output_size, IntArray input_size,
                 const Method& method, const Tensor& out) {
  require(std::ssize(input_size) == 2 + method.axes(), "`inputSize` has {} values; expected {}",
          input_size.size(), 2 + method.axes());
  require_shape(out, {input_size.begin(), input_size.end()});
  require_castable(gradient.type, out);
  const View images = channels_first(out);
  const Resizing resizing(out.name, images.shape, output_size, method);
  const View spread = channels_first(gradient, resizing.shape);
  if (!out.empty()) resample_back(plan, spread, resizing.links(), images);
}

}  // namespace

void upsample_nearest1d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest, {0}}, out);
}

void upsample_nearest1d_v2(Plan& plan, const Tensor& self, IntArray output_size, float scales,
                           const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest, {scales}}, out);
}

void upsample_nearest1d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                 IntArray input_size, double scales, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size, {Filter::nearest, {scales}}, out);
}

void upsample_nearest2d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest, {0, 0}}, out);
}

void upsample_nearest2d_v2(Plan& plan, const Tensor& self, IntArray output_size, float scales_h,
                           float scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest, {scales_h, scales_w}}, out);
}

void upsample_nearest2d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                 IntArray input_size, double scales_h, double scales_w,
                                 const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size, {Filter::nearest, {scales_h, scales_w}},
              out);
}

void upsample_nearest3d(Plan& plan, const Tensor& self, IntArray output_size, double scales_d,
                        double scales_h, double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest, {scales_d, scales_h, scales_w}}, out);
}

void upsample_nearest3d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                 IntArray input_size, double scales_d, double scales_h,
                                 double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::nearest, {scales_d, scales_h, scales_w}}, out);
}

void upsample_nearest_exact1d(Plan& plan, const Tensor& self, IntArray output_size, double scales,
                              const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest_exact, {scales}}, out);
}

void upsample_nearest_exact1d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                       IntArray input_size, double scales, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size, {Filter::nearest_exact, {scales}}, out);
}

void upsample_nearest_exact2d(Plan& plan, const Tensor& self, IntArray output_size, double scales_h,
                              double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest_exact, {scales_h, scales_w}}, out);
}

void upsample_nearest_exact2d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                       IntArray input_size, double scales_h, double scales_w,
                                       const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::nearest_exact, {scales_h, scales_w}}, out);
}

void upsample_nearest_exact3d(Plan& plan, const Tensor& self, IntArray output_size, double scales_d,
                              double scales_h, double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::nearest_exact, {scales_d, scales_h, scales_w}}, out);
}

void upsample_nearest_exact3d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                       IntArray input_size, double scales_d, double scales_h,
                                       double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::nearest_exact, {scales_d, scales_h, scales_w}}, out);
}

void upsample_linear1d(Plan& plan, const Tensor& self, IntArray output_size, bool align_corners,
                       double scales, const Tensor& out) {
  resize(plan, self, output_size, {Filter::linear, {scales}, align_corners}, out);
}

void upsample_linear1d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                IntArray input_size, bool align_corners, double scales,
                                const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size, {Filter::linear, {scales}, align_corners},
              out);
}

void upsample_bilinear2d(Plan& plan, const Tensor& self, IntArray output_size, bool align_corners,
                         double scales_h, double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::linear, {scales_h, scales_w}, align_corners}, out);
}

void upsample_bilinear2d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                  IntArray input_size, bool align_corners, double scales_h,
                                  double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::linear, {scales_h, scales_w}, align_corners}, out);
}

void upsample_trilinear3d(Plan& plan, const Tensor& self, IntArray output_size, bool align_corners,
                          double scales_d, double scales_h, double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::linear, {scales_d, scales_h, scales_w}, align_corners},
         out);
}

void upsample_trilinear3d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                   IntArray input_size, bool align_corners, double scales_d,
                                   double scales_h, double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::linear, {scales_d, scales_h, scales_w}, align_corners}, out);
}

void upsample_bicubic2d(Plan& plan, const Tensor& self, IntArray output_size, bool align_corners,
                        double scales_h, double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::cubic, {scales_h, scales_w}, align_corners}, out);
}

void upsample_bicubic2d_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                 IntArray input_size, bool align_corners, double scales_h,
                                 double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::cubic, {scales_h, scales_w}, align_corners}, out);
}

void upsample_bilinear2d_aa(Plan& plan, const Tensor& self, IntArray output_size,
                            bool align_corners, double scales_h, double scales_w,
                            const Tensor& out) {
  resize(plan, self, output_size, {Filter::smooth_linear, {scales_h, scales_w}, align_corners},
         out);
}

void upsample_bilinear2d_aa_backward(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                     IntArray input_size, bool align_corners, double scales_h,
                                     double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::smooth_linear, {scales_h, scales_w}, align_corners}, out);
}

void upsample_bicubic2d_aa(Plan& plan, const Tensor& self, IntArray output_size, bool align_corners,
                           double scales_h, double scales_w, const Tensor& out) {
  resize(plan, self, output_size, {Filter::smooth_cubic, {scales_h, scales_w}, align_corners}, out);
}

void upsample_bicubic2d_aa_grad(Plan& plan, const Tensor& grad_out, IntArray output_size,
                                IntArray input_size, bool align_corners, double scales_h,
                                double scales_w, const Tensor& out) {
  resize_back(plan, grad_out, output_size, input_size,
              {Filter::smooth_cubic, {scales_h, scales_w}, align_corners}, out);
}

}  // namespace foothill::ops
