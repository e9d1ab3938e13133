// SLEEF's forms of the C library's functions.

#include "backend/cpu/simd/map.h"
#include "plan/functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/map_sleef.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

// Its header declares only what the compiler's own flags allow, so each target declares its own.
#undef FOOTHILL_SLEEF_FLOAT
#undef FOOTHILL_SLEEF_DOUBLE
#if HWY_TARGET == HWY_AVX3_DL
#define FOOTHILL_SLEEF_FLOAT(name, ulp) Sleef_##name##f16_##ulp##avx512f
#define FOOTHILL_SLEEF_DOUBLE(name, ulp) Sleef_##name##d8_##ulp##avx512f
#elif HWY_TARGET == HWY_AVX2
#define FOOTHILL_SLEEF_FLOAT(name, ulp) Sleef_##name##f8_##ulp##avx2
#define FOOTHILL_SLEEF_DOUBLE(name, ulp) Sleef_##name##d4_##ulp##avx2
#else
#define FOOTHILL_SLEEF_FLOAT(name, ulp) Sleef_##name##f4_##ulp
#define FOOTHILL_SLEEF_DOUBLE(name, ulp) Sleef_##name##d2_##ulp
#endif

#if HWY_TARGET == HWY_EMU128

Kernel find_sleef_kernel(FunctionId, ElementType) { return nullptr; }

#else

// Ours, SLEEF's name, its bound on the error in tenths of the last place, and the arity. The wider
// bound is for where it is twice as fast. Its asinh and acosh overflow too early to be used.
#define FOOTHILL_SLEEF_FUNCTIONS(X) \
  X(Sin, sin, u35, 1)               \
  X(Cos, cos, u35, 1)               \
  X(Tan, tan, u10, 1)               \
  X(Asin, asin, u10, 1)             \
  X(Acos, acos, u10, 1)             \
  X(Atan, atan, u10, 1)             \
  X(Atanh, atanh, u10, 1)           \
  X(Log10, log10, u10, 1)           \
  X(Log2, log2, u10, 1)             \
  X(Exp2, exp2, u10, 1)             \
  X(Erfc, erfc, u15, 1)             \
  X(Atan2, atan2, u10, 2)           \
  X(Power, pow, u10, 2)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define FOOTHILL_ARGUMENTS_1(T) decltype(hn::Vec<hn::ScalableTag<T>>::raw)
#define FOOTHILL_ARGUMENTS_2(T) FOOTHILL_ARGUMENTS_1(T), FOOTHILL_ARGUMENTS_1(T)
#define FOOTHILL_DECLARE(ours, name, ulp, arity)                          \
  extern "C" FOOTHILL_ARGUMENTS_1(float)                                  \
      FOOTHILL_SLEEF_FLOAT(name, ulp)(FOOTHILL_ARGUMENTS_##arity(float)); \
  extern "C" FOOTHILL_ARGUMENTS_1(double)                                 \
      FOOTHILL_SLEEF_DOUBLE(name, ulp)(FOOTHILL_ARGUMENTS_##arity(double));
FOOTHILL_SLEEF_FUNCTIONS(FOOTHILL_DECLARE)

namespace {

template <typename T, auto Function, int Arity>
void call_for_each_vector(std::byte* results, const std::byte* const* arguments, int64_t count,
                          Stores stores) {
  const hn::ScalableTag<T> d;
  using Vector = hn::Vec<decltype(d)>;
  for (size_t byte = 0; byte < count * sizeof(T); byte += sizeof(Vector)) {
    const auto first = load(d, arguments[0] + byte).raw;
    if constexpr (Arity == 1) {
      store_result(d, Vector{Function(first)}, results + byte, stores);
    } else {
      store_result(d, Vector{Function(first, load(d, arguments[1] + byte).raw)}, results + byte,
                   stores);
    }
  }
}

struct Forms {
  FunctionId function;
  Kernel for_floats;
  Kernel for_doubles;
};

#define FOOTHILL_FORMS(ours, name, ulp, arity)                               \
  Forms{function_id<function::ours>,                                         \
        call_for_each_vector<float, FOOTHILL_SLEEF_FLOAT(name, ulp), arity>, \
        call_for_each_vector<double, FOOTHILL_SLEEF_DOUBLE(name, ulp), arity>},
// NOLINTEND(bugprone-macro-parentheses)
constexpr std::array functions{FOOTHILL_SLEEF_FUNCTIONS(FOOTHILL_FORMS)};

}  // namespace

Kernel find_sleef_kernel(FunctionId function, ElementType compute_type) {
  const auto* found = std::ranges::find(functions, function, &Forms::function);
  if (found == functions.end() || category_of(compute_type) != Category::floating) return nullptr;
  return compute_type == ElementType::float32 ? found->for_floats : found->for_doubles;
}

#endif

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_sleef_kernel);

Kernel sleef_kernel(FunctionId function, ElementType compute_type) {
  return HWY_DYNAMIC_DISPATCH(find_sleef_kernel)(function, compute_type);
}

}  // namespace foothill::cpu::simd
#endif
