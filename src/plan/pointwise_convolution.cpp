#include "plan/pointwise_convolution.h"

#include <algorithm>

namespace foothill {
namespace {

/// With fewer positions, the filters would be packed too often.
constexpr int64_t least_positions = 256;

bool has_tall_matrices(const View& images) {
  const std::optional<View> matrices = pixel_matrices(images);
  return matrices && (matrices->strides[2] == 1 || matrices->strides[3] == 1) &&
         (matrices->shape[2] >= least_positions || matrices->merged(1, 3));
}

}  // namespace

std::optional<View> pixel_matrices(const View& images) {
  const std::optional<View> flat = images.merged(Convolution::first_image_axis, images.rank());
  return flat ? std::optional(flat->moved(0, 1).moved(2, 3)) : std::nullopt;
}

bool is_product(const Convolution& step) {
  return !step.input.empty() && !step.output.empty() &&
         std::ranges::all_of(step.slides, &Slide::is_identity) &&
         step.filters.shape[1] * step.filters.shape[2] > 1 && has_tall_matrices(step.input) &&
         has_tall_matrices(step.output);
}

bool is_product(const FilterGradient& step) {
  if (!is_product(step.forward)) return false;
  const View inputs = pixel_matrices(step.forward.input).value();
  const View outputs = pixel_matrices(step.forward.output).value();
  // Otherwise each image has a result of its own, which may not outgrow the image.
  return (inputs.merged(1, 3) && outputs.merged(1, 3)) ||
         inputs.shape[3] * outputs.shape[3] <=
             inputs.shape[2] * (inputs.shape[3] + outputs.shape[3]) / 2;
}

}  // namespace foothill
