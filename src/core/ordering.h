#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/numbers.h"

namespace foothill {

template <typename T>
using OrderKey = std::conditional_t<sizeof(T) <= 4, int32_t, int64_t>;

/// An integer that sorts as the element does. The two zeros are equal, and so are all NaNs, which
/// get the key `nan`: by default they come last.
template <typename T>
requires(!ComplexNumber<T>) constexpr OrderKey<T> order_key(
    T value, OrderKey<T> nan = std::numeric_limits<OrderKey<T>>::max()) {
  using Key = OrderKey<T>;
  if constexpr (std::same_as<T, Bool>) {
    return value.byte != 0;
  } else if constexpr (HalfNumber<T>) {
    const Key magnitude = value.bits & 0x7fff;
    const Key key = value.bits >= 0x8000 ? -magnitude : magnitude;
    return magnitude > T::infinity ? nan : key;
  } else if constexpr (std::floating_point<T>) {
    const Key magnitude = std::bit_cast<Key>(value) & std::numeric_limits<Key>::max();
    const Key key = std::bit_cast<Key>(value) < 0 ? -magnitude : magnitude;
    return magnitude > infinity_bits<T> ? nan : key;
  } else if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(Key)) {
    return static_cast<Key>(value) ^ std::numeric_limits<Key>::min();
  } else {
    return value;  // NOLINT(bugprone-signed-char-misuse): INT8 is a number.
  }
}

}  // namespace foothill
