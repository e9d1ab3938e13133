#include "backend/cpu/simd/random.h"

#include <Random123/philox.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/random.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// The compiler vectorises this, with a block in each lane.
template <typename T>
HWY_FLATTEN void draw_as(T* numbers, int64_t seed, int64_t offset, int64_t first, int64_t count) {
  constexpr int64_t per_block = 16 / sizeof(T);
  const auto low = [](int64_t word) { return static_cast<uint32_t>(word); };
  const auto high = [](int64_t word) { return static_cast<uint32_t>(word >> 32); };
  const r123::Philox4x32::key_type key{{low(seed), high(seed)}};
  for (int64_t done = 0; done < count; ++done) {
    const int64_t block = first + done;
    const auto bits =
        r123::Philox4x32()({{low(block), high(block), low(offset), high(offset)}}, key);
    for (int64_t k = 0; k < per_block; ++k) {
      T& number = numbers[done * per_block + k];
      if constexpr (per_block == 4) {
        number = static_cast<int32_t>(bits.v[k] >> 8) * 0x1p-24F;
      } else {
        number = (int64_t{bits.v[2 * k]} << 21 | bits.v[2 * k + 1] >> 11) * 0x1p-53;
      }
    }
  }
}

}  // namespace

void draw_in_vectors(ElementType type, std::byte* numbers, int64_t seed, int64_t offset,
                     int64_t first, int64_t count) {
  if (type == ElementType::float32)
    return draw_as(reinterpret_cast<float*>(numbers), seed, offset, first, count);
  draw_as(reinterpret_cast<double*>(numbers), seed, offset, first, count);
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(draw_in_vectors);

void draw_blocks(ElementType type, std::byte* numbers, int64_t seed, int64_t offset, int64_t first,
                 int64_t count) {
  HWY_DYNAMIC_DISPATCH(draw_in_vectors)(type, numbers, seed, offset, first, count);
}

}  // namespace foothill::cpu::simd
#endif
