#include "ops/formulas.h"
#include "ops/normalisation/axes.h"
#include "ops/normalisation/planners.h"
#include "ops/requirements.h"
#include "ops/results.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// A norm as it was computed. The root mean square norm has no means.
struct Normalised {
  View input;
  AxisSet axes;
  std::optional<View> means;
  View scales;
  std::optional<View> weight;
  /// Those along which the weight and the bias are the same.
  AxisSet shared_axes;
};

/// `of_input` has the shape of the norm's input.
void differentiate(Plan& plan, const View& gradient, const Normalised& norm,
                   const std::optional<View>& of_input, const std::optional<Tensor>& of_weight,
                   const std::optional<Tensor>& of_bias) {
  const ElementType type = working_type(norm.input.type);
  const Operand centres = norm.means ? Operand(*norm.means) : Scalar::of(0);
  const View standard =
      mapped<function::ScaledDifference>(plan, type, {norm.input, centres, norm.scales});
  const auto report_sums = [&](const Formula& terms, const std::optional<Tensor>& out) {
    if (out) report(plan, reduced(plan, Reduction::sum, terms, norm.shared_axes, type), out);
  };
  report_sums(formula<function::Multiply>(type, {gradient, standard}), of_weight);
  report_sums(Formula::of(gradient), of_bias);
  if (!of_input) return;

  const Operand weight = norm.weight ? Operand(*norm.weight) : Scalar::of(1);
  const View along = means_of(
      plan, formula<function::ScaledProduct>(type, {gradient, standard, weight}), norm.axes, type);
  if (norm.means) {
    const View shifts =
        means_of(plan, formula<function::Multiply>(type, {gradient, weight}), norm.axes, type);
    map<function::AddScaled>(plan, type, {shifts, standard, along}, standard);
  } else {
    update<function::Multiply>(plan, standard, along);
  }
  map<function::AddProduct>(plan, type, {standard, gradient, weight, Scalar::of(-1)}, standard);
  map<function::ScaledProduct>(plan, type, {standard, norm.scales, Scalar::of(-1)}, *of_input);
}

}  // namespace

void layer_norm_backward(Plan& plan, const Tensor& grad_out, const Tensor& input,
                         IntArray normalized_shape, const Tensor& mean, const Tensor& rstd,
                         const std::optional<Tensor>& weight, const std::optional<Tensor>& /*bias*/,
                         const std::vector<bool>& output_mask,
                         const std::optional<Tensor>& grad_input,
                         const std::optional<Tensor>& grad_weight,
                         const std::optional<Tensor>& grad_bias) {
  const AxisSet axes = last_axes("normalizedShape", normalized_shape, input);
  require_same_shape(grad_out, input);
  if (weight) require_shape(*weight, {normalized_shape.begin(), normalized_shape.end()});
  const auto [of_input, of_weight, of_bias] =
      wanted<3>(output_mask, {grad_input, grad_weight, grad_bias});
  if (of_input) require_like(*of_input, input);
  const Shape kept = kept_shape(input.shape, axes);
  differentiate(
      plan, grad_out,
      {input, axes, in_shape(plan, mean, kept), in_shape(plan, rstd, kept), weight, ~axes},
      of_input, of_weight, of_bias);
}

void group_norm_backward(Plan& plan, const Tensor& grad_out, const Tensor& input,
                         const Tensor& mean, const Tensor& rstd, const std::optional<Tensor>& gamma,
                         int64_t n, int64_t c, int64_t hx_w, int64_t group,
                         const std::vector<bool>& output_mask,
                         const std::optional<Tensor>& grad_input,
                         const std::optional<Tensor>& grad_gamma,
                         const std::optional<Tensor>& grad_beta) {
  const Groups groups(input, {n, c, hx_w}, group);
  require_same_shape(grad_out, input);
  const auto [of_input, of_gamma, of_beta] =
      wanted<3>(output_mask, {grad_input, grad_gamma, grad_beta});
  if (of_input) require_like(*of_input, input);
  const Shape kept = kept_shape(groups.of(input).shape, axes_from(2));
  differentiate(plan, groups.of(grad_out),
                {groups.of(input), axes_from(2), in_shape(plan, mean, kept),
                 in_shape(plan, rstd, kept), groups.per_channel(gamma), axes_from(3).set(0)},
                of_input ? std::optional(groups.of(*of_input)) : std::nullopt, of_gamma, of_beta);
}

void rms_norm_grad(Plan& plan, const Tensor& dy, const Tensor& x, const Tensor& rstd,
                   const Tensor& gamma, const Tensor& dx, const Tensor& dgamma) {
  const AxisSet axes = last_axes(gamma.name, gamma.shape, x);
  require_same_shape(dy, x);
  require_like(dx, x);
  differentiate(plan, dy,
                {x, axes, {}, in_shape(plan, rstd, kept_shape(x.shape, axes)), gamma, ~axes}, dx,
                dgamma, {});
}

}  // namespace foothill::ops
