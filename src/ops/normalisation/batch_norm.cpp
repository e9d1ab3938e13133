#include "ops/formulas.h"
#include "ops/image/slide.h"
#include "ops/normalisation/planners.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/results.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// A batch with its channels on axis 1. Its statistics broadcast to it.
class Batch {
 public:
  Batch(Plan& plan, const Tensor& input)
      : plan_(plan), input_(channels_first(input)), type_(working_type(input.type)) {
    require_rank(input, 2, max_rank);
  }

  ElementType type() const { return type_; }
  int64_t count() const { return reduced_count(input_.shape, others()); }

  View per_channel(const Tensor& values) const {
    return in_shape(plan_, values, kept_shape(input_.shape, others()));
  }

  /// `out` or a gradient, which has the input's shape.
  View alike(const Tensor& tensor) const { return channels_first(tensor, input_.shape); }

  View means() const { return means_of(plan_, Formula::of(input_), others(), type_); }

  View variances(const View& means) const {
    return means_of(plan_, formula<function::SquaredDistance>(type_, {input_, means}), others(),
                    type_);
  }

  View inverse_roots(const View& variances, double eps) const {
    return mapped<function::RsqrtOfSum>(plan_, type_, {variances, Scalar::of(eps)});
  }

  View weighted(const View& scales, const std::optional<Tensor>& weight) const {
    return weight ? mapped<function::Multiply>(plan_, type_, {scales, per_channel(*weight)})
                  : scales;
  }

  /// One pass, as PyTorch makes it.
  void normalise(const View& means, const View& scales, const std::optional<Tensor>& weight,
                 const std::optional<Tensor>& bias, const Tensor& out) const {
    require_castable(type_, out);
    const View factors = weighted(scales, weight);
    const View shifts =
        mapped<function::ScaledProduct>(plan_, type_, {means, factors, Scalar::of(-1)});
    if (bias) update<function::Add>(plan_, shifts, per_channel(*bias));
    map<function::AddScaled>(plan_, type_, {shifts, input_, factors}, alike(out));
  }

  /// Moves a running statistic towards `factor` times a new one.
  void follow(const std::optional<Tensor>& running, const View& values, const Operand& factor,
              double momentum) const {
    if (!running) return;
    const View moved =
        mapped<function::ScaledProduct>(plan_, type_, {values, factor, Scalar::of(momentum)});
    map<function::AddScaled>(plan_, type_, {moved, per_channel(*running), Scalar::of(1 - momentum)},
                             moved);
    report(plan_, moved, running);
  }

  View sums(const View& gradient) const {
    return reduced(plan_, Reduction::sum, Formula::of(gradient), others(), type_);
  }

  View centred_sums(const View& gradient, const View& means) const {
    return reduced(plan_, Reduction::sum,
                   formula<function::ScaledDifference>(type_, {input_, means, gradient}), others(),
                   type_);
  }

  /// Takes from a gradient what the batch's own statistics pass on. The sums are over `count`.
  void pass_back(const View& gradient, const View& means, const View& scales,
                 const std::optional<Tensor>& weight, const View& sums, const View& centred_sums,
                 const Operand& count, const Tensor& out) const {
    const View slopes =
        mapped<function::ScaledProduct>(plan_, type_, {centred_sums, scales, scales});
    update<function::Divide>(plan_, slopes, count);
    const View shifts = mapped<function::Divide>(plan_, type_, {sums, count});
    map<function::AddProduct>(plan_, type_, {shifts, means, slopes, Scalar::of(-1)}, shifts);
    const View rest = workplace(plan_, type_, alike(out));
    map<function::AddProduct>(plan_, type_, {gradient, input_, slopes, Scalar::of(-1)}, rest);
    map<function::ScaledDifference>(plan_, type_, {rest, shifts, weighted(scales, weight)},
                                    alike(out));
  }

 private:
  static AxisSet others() { return ~AxisSet().set(1); }

