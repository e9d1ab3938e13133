#include "ops/image/convolution.h"

#include <algorithm>

#include "core/arithmetic.h"
#include "ops/image/planners.h"
#include "ops/linalg/products.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// The padding before and after each axis. The list may give each side its own.
std::pair<Dims, Dims> sides_of(IntArray padding, int axes) {
  const bool has_sides = std::ssize(padding) == int64_t{2} * axes;
  const Dims given = per_axis("padding", padding, has_sides ? 2 * axes : axes, 0);
  std::pair<Dims, Dims> sides;
  for (int k = 0; k < axes; ++k) {
    sides.first.push_back(given[has_sides ? 2 * k : k]);
    sides.second.push_back(given[has_sides ? 2 * k + 1 : k]);
  }
  return sides;
}

/// The extent of a transposed convolution's result, for a slide that has all else.
int64_t spread_extent(const Slide& slide, int64_t after, int64_t extra) {
  require(extra < std::max(slide.stride, slide.dilation),
          "`outputPadding` is {}; expected less than the stride or the dilation", extra);
  const int64_t reach = checked_add(checked_multiply(slide.positions - 1, slide.stride),
                                    checked_multiply(slide.taps - 1, slide.dilation));
  const int64_t extent = checked_add(reach, 1 + extra) - slide.before - after;
  require(extent > 0, "`padding` is {} and {}, which leaves nothing of the result", slide.before,
          after);
  return extent;
}

}  // namespace

void convolve(Plan& plan, const Convolution& convolution) {
  const View& out = convolution.output;
  Convolution staged = convolution;
  if (!out.merged(first_image_axis, out.rank()))
    staged.output = plan.temporary(out.type, out.shape);
  (suits_direct(convolution) ? convolve_directly : convolve_unfolded)(plan, staged);
  plan.copy(staged.output, out);
}

void convolution(Plan& plan, const Tensor& input, const Tensor& weight,
                 const std::optional<Tensor>& bias, IntArray stride, IntArray padding,
                 IntArray dilation, bool transposed, IntArray output_padding, int64_t groups,
                 const Tensor& out, int8_t cube_math_type) {
  require_math_type(cube_math_type);
  require_rank(input, 3, 5);
  require_rank(weight, input.rank(), input.rank());
  require_castable(input.type, out);
  require_at_least("groups", groups, 1);
  const Tensor images = channels_first(input);
  const View filters = channels_first(weight);
  const int64_t channels = images.shape[1];
  require(filters.shape[0] % groups == 0 && channels % groups == 0 &&
              (transposed ? filters.shape[0] == channels : filters.shape[1] == channels / groups),
          "`weight` is {}, which does not suit {} input channels in {} groups", weight.shape,
          channels, groups);
  Shape shape{images.shape[0],
              transposed ? checked_multiply(filters.shape[1], groups) : filters.shape[0]};
  if (bias) require_shape(*bias, {shape[1]});

  const int axes = input.rank() - 2;
  const Dims strides = per_axis("stride", stride, axes, 1);
  const Dims dilations = per_axis("dilation", dilation, axes, 1);
  const auto [before, after] = sides_of(padding, axes);
  const Dims extra = per_axis("outputPadding", transposed ? output_padding : IntArray(), axes, 0,
                              Dims::filled(axes, 0));
  std::vector<Slide> slides;
  for (int k = 0; k < axes; ++k) {
    const int64_t extent = images.shape[2 + k];
    Slide slide{filters.shape[2 + k], dilations[k], extent, strides[k], before[k], extent};
    require(slide.taps > 0, "`weight` is {}; expected a window that is not empty", weight.shape);
    if (transposed) {
      slide.extent = spread_extent(slide, after[k], extra[k]);
    } else {
      count_positions(slide, after[k], false, images, 2 + k);
    }
    shape.push_back(transposed ? slide.extent : slide.positions);
    slides.push_back(slide);
  }
  const View results = channels_first(out, shape);
  if (input.empty() || out.empty()) {
    if (!bias) return plan.fill(Scalar::of(0), results);
    const View by_channel = results.moved(1, results.rank() - 1);
    return plan.copy(bias->broadcast(by_channel.shape), by_channel);
  }

  const auto grouped = [&](const View& view, int axis) {
    return view.split(axis, Shape{groups, view.shape[axis] / groups});
  };
  (transposed ? convolve_transposed : convolve)(
      plan, {working_type(common_type({input, weight})), grouped(images, 1),
             grouped(filters, 0).moved(1, transposed ? 2 : 1),
             bias ? std::optional(grouped(*bias, 0)) : std::nullopt, slides, grouped(results, 1)});
}

}  // namespace foothill::ops
