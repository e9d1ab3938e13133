#pragma once

#include <vector>

#include "plan/primitives.h"

namespace foothill {

/// Maps and reductions of one shape, for a back end that takes them through together, a few
/// elements at a time. What passes between them is never stored. A line is all the elements that
/// differ only on `line_axes`. An input and an output are apart, or else coincide, and then each
/// element is read before it is written.
struct Fused {
  /// Has one number for each element, or for each line.
  struct Value {
    enum class Kind : uint8_t {
      input,
      constant,
      conversion,
      function,
      /// Gives each element the number of its line.
      spread,
      /// Of each line of FLOAT: a sum, which is DOUBLE, or an extreme.
      reduction,
    };

    Kind kind;
    ElementType type;
    bool is_per_line;
    /// Earlier values, and the type as which their bits are taken. For an input, its position.
    InlineVector<int, max_arity> operands = {};
    ElementType operand_type = {};
    FunctionId function = {};
    Reduction reduction = {};
    /// Whether a sum may have no partial sums in FLOAT.
    bool widens = false;
    Scalar constant = Scalar::of(0);
  };

  struct Result {
    View view;
    int value;
    bool widens = false;
  };

  static constexpr size_t most_views = 24;
  static constexpr size_t most_values = 96;

  AxisSet line_axes;
  /// The first has the whole shape. Any view for lines has extent 1 on their axes.
  std::vector<View> inputs;
  std::vector<Value> values;
  std::vector<Result> outputs;
  /// FLOAT values are added to these DOUBLEs, along the axes on which those have extent 1.
  std::vector<Result> totals;

  const Shape& shape() const { return inputs[0].shape; }
};

}  // namespace foothill
