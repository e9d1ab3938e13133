#include "ops/formulas.h"
#include "ops/members.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/results.h"
#include "ops/temporaries.h"
#include "ops/training/planners.h"

namespace foothill::ops {

void apply_adam_w(Plan& plan, const Tensor& var, const Tensor& m, const Tensor& v,
                  const std::optional<Tensor>& max_v, const Tensor& grad, const Tensor& step,
                  float lr, float beta1, float beta2, float weight_decay, float eps, bool amsgrad,
                  bool maximize) {
  for (const Tensor& other : {m, v, grad}) require_same_shape(other, var);
  const ElementType type = working_type(var.type);
  const View steps =
      mapped<function::Add>(plan, ElementType::float64, {in_shape(plan, step, {}), Scalar::of(1)});
  const auto correction = [&](float beta) {
    const View power = mapped<function::Power>(plan, steps.type, {Scalar::of(beta), steps});
    return mapped<function::Subtract>(plan, steps.type, {Scalar::of(1), power});
  };

  const View means = workplace(plan, type, m);
  const View squares = workplace(plan, type, v);
  const View gradient = maximize ? mapped<function::Negate>(plan, type, {grad}) : View(grad);
  map<function::Lerp>(plan, type, {m, gradient, Scalar::of(1.0 - beta1)}, means);
  const View roots = mapped<function::Multiply>(plan, type, {v, Scalar::of(beta2)});
  map<function::AddProduct>(plan, type, {roots, gradient, gradient, Scalar::of(1.0 - beta2)},
                            squares);
  plan.copy(means, m);
  plan.copy(squares, v);
  if (amsgrad) {
    if (!max_v)
      fail(Status::null_operand, "`maxGradNormOptionalRef` is null, and `amsgrad` is set");
    require_same_shape(*max_v, var);
    map<function::Maximum>(plan, type, {*max_v, squares}, roots);
    plan.copy(roots, *max_v);
  }
  map<function::Sqrt>(plan, type, {amsgrad ? roots : squares}, roots);
  map<function::AddScaled>(
      plan, type,
      {Scalar::of(eps), roots, mapped<function::Rsqrt>(plan, type, {correction(beta2)})}, roots);
  const View rate = mapped<function::Divide>(plan, type, {Scalar::of(-lr), correction(beta1)});
  map<function::AddQuotient>(plan, type, {Scalar::of(0), means, roots, rate}, roots);
  map<function::AddScaled>(plan, type, {roots, var, Scalar::of(1 - double{lr} * weight_decay)},
                           var);
}

void fused_sgd(Plan& plan, TensorList params, TensorList grads, TensorList momenta,
               const std::optional<Tensor>& grad_scale, float weight_decay, float momentum,
               float lr, float dampening, bool nesterov, bool maximize, bool is_first_step) {
  const auto plan_member = [&](size_t k) {
    require_same_shape(grads[k], params[k]);
    const ElementType type = working_type(params[k].type);
    View slope = dense_copy(plan, grads[k], type);
    if (grad_scale) {
      update<function::Divide>(plan, slope, in_shape(plan, *grad_scale, {}));
      plan.copy(slope, grads[k]);
    }
    if (maximize) map<function::Negate>(plan, type, {slope}, slope);
    if (weight_decay != 0)
      map<function::AddScaled>(plan, type, {slope, params[k], Scalar::of(weight_decay)}, slope);
    if (momentum != 0) {
      require_same_shape(momenta[k], params[k]);
      const View velocity = is_first_step ? slope
                                          : mapped<function::Multiply>(
                                                plan, type, {momenta[k], Scalar::of(momentum)});
      if (!is_first_step)
        map<function::AddScaled>(plan, type, {velocity, slope, Scalar::of(1.0 - dampening)},
                                 velocity);
      plan.copy(velocity, momenta[k]);
      if (nesterov)
        map<function::AddScaled>(plan, type, {slope, velocity, Scalar::of(momentum)}, velocity);
      slope = velocity;
    }
    map<function::AddScaled>(plan, type, {params[k], slope, Scalar::of(-lr)}, params[k]);
  };
  for_each_member({{"params", params.size()},
                   {"grads", grads.size()},
                   {"momentumBufferList", momentum != 0 ? momenta.size() : params.size()}},
                  plan_member);
}

void foreach_non_finite_check_and_unscale(Plan& plan, TensorList scaled_grads,
                                          const Tensor& found_inf, const Tensor& inv_scale) {
  const View found = in_shape(plan, found_inf, {});
  const View scale = in_shape(plan, inv_scale, {});
  for (const Tensor& grad : scaled_grads) {
    const View all_finite =
        reduced(plan, Reduction::minimum, formula<function::IsFinite>(grad.type, {grad}),
                every_axis, ElementType::boolean);
    select(plan, flattened(plan, all_finite).at(0, 0), found, Scalar::of(1), found);
    update<function::Multiply>(plan, grad, scale);
  }
}

void amp_update_scale(Plan& plan, const Tensor& current_scale, const Tensor& growth_tracker,
                      const Tensor& found_inf, double growth_factor, double backoff_factor,
                      int64_t growth_interval, const Tensor& updated_scale,
                      const Tensor& updated_tracker) {
  using enum ElementType;
  const View overflowed = converted(plan, in_shape(plan, found_inf, {}), boolean);
  const View before = in_shape(plan, current_scale, {});
  const View streak =
      mapped<function::Add>(plan, int64, {in_shape(plan, growth_tracker, {}), Scalar::of(1)});
  const View grows = mapped<function::Equal>(plan, int64, {streak, Scalar::of(growth_interval)});
  const View scale =
      mapped<function::Multiply>(plan, before.type, {before, Scalar::of(growth_factor)});
  select(plan, mapped<function::IsFinite>(plan, scale.type, {scale}), scale, before, scale);
  select(plan, grows, scale, before, scale);
  select(plan, overflowed,
         mapped<function::Multiply>(plan, before.type, {before, Scalar::of(backoff_factor)}), scale,
         scale);
  select(plan, mapped<function::LogicalOr>(plan, boolean, {grows, overflowed}), Scalar::of(0),
         streak, streak);
  report(plan, scale, updated_scale);
  report(plan, streak, updated_tracker);
}

}  // namespace foothill::ops
