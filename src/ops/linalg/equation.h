#pragma once

// Equations in Einstein's notation.

#include <string>
#include <string_view>
#include <vector>

#include "core/view.h"

namespace foothill::ops {

/// One character for each axis: its letter or, under an ellipsis, the digit of its place from the
/// right.
using Labels = std::string;

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parse_equation(std::string_view text, TensorList tensors);

}  // namespace foothill::ops
