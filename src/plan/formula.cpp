#include "plan/formula.h"

#include <algorithm>
#include <utility>

#include "plan/functions.h"

namespace foothill {
namespace {

template <typename Function, typename T, size_t... Argument>
constexpr std::optional<ElementType> result_of(std::index_sequence<Argument...>) {
  if constexpr (sizeof...(Argument) == 0) {
    return std::nullopt;
  } else {
    return element_type_of<decltype(OnElements<Function>::apply((void(Argument), T{})...))>;
  }
}

template <typename Function>
concept RoundsOperands = Function::rounds_operands;

struct Signature {
  std::array<std::optional<ElementType>, element_type_count> results;
  bool rounds_operands;
};

template <typename Function>
constexpr Signature signature_of() {
  const auto results = tabulate_types([]<typename T>() {
    return result_of<Function, T>(std::make_index_sequence<arity_of<Function, T>()>());
  });
  const bool is_predicate = results[index_of(ElementType::float32)] == ElementType::boolean;
  return {results, is_predicate || RoundsOperands<Function>};
}

constexpr auto signatures =
    Functions::tabulate<Signature>([]<typename Function>() { return signature_of<Function>(); });

}  // namespace

std::optional<ElementType> result_type(FunctionId function, ElementType compute_type) {
  return signatures[static_cast<size_t>(function)].results[index_of(compute_type)];
}

bool rounds_operands(FunctionId function) {
  return signatures[static_cast<size_t>(function)].rounds_operands;
}

ElementType Formula::result_type() const {
  return function ? foothill::result_type(*function, compute_type).value() : compute_type;
}

const Shape& Formula::shape() const {
  const auto is_view = [](const Argument& argument) { return argument.index() == 0; };
  return std::get<View>(*std::ranges::find_if(arguments, is_view)).shape;
}

}  // namespace foothill
