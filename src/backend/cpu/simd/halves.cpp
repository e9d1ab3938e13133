#include "backend/cpu/simd/halves.h"

#include "plan/functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/halves.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

template <typename Function>
HWY_INLINE hn::Vec<Floats> operate(hn::Vec<Floats> a, hn::Vec<Floats> b) {
  if constexpr (std::same_as<Function, function::Add>) return hn::Add(a, b);
  if constexpr (std::same_as<Function, function::Subtract>) return hn::Sub(a, b);
  if constexpr (std::same_as<Function, function::Multiply>) return hn::Mul(a, b);
  if constexpr (std::same_as<Function, function::Divide>) return hn::Div(a, b);
}

/// BF16 needs no shuffle if the even and the odd elements are worked on apart.
template <typename Function>
HWY_INLINE auto operate_on_bfloat16(const std::byte* left, const std::byte* right) {
  const hn::RebindToUnsigned<Floats> d;
  const auto upper = hn::Set(d, 0xffff0000U);
  const auto rounded = [](auto a, auto b) HWY_ATTR {
    return round_number_to_bfloat16(
        operate<Function>(hn::BitCast(Floats(), a), hn::BitCast(Floats(), b)));
  };
  const auto a = load(d, left);
  const auto b = load(d, right);
  const auto even = rounded(hn::ShiftLeft<16>(a), hn::ShiftLeft<16>(b));
  return hn::OrAnd(hn::ShiftRight<16>(even), rounded(hn::And(a, upper), hn::And(b, upper)), upper);
}

template <typename Function, typename Left, typename Right, typename Result>
void operate_on_all(std::byte* results, const std::byte* const* arguments, int64_t count,
                    Stores stores) {
  const std::byte* left = arguments[0];
  const std::byte* right = arguments[1];
  for (int64_t first = 0; first < count; first += pair_lanes) {
    std::byte* target = results + first * sizeof(Result);
    if constexpr (std::same_as<Left, BFloat16> && std::same_as<Right, BFloat16>) {
      const auto pairs =
          operate_on_bfloat16<Function>(left + first * sizeof(Left), right + first * sizeof(Right));
      store_result(hn::RebindToUnsigned<Floats>(), pairs, target, stores);
    } else {
      const FloatPair a = load_pair<Left>(left + first * sizeof(Left));
      const FloatPair b = load_pair<Right>(right + first * sizeof(Right));
      store_pair<Result>({operate<Function>(a[0], b[0]), operate<Function>(a[1], b[1])}, target,
                         stores);
    }
  }
}

struct Form {
  FunctionId function;
  std::array<ElementType, 3> types;
  Kernel kernel;
};

template <typename Function, typename... Types>
constexpr Form form{
    function_id<Function>, {element_type_of<Types>...}, operate_on_all<Function, Types...>};

template <typename Half, typename... Function>
constexpr std::array forms_of{
    form<Function, Half, Half, Half>..., form<Function, Half, float, Half>...,
    form<Function, Half, float, float>..., form<Function, float, Half, float>...};

template <typename Half>
constexpr auto forms =
    forms_of<Half, function::Add, function::Subtract, function::Multiply, function::Divide>;

}  // namespace

Kernel find_half_kernel(FunctionId function, ElementType left, ElementType right,
                        ElementType result) {
  if (!is_half(left) && !is_half(right)) return nullptr;
  const bool brain = left == ElementType::bfloat16 || right == ElementType::bfloat16;
  for (const Form& known : brain ? forms<BFloat16> : forms<Float16>) {
    if (known.function == function && known.types == std::array{left, right, result})
      return known.kernel;
  }
  return nullptr;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_half_kernel);

Kernel half_kernel(FunctionId function, ElementType left, ElementType right, ElementType result) {
  return HWY_DYNAMIC_DISPATCH(find_half_kernel)(function, left, right, result);
}

}  // namespace foothill::cpu::simd
#endif
