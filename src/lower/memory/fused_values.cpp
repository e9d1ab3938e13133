#include <algorithm>
#include <utility>

#include "lower/memory/fused_values.h"
#include "plan/build/temporaries.h"
#include "plan/functions.h"

namespace foothill::lower {
namespace {

using ValueKind = Fused::Value::Kind;

/// Each argument may need two, an expanded function six, and a reduction with its finish six.
constexpr size_t most_values_of_step = 2 * max_arity + 12;

bool widens_floats(const Reduce& step) {
  return step.reduction == Reduction::sum && !step.terms.function &&
         step.terms.compute_type == ElementType::float64 &&
         std::get<View>(step.terms.arguments[0]).type == ElementType::float32;
}

}  // namespace

bool is_fusible(const Reduce& step) {
  return step.reduction <= Reduction::sum &&
         (working_type(step.terms.result_type()) == ElementType::float32 || widens_floats(step));
}

bool is_plain_arithmetic(const Formula& formula) {
  using namespace function;
  constexpr std::array functions{function_id<AddScaled>,        function_id<AddProduct>,
                                 function_id<AddQuotient>,      function_id<ScaledProduct>,
                                 function_id<ScaledDifference>, function_id<TanhGradient>,
                                 function_id<SigmoidGradient>};
  return formula.compute_type == ElementType::float32 &&
         std::ranges::count(functions, formula.function) > 0;
}

bool FusedValues::Place::is_at(const Touch& other) const {
  const View& theirs = *other.view;
  if (touch.space != other.space || touch.begin != other.begin ||
      size_of(view.type) != size_of(theirs.type))
    return false;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const auto stride = [&](const View& any) {
      return any.shape[axis] > 1 ? any.strides[axis] : 0;
    };
    if (stride(view) != stride(theirs)) return false;
  }
  return true;
}

FusedValues::FusedValues(const Plan& plan, const Shape& shape, AxisSet line_axes)
    : plan_(plan), shape_(shape), fused_{line_axes} {
  constexpr size_t usual_count = 12;
  places_.reserve(usual_count);
  fused_.values.reserve(2 * usual_count);
}

bool FusedValues::admits(const std::vector<Touch>& touches) const {
  const auto written = std::ranges::count_if(places_, &Place::is_written);
  if (fused_.inputs.size() + written + fused_.totals.size() + touches.size() > Fused::most_views ||
      fused_.values.size() + most_values_of_step > Fused::most_values)
    return false;
  return std::ranges::all_of(touches, [&](const Touch& touch) {
    const auto is_awry = [&](const Place& place) {
      return place.touch.conflicts_with(touch) && !place.is_at(touch);
    };
    const Place output{*touches.back().view, touches.back()};
    return !is_awry(output) && std::ranges::none_of(places_, is_awry);
  });
}

bool FusedValues::shares_a_view_with(const std::vector<Touch>& touches) const {
  return std::ranges::any_of(places_, [&](const Place& place) {
    return std::ranges::any_of(touches, [&](const Touch& touch) {
      return touch.end - touch.begin > size_of(touch.view->type) && place.is_at(touch);
    });
  });
}

bool FusedValues::conflicts_with(const std::vector<Touch>& touches) const {
  return std::ranges::any_of(places_, [&](const Place& place) {
    return std::ranges::any_of(
        touches, [&](const Touch& touch) { return place.touch.conflicts_with(touch); });
  });
}

FusedValues::Place& FusedValues::place_of(const View& view) {
  const Touch touch = touch_of(view, Touch::Kind::read, plan_);
  const auto found =
      std::ranges::find_if(places_, [&](const Place& place) { return place.is_at(touch); });
  return found != places_.end() ? *found : places_.emplace_back(Place{view, touch});
}

int FusedValues::push(const Fused::Value& value) {
  const auto known = std::ranges::find_if(fused_.values, [&](const Fused::Value& other) {
    return other.kind == value.kind && other.operands == value.operands &&
           other.operand_type == value.operand_type && other.type == value.type &&
           other.function == value.function;
  });
  const bool is_computed = value.kind == ValueKind::conversion || value.kind == ValueKind::function;
  if (is_computed && known != fused_.values.end())
    return static_cast<int>(known - fused_.values.begin());
  fused_.values.push_back(value);
  return static_cast<int>(fused_.values.size()) - 1;
}

int FusedValues::read(const View& view) {
  const bool is_per_line = view.shape != shape_;
  Place& place = place_of(view);
  int& value = place.values[is_per_line ? 1 : 0];
  if (value >= 0) return value;
  if (place.is_written())
    return value = push({ValueKind::spread, view.type, false, {place.values[1]}, view.type});
  fused_.inputs.push_back(view);
  const int position = static_cast<int>(fused_.inputs.size()) - 1;
  return value = push({ValueKind::input, view.type, is_per_line, {position}});
}

void FusedValues::write(int value, const View& view) {
  Place& own = place_of(view);
  own.view = view;
  own.touch.kind = Touch::Kind::write;
  own.values = view.shape != shape_ ? std::array{-1, value} : std::array{value, -1};
}

