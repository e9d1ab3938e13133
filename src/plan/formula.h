#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "core/scalar.h"
#include "core/view.h"

namespace foothill {

/// A position in `Functions`, which plan/functions.h lists.
enum class FunctionId : uint16_t {};

/// The most arguments that a function takes, and the most of those that can be views.
constexpr int max_arity = 4;
constexpr int max_inputs = 3;

/// A value for each index of a shape. The arguments are converted to `compute_type`, and the
/// function is applied to them. With no function, the value is the one argument.
struct Formula {
  using Argument = std::variant<View, Scalar>;

  std::optional<FunctionId> function;
  ElementType compute_type;
  /// The views have one shape, and there is at least one. The scalars are of `compute_type`.
  std::vector<Argument> arguments;

  static Formula of(const View& input) { return {std::nullopt, input.type, {input}}; }

  ElementType result_type() const;
  const Shape& shape() const;
};

/// What a function returns for arguments of one type, if it takes that type.
std::optional<ElementType> result_type(FunctionId function, ElementType compute_type);

/// Whether the result can jump when an operand changes in its last place. Operands must then be
/// rounded to their common type even if the function is computed in a wider one.
bool rounds_operands(FunctionId function);

}  // namespace foothill