  Plan& plan_;
  Tensor input_;
  ElementType type_;
};

const Tensor& needed(std::string_view name, const std::optional<Tensor>& statistic, bool training) {
  if (!statistic) fail(Status::null_operand, "`{}` is null, and `training` is {}", name, training);
  return *statistic;
}

}  // namespace

void batch_norm(Plan& plan, const Tensor& input, const std::optional<Tensor>& weight,
                const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                const std::optional<Tensor>& running_var, bool training, double momentum,
                double eps, const Tensor& output, const std::optional<Tensor>& save_mean,
                const std::optional<Tensor>& save_invstd) {
  const Batch batch(plan, input);
  if (!training) {
    const View variances = batch.per_channel(needed("runningVar", running_var, training));
    return batch.normalise(batch.per_channel(needed("runningMean", running_mean, training)),
                           batch.inverse_roots(variances, eps), weight, bias, output);
  }
  const View means = batch.means();
  const View variances = batch.variances(means);
  const View scales = batch.inverse_roots(variances, eps);
  batch.normalise(means, scales, weight, bias, output);
  report(plan, means, save_mean);
  report(plan, scales, save_invstd);
  if (input.empty()) return;
  const auto count = static_cast<double>(batch.count());
  batch.follow(running_mean, means, Scalar::of(1), momentum);
  batch.follow(running_var, variances, Scalar::of(count / (count - 1)), momentum);
}

void batch_norm_backward(
    Plan& plan, const Tensor& grad_out, const Tensor& input, const std::optional<Tensor>& weight,
    const std::optional<Tensor>& running_mean, const std::optional<Tensor>& running_var,
    const std::optional<Tensor>& save_mean, const std::optional<Tensor>& save_invstd, bool training,
    double eps, const std::vector<bool>& output_mask, const std::optional<Tensor>& grad_input,
    const std::optional<Tensor>& grad_weight, const std::optional<Tensor>& grad_bias) {
  const Batch batch(plan, input);
  const auto [of_input, of_weight, of_bias] =
      wanted<3>(output_mask, {grad_input, grad_weight, grad_bias});
  const View means = batch.per_channel(training ? needed("saveMean", save_mean, training)
                                                : needed("runningMean", running_mean, training));
  const View scales =
      training ? batch.per_channel(needed("saveInvstd", save_invstd, training))
               : batch.inverse_roots(batch.per_channel(needed("runningVar", running_var, training)),
                                     eps);
  const View gradient = batch.alike(grad_out);
  const View sums = batch.sums(gradient);
  const View centred = batch.centred_sums(gradient, means);
  report(
      plan,
      input.empty() ? centred : mapped<function::Multiply>(plan, batch.type(), {centred, scales}),
      of_weight);
  report(plan, sums, of_bias);
  if (!of_input) return;
  require_castable(batch.type(), *of_input);
  if (training)
    return batch.pass_back(gradient, means, scales, weight, sums, centred,
                           Scalar::of(batch.count()), *of_input);
  map<function::Multiply>(plan, batch.type(), {gradient, batch.weighted(scales, weight)},
                          batch.alike(*of_input));
}

void batch_norm_stats(Plan& plan, const Tensor& input, double eps, const Tensor& mean,
                      const Tensor& invstd) {
  const Batch batch(plan, input);
  const View means = batch.means();
  report(plan, batch.inverse_roots(batch.variances(means), eps), invstd);
  report(plan, means, mean);
}

void batch_norm_elemt(Plan& plan, const Tensor& input, const std::optional<Tensor>& weight,
                      const std::optional<Tensor>& bias, const Tensor& mean, const Tensor& invstd,
                      double /*eps*/, const Tensor& output) {
  const Batch batch(plan, input);
  batch.normalise(batch.per_channel(mean), batch.per_channel(invstd), weight, bias, output);
}

