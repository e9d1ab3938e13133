#include "backend/cpu/simd/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/convert.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/halves-inl.h"
#include "backend/cpu/simd/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

template <typename To>
struct CastTo {
  static constexpr To apply(auto value) { return cast<To>(value); }
};

template <typename From, typename To>
void convert_floats(std::byte* results, const std::byte* const* arguments, int64_t count,
                    Stores stores) {
  const std::byte* from = arguments[0];
  for (int64_t first = 0; first < count; first += pair_lanes) {
    store_pair<To>(load_pair<From>(from + first * sizeof(From)), results + first * sizeof(To),
                   stores);
  }
}

template <typename From>
constexpr auto converters_from = tabulate_types([]<typename To>() -> Kernel {
  if constexpr (std::same_as<From, To>) {
    return nullptr;
  } else if constexpr (FloatNumber<From> && FloatNumber<To>) {
    return convert_floats<From, To>;
  } else {
    return apply<CastTo<To>, false, From, To, 0>;
  }
});

constexpr auto converters = tabulate_types([]<typename From>() { return converters_from<From>; });

}  // namespace

Kernel find_converter(ElementType from, ElementType to) {
  return converters[index_of(from)][index_of(to)];
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_converter);

Kernel converter(ElementType from, ElementType to) {
  return HWY_DYNAMIC_DISPATCH(find_converter)(from, to);
}

}  // namespace foothill::cpu::simd
#endif