int FusedValues::converted(int value, ElementType from, ElementType to) {
  if (from == to) return value;
  return push({ValueKind::conversion, to, fused_.values[value].is_per_line, {value}, from});
}

int FusedValues::constant(const Scalar& scalar, bool is_per_line) {
  return push({.kind = ValueKind::constant,
               .type = scalar.type(),
               .is_per_line = is_per_line,
               .constant = scalar});
}

template <typename Function>
int FusedValues::apply(InlineVector<int, max_arity> operands) {
  constexpr ElementType type = ElementType::float32;
  for (int k = 0; std::same_as<Function, function::Multiply> && k < 2; ++k) {
    const Fused::Value& factor = fused_.values[operands[k]];
    if (factor.kind == ValueKind::constant && factor.constant.equals(1)) return operands[1 - k];
  }
  return push({ValueKind::function, type, false, operands, type, function_id<Function>});
}

std::optional<int> FusedValues::expanded(FunctionId id, const InlineVector<int, max_arity>& x) {
  using namespace function;
  const auto product = [&](int a, int b) { return apply<Multiply>({a, b}); };
  const auto gap = [&] { return apply<Subtract>({x[0], x[1]}); };
  if (id == function_id<Multiply>) return product(x[0], x[1]);
  if (id == function_id<AddScaled>) return apply<Add>({x[0], product(x[1], x[2])});
  if (id == function_id<AddProduct>) return apply<Add>({x[0], product(product(x[1], x[3]), x[2])});
  if (id == function_id<AddQuotient>)
    return apply<Add>({x[0], apply<Divide>({product(x[1], x[3]), x[2]})});
  if (id == function_id<ScaledProduct>) return product(product(x[0], x[1]), x[2]);
  if (id == function_id<ScaledDifference>) return product(gap(), x[2]);
  if (id == function_id<SquaredDistance>) return apply<Square>({gap()});
  if (id == function_id<SubtractBoth>) return apply<Subtract>({gap(), x[2]});
  const auto one = [&] { return constant(Scalar::of(1.0F), false); };
  if (id == function_id<SigmoidGradient>)
    return product(product(x[0], apply<Subtract>({one(), x[1]})), x[1]);
  if (id == function_id<TanhGradient>)
    return product(x[0], product(apply<Subtract>({one(), x[1]}), apply<Add>({one(), x[1]})));
  if (id == function_id<ExpOfDifference>) return apply<Exp>({gap()});
  if (id == function_id<NormalisedExp>) return apply<Divide>({apply<Exp>({gap()}), x[2]});
  if (id == function_id<LogSoftmaxGradient>)
    return apply<Subtract>({x[0], product(apply<Exp>({x[1]}), x[2])});
  return std::nullopt;
}

int FusedValues::evaluate(const Formula& formula) {
  const bool is_per_line = formula.shape() != shape_;
  InlineVector<int, max_arity> operands;
  for (const Formula::Argument& argument : formula.arguments) {
    const View* view = std::get_if<View>(&argument);
    operands.push_back(view != nullptr ? converted(read(*view), view->type, formula.compute_type)
                                       : constant(std::get<Scalar>(argument), is_per_line));
  }
  if (!formula.function) return operands[0];
  if (formula.compute_type == ElementType::float32 && !is_per_line) {
    if (const std::optional<int> value = expanded(*formula.function, operands)) return *value;
  }
  return push({ValueKind::function, formula.result_type(), is_per_line, operands,
               formula.compute_type, *formula.function});
}

void FusedValues::add(const Formula& formula, const View& output) {
  write(converted(evaluate(formula), formula.result_type(), output.type), output);
}

std::pair<int, bool> FusedValues::terms_of(const Reduce& step) {
  if (widens_floats(step)) return {read(std::get<View>(step.terms.arguments[0])), true};
  return {converted(evaluate(step.terms), step.terms.result_type(), ElementType::float32), false};
}

void FusedValues::add(const Reduce& step) {
  const auto [terms, widens] = terms_of(step);
  ElementType type = step.reduction == Reduction::sum ? ElementType::float64 : ElementType::float32;
  int value = push({ValueKind::reduction,
                    type,
                    true,
                    {terms},
                    ElementType::float32,
                    {},
                    step.reduction,
                    widens});
  if (step.finish) {
    const auto& [function, argument] = *step.finish;
    const InlineVector<int, max_arity> operands{converted(value, type, argument.type()),
                                                constant(argument, true)};
    type = result_type(function, argument.type()).value();
    value = push({ValueKind::function, type, true, operands, argument.type(), function});
  }
  write(converted(value, type, step.output.type), step.output);
}

void FusedValues::add_to_totals(const Reduce& step, const View& totals) {
  const auto [terms, widens] = terms_of(step);
  fused_.totals.push_back({totals, terms, widens});
}

Fused FusedValues::finish(FunctionRef<bool(BufferId)> is_needed) && {
  for (const Place& place : places_) {
    if (place.is_written() && is_needed(place.view.buffer))
      fused_.outputs.push_back({place.view, place.values[place.view.shape != shape_ ? 1 : 0]});
  }
  return std::move(fused_);
}

}  // namespace foothill::lower
