// The compiler vectorises these loops.

#include "backend/cpu/simd/indices.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/indices.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

template <typename T>
bool any_outside(const std::byte* indices, int64_t count, int64_t lowest, int64_t highest) {
  // One of the two differences is negative if an index is outside.
  uint64_t signs = 0;
  for (int64_t k = 0; k < count; ++k) {
    const uint64_t index = reinterpret_cast<const T*>(indices)[k];
    signs |= (index - lowest) | (highest - index);
  }
  return static_cast<int64_t>(signs) < 0;
}

template <typename T>
void find_offsets(int64_t* offsets, const std::byte* indices, int64_t count, Choices choices) {
  const uint64_t last = choices.count - 1;
  for (int64_t k = 0; k < count; ++k) {
    const int64_t index = reinterpret_cast<const T*>(indices)[k];
    const uint64_t choice = index + (index < 0 ? choices.count : 0);
    offsets[k] = (choice < last ? choice : last) * choices.stride + k * choices.advance;
  }
}

}  // namespace

IndexKernels find_index_kernels(ElementType type) {
  if (type == ElementType::int32) return {any_outside<int32_t>, find_offsets<int32_t>};
  return {any_outside<int64_t>, find_offsets<int64_t>};
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_index_kernels);

IndexKernels index_kernels(ElementType type) {
  return HWY_DYNAMIC_DISPATCH(find_index_kernels)(type);
}

}  // namespace foothill::cpu::simd
#endif
