#pragma once

#include "backend/cpu/simd/kernel.h"
#include "plan/formula.h"

namespace foothill::cpu::simd {

struct MapFunction {
  Kernel kernel;
  /// The time that it takes, over that of moving the same bytes.
  int cost;
};

/// The fastest of the kernels below that exists.
MapFunction map_function(FunctionId function, ElementType compute_type);

// Each is null for a function or type that it does not have.
Kernel exact_kernel(FunctionId function, ElementType compute_type);
Kernel series_kernel(FunctionId function, ElementType compute_type);
Kernel sleef_kernel(FunctionId function, ElementType compute_type);

}  // namespace foothill::cpu::simd
