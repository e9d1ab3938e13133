#pragma once

// The scalar functions that a formula can apply. They are plain C++, which each back end compiles
// for its own hardware.

#include "plan/formula.h"
#include "plan/functions/arithmetic.h"
#include "plan/functions/division.h"
#include "plan/functions/exponential.h"
#include "plan/functions/gradients.h"
#include "plan/functions/library.h"
#include "plan/functions/logic.h"
#include "plan/functions/losses.h"
#include "plan/functions/piecewise.h"
#include "plan/functions/sampling.h"

namespace foothill {

using Functions = decltype(function::ArithmeticFunctions() + function::LogicFunctions() +
                           function::PiecewiseFunctions() + function::DivisionFunctions() +
                           function::ExponentialFunctions() + function::LibraryFunctions() +
                           function::GradientFunctions() + function::LossFunctions() +
                           function::SamplingFunctions());

template <typename Function>
constexpr auto function_id = static_cast<FunctionId>(Functions::position<Function>());

/// How a function sees a stored element, and how what it returns is stored.
template <typename T>
constexpr auto value_of(T element) {
  if constexpr (std::same_as<T, Bool>) {
    return element.byte != 0;
  } else if constexpr (std::same_as<T, Complex<float>> || std::same_as<T, Complex<double>>) {
    return std::complex(element.real, element.imaginary);
  } else {
    return element;
  }
}

template <typename T>
constexpr auto stored(T value) {
  if constexpr (std::same_as<T, bool>) {
    return Bool{value};
  } else if constexpr (function::ComplexFloat<T>) {
    return Complex<typename T::value_type>{value.real(), value.imag()};
  } else {
    return value;
  }
}

/// A function as it applies to stored elements.
template <typename Function>
struct OnElements {
  template <typename... T>
  FOOTHILL_PORTABLE static auto apply(T... elements)
      -> decltype(stored(Function::apply(value_of(elements)...))) {
    return stored(Function::apply(value_of(elements)...));
  }
};

/// How many elements of type T a function takes. It is 0 if it takes no T.
template <typename Function, typename T, typename... More>
constexpr int arity_of() {
  if constexpr (requires { OnElements<Function>::apply(T{}, More{}...); }) {
    return 1 + sizeof...(More);
  } else if constexpr (1 + sizeof...(More) < max_arity) {
    return arity_of<Function, T, T, More...>();
  } else {
    return 0;
  }
}

}  // namespace foothill
