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
    return apply<KeyOf, false, T, OrderKey<T>, 0>;
  }
});

template <typename Key>
void rank_by_counting(const Key* keys, int64_t count, Key* ranks) {
  const hn::ScalableTag<Key> d;
  const auto count_if = [d](auto ahead, auto before)
                            HWY_ATTR { return hn::Sub(ahead, hn::VecFromMask(d, before)); };
  for (int64_t first = 0; first < count; first += lanes<decltype(d)>) {
    const auto own = hn::LoadU(d, keys + first);
    const int64_t end = std::min(first + lanes<decltype(d)>, count);
    // Every earlier key comes first unless it is greater, and a later one only if it is less.
    auto greater = hn::Zero(d);
    auto ahead = hn::Set(d, first);
    for (int64_t k = 0; k < first; ++k)
      greater = count_if(greater, hn::Lt(own, hn::Set(d, keys[k])));
    for (int64_t k = first; k < end; ++k) {
      const auto other = hn::Set(d, keys[k]);
      const auto is_earlier = hn::Lt(hn::Set(d, k - first), hn::Iota(d, 0));
      ahead = count_if(ahead, hn::Or(hn::Lt(other, own), hn::And(hn::Eq(other, own), is_earlier)));
    }
    for (int64_t k = end; k < count; ++k) ahead = count_if(ahead, hn::Lt(hn::Set(d, keys[k]), own));
    hn::StoreU(hn::Sub(ahead, greater), d, ranks + first);
  }
}

}  // namespace

void rank_narrow(const int32_t* keys, int64_t count, int32_t* ranks) {
  rank_by_counting(keys, count, ranks);
}

void rank_wide(const int64_t* keys, int64_t count, int64_t* ranks) {
  rank_by_counting(keys, count, ranks);
}

Kernel find_key_kernel(ElementType type) { return kernels[index_of(type)]; }

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_key_kernel);
HWY_EXPORT(rank_narrow);
HWY_EXPORT(rank_wide);

void rank(const int32_t* keys, int64_t count, int32_t* ranks) {
  HWY_DYNAMIC_DISPATCH(rank_narrow)(keys, count, ranks);
}

void rank(const int64_t* keys, int64_t count, int64_t* ranks) {
  HWY_DYNAMIC_DISPATCH(rank_wide)(keys, count, ranks);
}

Kernel key_kernel(ElementType type) { return HWY_DYNAMIC_DISPATCH(find_key_kernel)(type); }

}  // namespace foothill::cpu::simd
#endif
