#include "backend/cpu/simd/map_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/map_series.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {

Kernel find_series_kernel(FunctionId function, ElementType compute_type) {
  return MapTable<Vectorised<SeriesFunctions, true>>::find(function, compute_type);
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_series_kernel);

Kernel series_kernel(FunctionId function, ElementType compute_type) {
  return HWY_DYNAMIC_DISPATCH(find_series_kernel)(function, compute_type);
}

}  // namespace foothill::cpu::simd
#endif
