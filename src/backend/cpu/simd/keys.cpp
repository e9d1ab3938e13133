#include "backend/cpu/simd/keys.h"

#include "core/ordering.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/keys.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

struct KeyOf {
  static constexpr auto apply(auto element) { return order_key(element); }
};

constexpr auto kernels = tabulate_types([]<typename T>() -> Kernel {
  if constexpr (ComplexNumber<T>) {
    return nullptr;
  } else {
    return apply<KeyOf, T, OrderKey<T>, 0>;
  }
});

}  // namespace

Kernel find_key_kernel(ElementType type) { return kernels[index_of(type)]; }

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_key_kernel);

Kernel key_kernel(ElementType type) { return HWY_DYNAMIC_DISPATCH(find_key_kernel)(type); }

}  // namespace foothill::cpu::simd
#endif
