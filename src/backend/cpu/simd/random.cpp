#include "backend/cpu/simd/random.h"

#include <Random123/philox.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/random.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

template <typename T>
void draw_as(T* numbers, int64_t seed, int64_t offset, int64_t first, int64_t count) {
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

/// The same rounds as Random123's, which no compiler vectorises. Each 64-bit lane has a word of one
/// block in its lower half. Returns how many blocks it drew.
int64_t draw_floats(float* numbers, int64_t seed, int64_t offset, int64_t first, int64_t count) {
  const hn::ScalableTag<uint64_t> d;
  const hn::ScalableTag<uint32_t> words;
  const hn::ScalableTag<float> floats;
  const auto product = [&](auto lower, uint32_t factor) HWY_ATTR {
    return hn::MulEven(hn::BitCast(words, lower), hn::Set(words, factor));
  };
  const auto fractions = [&](auto lower, auto upper) HWY_ATTR {
    const auto bits =
        hn::OddEven(hn::BitCast(words, hn::ShiftLeft<32>(upper)), hn::BitCast(words, lower));
    const auto whole = hn::BitCast(hn::ScalableTag<int32_t>(), hn::ShiftRight<8>(bits));
    return hn::BitCast(d, hn::Mul(hn::ConvertTo(floats, whole), hn::Set(floats, 0x1p-24F)));
  };
  // Each round waits for the last, so several vectors go together.
  constexpr int64_t together = 3;
  constexpr int64_t step = lanes<decltype(d)>;
  int64_t done = 0;
  for (; done + together * step <= count; done += together * step) {
    std::array<std::array<hn::Vec<decltype(d)>, 4>, together> counters;
    for (int64_t k = 0; k < together; ++k) {
      const auto blocks = hn::Add(hn::Set(d, first + done + k * step), hn::Iota(d, 0));
      counters[k] = {blocks, hn::ShiftRight<32>(blocks), hn::Set(d, offset),
                     hn::Set(d, offset >> 32)};
    }
    std::array key{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
#pragma GCC unroll 1
    for (unsigned round = 0; round < r123::Philox4x32::rounds; ++round) {
      for (auto& c : counters) {
        const auto a = product(c[0], PHILOX_M4x32_0);
        const auto b = product(c[2], PHILOX_M4x32_1);
        c = {hn::Xor3(hn::ShiftRight<32>(b), c[1], hn::Set(d, key[0])), b,
             hn::Xor3(hn::ShiftRight<32>(a), c[3], hn::Set(d, key[1])), a};
      }
      key = {key[0] + PHILOX_W32_0, key[1] + PHILOX_W32_1};
    }
    for (int64_t k = 0; const auto& c : counters) {
      hn::StoreInterleaved2(fractions(c[0], c[1]), fractions(c[2], c[3]), d,
                            reinterpret_cast<uint64_t*>(numbers + 4 * (done + step * k++)));
    }
  }
  return done;
}

}  // namespace

void draw_in_vectors(ElementType type, std::byte* numbers, int64_t seed, int64_t offset,
                     int64_t first, int64_t count) {
  if (type == ElementType::float64)
    return draw_as(reinterpret_cast<double*>(numbers), seed, offset, first, count);
  auto* floats = reinterpret_cast<float*>(numbers);
  const int64_t done = draw_floats(floats, seed, offset, first, count);
  draw_as(floats + 4 * done, seed, offset, first + done, count - done);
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
