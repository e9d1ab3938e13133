#include "ops/formulas.h"
#include "ops/normalisation/planners.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

AxisSet axes_from(int first) { return every_axis << first; }

/// The last axes of `input`, which must have these extents.
AxisSet last_axes(std::string_view name, IntArray extents, const Tensor& input) {
  const auto count = static_cast<int>(extents.size());
  require(count > 0 && count <= input.rank() &&
              std::ranges::equal(extents, IntArray(input.shape).last(count)),
          "`{}` is {}; expected the last axes of `{}`, which is {}", name, describe(extents),
          input.name, input.shape);
  return axes_from(input.rank() - count);
}

void require_result(const Tensor& out, const Tensor& input) {
  require_same_shape(out, input);
  require_castable(input.type, out);
}

/// Clients differ in which axes of one element they keep, so any shape will do.
void report(Plan& plan, const View& statistic, const std::optional<Tensor>& out) {
  if (!out) return;
  require(out->count() == statistic.count(), "`{}` is {}; expected {}", out->name, out->shape,
          statistic.shape);
  require_castable(statistic.type, *out);
  plan.copy(flattened(plan, statistic).split(0, out->shape), *out);
}

View means_of(Plan& plan, const Formula& terms, AxisSet axes, ElementType type) {
  return reduced(plan, Reduction::sum, terms, axes, type,
                 divided_by(reduced_count(terms.shape(), axes), type));
}

View inverse_roots(Plan& plan, const Formula& squares, AxisSet axes, double epsilon) {
  const View means = means_of(plan, squares, axes, squares.compute_type);
  map<function::RsqrtOfSum>(plan, means.type, {means, Scalar::of(epsilon)}, means);
  return means;
}

struct Affine {
  std::optional<View> weight;
  std::optional<View> bias;
};

/// Two passes, as the mean of the squares less the square of the mean would cancel.
void standardise(Plan& plan, const View& input, AxisSet axes, double epsilon, const Affine& affine,
                 const View& out, const std::optional<Tensor>& mean_out,
                 const std::optional<Tensor>& rstd_out) {
  const ElementType type = working_type(input.type);
  const View means = means_of(plan, Formula::of(input), axes, type);
  const View scales =
      inverse_roots(plan, formula<function::SquaredDistance>(type, {input, means}), axes, epsilon);

  const auto& [weight, bias] = affine;
  const bool needs_room = (weight || bias) && (out.type != type || out.may_overlap_itself());
  const View standard = needs_room ? plan.temporary(type, out.shape) : out;
  map<function::ScaledDifference>(plan, type, {input, means, scales}, standard);
  if (weight && bias) {
    map<function::AddProduct>(plan, type, {*bias, standard, *weight, Scalar::of(1)}, out);
  } else if (weight) {
    map<function::Multiply>(plan, type, {standard, *weight}, out);
  } else if (bias) {
    map<function::Add>(plan, type, {standard, *bias}, out);
  }
  report(plan, means, mean_out);
  report(plan, scales, rstd_out);
}

}  // namespace

void rms_norm(Plan& plan, const Tensor& self, const Tensor& gamma, double epsilon, const Tensor& y,
              const Tensor& rstd) {
  const AxisSet axes = last_axes(gamma.name, gamma.shape, self);
  require_result(y, self);
  const ElementType type = working_type(common_type({self, gamma}));
  const View scales = inverse_roots(plan, formula<function::Square>(type, {self}), axes, epsilon);
  map<function::ScaledProduct>(plan, type, {self, scales, gamma}, y);
  report(plan, scales, rstd);
}

void add_rms_norm(Plan& plan, const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                  double epsilon, const Tensor& y_out, const Tensor& rstd_out,
                  const Tensor& x_out) {
  require_same_shape(x2, x1);
  require_result(x_out, x1);
  const View sums = mapped<function::Add>(plan, working_type(common_type({x1, x2})), {x1, x2});
  // ggml may put `yOut` in the same place.
  plan.copy(sums, x_out);
  rms_norm(plan, {sums, x1.name}, gamma, epsilon, y_out, rstd_out);
}

void layer_norm(Plan& plan, const Tensor& input, IntArray normalized_shape,
                const std::optional<Tensor>& weight, const std::optional<Tensor>& bias, double eps,
                const Tensor& out, const std::optional<Tensor>& mean_out,
                const std::optional<Tensor>& rstd_out) {
  const AxisSet axes = last_axes("normalizedShape", normalized_shape, input);
  require_result(out, input);
  for (const std::optional<Tensor>& values : {weight, bias}) {
    if (values) require_shape(*values, {normalized_shape.begin(), normalized_shape.end()});
  }
  standardise(plan, input, axes, eps, {weight, bias}, out, mean_out, rstd_out);
}

void group_norm(Plan& plan, const Tensor& self, const std::optional<Tensor>& gamma,
                const std::optional<Tensor>& beta, int64_t n, int64_t c, int64_t hx_w,
                int64_t group, double eps, const Tensor& out, const std::optional<Tensor>& mean_out,
                const std::optional<Tensor>& rstd_out) {
  require_rank(self, 2, max_rank);
  require_result(out, self);
  const Shape own{self.shape[0], self.shape[1], element_count(IntArray(self.shape).subspan(2))};
  require(own == Shape{n, c, hx_w}, "`N`, `C` and `HxW` are {}; expected {}, as `self` is {}",
          Shape{n, c, hx_w}, own, self.shape);
  require(group > 0 && c % group == 0, "`group` is {}; expected a divisor of the {} channels",
          group, c);

  const Shape groups{group, c / group};
  const auto per_channel = [&](const std::optional<Tensor>& values) -> std::optional<View> {
    if (!values) return std::nullopt;
    require_shape(*values, {c});
    View spread = values->split(0, groups);
    while (spread.rank() < self.rank()) spread = spread.with_unit_axis(2);
    return spread;
  };
  standardise(plan, self.split(1, groups), axes_from(2), eps,
              {per_channel(gamma), per_channel(beta)}, out.split(1, groups), mean_out, rstd_out);
}

}  // namespace foothill::ops
