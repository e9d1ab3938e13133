#include "lower/precision.h"

#include <algorithm>
#include <limits>

#include "plan/build/formulas.h"
#include "plan/build/reductions.h"

namespace foothill::lower {
namespace {

template <Rounding Kind>
constexpr FunctionId rounder = function_id<function::RoundOperand<Kind>>;

template <typename T>
concept RoundsOperands = requires(T step) {
  step.rounding;
};

void saturate_operands(Step& step) {
  visit_step(step, []<typename T>(T& kind) {
    if constexpr (RoundsOperands<T>) {
      if (kind.rounding == Rounding::float16) kind.rounding = Rounding::saturated_float16;
    } else if constexpr (std::same_as<T, Map>) {
      if (kind.formula.function == rounder<Rounding::float16>)
        kind.formula.function = rounder<Rounding::saturated_float16>;
    }
  });
}

/// Whether each number that a step stores is one that it read or was given.
bool only_moves(const Step& step) {
  if (const auto* copy = step_as<Copy>(step))
    return copy->input.type == copy->output.type ||
           size_of(copy->input.type) < size_of(copy->output.type);
  if (const auto* scatter = step_as<Scatter>(step)) return scatter->combine == Combine::replace;
  if (const auto* reduce = step_as<Reduce>(step))
    return reduce->reduction <= Reduction::maximum && !reduce->terms.function;
  using Movers = TypeList<Fill, Gather, Sort, Window, Compact, CompactRuns>;
  return visit_step(step, []<typename T>(const T&) { return Movers::contains<T>; });
}

/// The reference does not say which types saturate. DOUBLE is left alone.
std::optional<float> largest_of(ElementType type) {
  switch (type) {
    case ElementType::float16: return largest_float16;
    case ElementType::bfloat16: return BFloat16{BFloat16::infinity - 1}.to_float();
    case ElementType::float32: return std::numeric_limits<float>::max();
    default: return std::nullopt;
  }
}

/// Temporaries are left out, as the steps between them rely on infinities.
std::vector<View> computed_results(const Plan& plan) {
  std::vector<bool> is_computed(plan.buffers().size());
  std::vector<View> results;
  for (const Step& step : plan.steps()) {
    bool computes = !only_moves(step);
    for_each_view(step, [&](const View& view, Access access) {
      const auto buffer = static_cast<size_t>(view.buffer);
      if (category_of(view.type) != Category::floating) return;
      computes = computes || (access == Access::read && is_computed[buffer]);
      if (access == Access::read || !computes) return;
      is_computed[buffer] = true;
      const bool is_result = plan.buffer(view.buffer).role == Buffer::Role::output;
      if (is_result && largest_of(view.type) &&
          (results.empty() || results.back() != view.distinct()))
        results.push_back(view.distinct());
    });
  }
  return results;
}

}  // namespace

void round_products(Plan& plan, Rounding rounding) {
  const auto apply = [&](auto* step) {
    if (step != nullptr && step->compute_type == ElementType::float32) step->rounding = rounding;
  };
  for (Step& step : plan.steps()) {
    apply(step_as<MatrixProduct>(step));
    apply(step_as<Convolution>(step));
    if (auto* gradient = step_as<FilterGradient>(step)) apply(&gradient->forward);
  }
}

void copy_rounded(Plan& plan, const View& input, const View& output, Rounding rounding) {
  if (rounding == Rounding::none || input.type != ElementType::float32)
    return plan.copy(input, output);
  constexpr std::array rounders{rounder<Rounding::hf32>, rounder<Rounding::float16>,
                                rounder<Rounding::saturated_float16>};
  const FunctionId function = rounders[static_cast<size_t>(rounding) - 1];
  plan.add(Map{formula(function, input.type, {input}, output.shape), output});
}

View rounded_operand(Plan& plan, const View& view, Rounding rounding) {
  if (rounding == Rounding::none || view.type != ElementType::float32) return view;
  const View copy = plan.temporary(view.type, view.distinct().shape);
  copy_rounded(plan, view.distinct(), copy, rounding);
  return copy.broadcast(view.shape);
}

void saturate(Plan& plan, std::atomic<uint32_t>* status) {
  std::ranges::for_each(plan.steps(), saturate_operands);
  // A number less itself is 0 only if it is finite. Such a sum fuses with the step that made it.
  const Reduce::Finish is_zero{function_id<function::Equal>, Scalar::of(0.0)};
  std::vector<Saturate> repairs;
  for (const View& result : computed_results(plan)) {
    const Formula gaps = formula<function::Subtract>(result.type, {result, result});
    const float largest = *largest_of(result.type);
    const Formula bounded = formula<function::NanToNum>(
        result.type, {result, Scalar::of(0), Scalar::of(largest), Scalar::of(-largest)});
    repairs.push_back(
        {reduced(plan, Reduction::sum, gaps, every_axis, ElementType::boolean, is_zero),
         {bounded, result},
         status});
  }
  for (Saturate& repair : repairs) plan.add(std::move(repair));
}

}  // namespace foothill::lower
