#include "lower/convolution/methods.h"
#include "lower/rewrites.h"
#include "plan/build/reductions.h"
#include "plan/pointwise_convolution.h"

namespace foothill::lower {
namespace {

/// As (group, 1, input channel, output channel).
View filter_matrices(View filters) {
  while (filters.rank() > first_image_axis) filters = filters.at(first_image_axis, 0);
  return filters.moved(1, 2).with_unit_axis(1);
}

void multiply_pixels(Plan& plan, const Convolution& step) {
  MatrixProduct product{step.compute_type, pixel_matrices(step.input).value(),
                        filter_matrices(step.filters), pixel_matrices(step.output).value(),
                        step.rounding};
  if (step.bias)
    product.bias = step.bias->with_unit_axis(1).with_unit_axis(1).broadcast(product.output.shape);
  plan.add(product);
}

void correlate_pixels(Plan& plan, const Convolution& step) {
  const View inputs = pixel_matrices(step.input).value();
  const View gradients = pixel_matrices(step.output).value();
  const View results = filter_matrices(step.filters);
  const std::optional<View> left = inputs.merged(1, 3);
  const std::optional<View> right = gradients.merged(1, 3);
  if (left && right)
    return plan.add(MatrixProduct{step.compute_type, left->moved(1, 2), *right, results.at(1, 0),
                                  step.rounding});
  const View parts = plan.temporary(step.compute_type, {inputs.shape[0], inputs.shape[1],
                                                        gradients.shape[3], inputs.shape[3]})
                         .moved(2, 3);
  plan.add(MatrixProduct{step.compute_type, inputs.moved(2, 3), gradients, parts, step.rounding});
  reduce(plan, Reduction::sum, Formula::of(parts), results);
}

}  // namespace

void start_with_bias(Plan& plan, const std::optional<View>& bias, const View& out) {
  if (!bias) return plan.fill(Scalar::of(0), out);
  View spread = *bias;
  while (spread.rank() < out.rank() - 1) spread = spread.with_unit_axis(2);
  plan.copy(spread.broadcast(out.shape), out);
}

void rewrite(Plan& plan, const Convolution& step) {
  const View& out = step.output;
  if (step.input.empty()) return start_with_bias(plan, step.bias, out);
  if (is_product(step)) return multiply_pixels(plan, step);
  if (step.transposed) return convolve_transposed(plan, step);
  Convolution staged = step;
  if (!out.merged(first_image_axis, out.rank()))
    staged.output = plan.temporary(out.type, out.shape);
  (suits_direct(step) ? convolve_directly : convolve_unfolded)(plan, staged);
  plan.copy(staged.output, out);
}

void rewrite(Plan& plan, const FilterGradient& step) {
  const Convolution& forward = step.forward;
  if (forward.input.empty() || forward.output.empty())
    return plan.fill(Scalar::of(0), forward.filters);
  (is_product(step) ? correlate_pixels : correlate)(plan, forward);
}

}  // namespace foothill::lower
