// What cannot be vectorised is compiled once, for any processor.

#include "backend/cpu/simd/map.h"

#include "backend/cpu/simd/map_table.h"

namespace foothill::cpu::simd {
namespace {

template <typename Function, typename T, typename Result, size_t... Argument>
void apply_one_by_one(std::byte* results, const std::byte* const* arguments, int64_t count,
                      Stores) {
  const std::array from{reinterpret_cast<const T*>(arguments[Argument])...};
  for (int64_t k = 0; k < count; ++k) {
    reinterpret_cast<Result*>(results)[k] = Function::apply(from[Argument][k]...);
  }
}

struct OneByOne {
  template <typename Function, typename T>
  static constexpr bool takes = ComplexNumber<T> || !(ExactFunctions::contains<Function> ||
                                                      SeriesFunctions::contains<Function>);

  template <typename Function, typename T, typename Result, size_t... Argument>
  static constexpr Kernel kernel = apply_one_by_one<Function, T, Result, Argument...>;
};

}  // namespace

MapFunction map_function(FunctionId function, ElementType compute_type) {
  if (const Kernel kernel = exact_kernel(function, compute_type)) return {kernel, 1};
  if (const Kernel kernel = series_kernel(function, compute_type)) return {kernel, 3};
  if (const Kernel kernel = sleef_kernel(function, compute_type)) return {kernel, 6};
  if (const Kernel kernel = MapTable<OneByOne>::find(function, compute_type)) return {kernel, 16};
  fail(Status::internal, "the function takes no {}", compute_type);
}

}  // namespace foothill::cpu::simd