void batch_norm_gather_stats_with_counts(Plan& plan, const Tensor& input, const Tensor& mean,
                                         const Tensor& invstd,
                                         const std::optional<Tensor>& running_mean,
                                         const std::optional<Tensor>& running_var, double momentum,
                                         double eps, const Tensor& counts, const Tensor& mean_all,
                                         const Tensor& invstd_all) {
  const Batch batch(plan, input);
  const ElementType type = batch.type();
  require_shape(mean, {counts.count(), channels_first(input).shape[1]});
  require_same_shape(invstd, mean);
  const AxisSet parts = AxisSet().set(0);
  const View sizes = in_shape(plan, counts, {counts.count(), 1});
  const View total =
      flattened(plan, reduced(plan, Reduction::sum, Formula::of(sizes), parts, type)).at(0, 0);
  const auto average = [&](const View& values) {
    // The statistics of an empty part may be anything.
    const View terms = mapped<function::Multiply>(plan, type, {values, sizes});
    select(plan, converted(plan, sizes, ElementType::boolean), terms, Scalar::of(0), terms);
    const View sums = reduced(plan, Reduction::sum, Formula::of(terms), parts, type);
    update<function::Divide>(plan, sums, total);
    return sums;
  };
  const View means = average(mean);
  const View spreads = mapped<function::SquaredDistance>(plan, type, {mean, means});
  update<function::Add>(plan, spreads,
                        mapped<function::Power>(plan, type, {invstd, Scalar::of(-2)}));
  update<function::Subtract>(plan, spreads, Scalar::of(eps));
  const View variances = average(spreads);
  report(plan, means, mean_all);
  report(plan, batch.inverse_roots(variances, eps), invstd_all);

  const View unbiasing = mapped<function::Subtract>(plan, type, {total, Scalar::of(1)});
  map<function::Divide>(plan, type, {total, unbiasing}, unbiasing);
  batch.follow(running_mean, batch.per_channel({means}), Scalar::of(1), momentum);
  batch.follow(running_var, batch.per_channel({variances}), unbiasing, momentum);
}

void batch_norm_reduce_backward(Plan& plan, const Tensor& grad_out, const Tensor& input,
                                const Tensor& mean, const Tensor& invstd,
                                const std::optional<Tensor>& /*weight*/, bool input_g,
                                bool weight_g, bool bias_g, const std::optional<Tensor>& sum_dy,
                                const std::optional<Tensor>& sum_dy_xmu,
                                const std::optional<Tensor>& grad_weight,
                                const std::optional<Tensor>& grad_bias) {
  const Batch batch(plan, input);
  const auto outputs =
      wanted<4>({input_g, input_g, weight_g, bias_g}, {sum_dy, sum_dy_xmu, grad_weight, grad_bias});
  const View sums = batch.sums(batch.alike(grad_out));
  const View centred = batch.centred_sums(batch.alike(grad_out), batch.per_channel(mean));
  report(plan, sums, outputs[0]);
  report(plan, centred, outputs[1]);
  report(plan, batch.weighted(centred, invstd), outputs[2]);
  report(plan, sums, outputs[3]);
}

void batch_norm_elemt_backward(Plan& plan, const Tensor& grad_out, const Tensor& input,
                               const Tensor& mean, const Tensor& invstd,
                               const std::optional<Tensor>& weight, const Tensor& sum_dy,
                               const Tensor& sum_dy_xmu, const Tensor& counter,
                               const Tensor& grad_input) {
  const Batch batch(plan, input);
  require_castable(batch.type(), grad_input);
  const View count = reduced(plan, Reduction::sum, Formula::of(counter), every_axis, batch.type());
  batch.pass_back(batch.alike(grad_out), batch.per_channel(mean), batch.per_channel(invstd), weight,
                  batch.per_channel(sum_dy), batch.per_channel(sum_dy_xmu),
                  flattened(plan, count).at(0, 0), grad_input);
}

}  // namespace foothill::ops
