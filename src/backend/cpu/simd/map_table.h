#pragma once

// Compiles lists of scalar functions for each type that they take. A new function needs nothing
// here.

#include <utility>

#include "backend/cpu/simd/map.h"
#include "plan/functions.h"

namespace foothill::cpu::simd {

/// These are vectorised by the compiler, for real types. It may fuse the series' multiplications
/// and additions.
using ExactFunctions = decltype(function::ArithmeticFunctions() + function::LogicFunctions() +
                                function::PiecewiseFunctions() + function::SamplingFunctions());
using SeriesFunctions = decltype(function::ExponentialFunctions() + function::GradientFunctions() +
                                 function::LossFunctions());

/// `Compiler::takes<Function, T>` says which kernels there are, and `Compiler::kernel` makes one.
template <typename Compiler>
class MapTable {
 public:
  static Kernel find(FunctionId function, ElementType compute_type) {
    static constexpr auto kernels = Functions::tabulate<std::array<Kernel, element_type_count>>(
        []<typename Function>() { return kernels_of<Function>(); });
    return kernels[static_cast<size_t>(function)][index_of(compute_type)];
  }

 private:
  template <typename Function, typename T, size_t... Argument>
  static constexpr Kernel compile(std::index_sequence<Argument...>) {
    if constexpr (sizeof...(Argument) == 0) {
      return nullptr;
    } else {
      using Result = decltype(OnElements<Function>::apply((void(Argument), T{})...));
      return Compiler::template kernel<OnElements<Function>, T, Result, Argument...>;
    }
  }

  template <typename Function>
  static constexpr auto kernels_of() {
    return tabulate_types([]<typename T>() -> Kernel {
      if constexpr (Compiler::template takes<Function, T>) {
        return compile<Function, T>(std::make_index_sequence<arity_of<Function, T>()>());
      } else {
        return nullptr;
      }
    });
  }
};

}  // namespace foothill::cpu::simd
