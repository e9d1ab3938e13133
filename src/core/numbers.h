#pragma once

// The C++ types of tensor elements. Nothing here branches on a value, so loops over these
// functions vectorise.

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace foothill {

/// A BOOL element. Callers may store any byte in one, which C++'s bool does not allow.
struct Bool {
  uint8_t byte;
};

/// IEEE binary16. The conversions give the same bits as x86's instructions, NaNs included.
struct Float16 {
  static constexpr uint16_t infinity = 0x7c00;

  uint16_t bits;

  /// Rounds to nearest, ties to even.
  static constexpr Float16 from(float value) {
    constexpr uint32_t rebias = (127 - 15) << 23;
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = all & 0x7fffffffU;
    // The last place of 0.5 is the smallest subnormal half, so the addition does the rounding.
    const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                               std::bit_cast<uint32_t>(0.5F);
    const uint32_t normal = (magnitude - rebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
    uint32_t result = magnitude < std::bit_cast<uint32_t>(0x1p-14F) ? subnormal : normal;
    result = magnitude >= std::bit_cast<uint32_t>(0x1p16F) ? infinity : result;
    result = magnitude > 0x7f800000U ? 0x7e00U | ((magnitude >> 13) & 0x1ffU) : result;
    return {static_cast<uint16_t>(result | ((all >> 16) & 0x8000U))};
  }

  constexpr float to_float() const {
    constexpr uint32_t rebias = (127 - 15) << 23;
    const uint32_t magnitude = bits & 0x7fffU;
    const auto subnormal =
        std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
    const uint32_t quiet = magnitude > infinity ? 0x400000U : 0;
    const uint32_t normal =
        ((magnitude << 13) | quiet) + (magnitude >= infinity ? 2 * rebias : rebias);
    return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000U) << 16);
  }
};

/// The upper half of a float.
struct BFloat16 {
  static constexpr uint16_t infinity = 0x7f80;

  uint16_t bits;

  /// Rounds to nearest, ties to even.
  static constexpr BFloat16 from(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t rounded = (all + 0x7fff + ((all >> 16) & 1)) >> 16;
    return {static_cast<uint16_t>((all & 0x7fffffffU) > 0x7f800000U ? 0x7fc0U : rounded)};
  }

  constexpr float to_float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

/// std::complex is not defined for Float16.
template <typename T>
struct Complex {
  using Component = T;

  T real;
  T imaginary;
};

template <typename T>
concept HalfNumber = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

template <typename T>
concept FloatNumber = std::floating_point<T> || HalfNumber<T>;

template <typename T>
concept ComplexNumber = requires {
  typename T::Component;
};

/// The bits of positive infinity. Any larger magnitude is a NaN.
template <FloatNumber T>
constexpr auto infinity_bits = T::infinity;
template <>
inline constexpr auto infinity_bits<float> =
    std::bit_cast<int32_t>(std::numeric_limits<float>::infinity());
template <>
inline constexpr auto infinity_bits<double> =
    std::bit_cast<int64_t>(std::numeric_limits<double>::infinity());

/// Both zeros are zero. NaN is not.
template <typename T>
constexpr bool is_zero(T value) {
  if constexpr (std::same_as<T, Bool>) {
    return value.byte == 0;
  } else if constexpr (HalfNumber<T>) {
    return static_cast<uint16_t>(value.bits << 1) == 0;
  } else if constexpr (ComplexNumber<T>) {
    return is_zero(value.real) && is_zero(value.imaginary);
  } else {
    return value == 0;
  }
}

/// Drops the fraction. C++ leaves NaN and values out of range undefined; they give the lowest
/// integer here, as they do on x86.
template <std::signed_integral Integer, std::floating_point Float>
constexpr Integer truncate(Float value) {
  constexpr auto lowest = static_cast<Float>(std::numeric_limits<Integer>::min());
  return static_cast<Integer>(value >= lowest && value < -lowest ? value : lowest);
}

/// Converts an element as PyTorch does: integers wrap, and a complex number gives its real part.
template <typename To, typename From>
constexpr To cast(From value) {
  if constexpr (std::same_as<To, Bool>) {
    return {static_cast<uint8_t>(!is_zero(value))};
  } else if constexpr (std::same_as<To, From>) {
    return value;
  } else if constexpr (ComplexNumber<To> && ComplexNumber<From>) {
    using Component = typename To::Component;
    return {cast<Component>(value.real), cast<Component>(value.imaginary)};
  } else if constexpr (ComplexNumber<To>) {
    return {cast<typename To::Component>(value), {}};
  } else if constexpr (ComplexNumber<From>) {
    return cast<To>(value.real);
  } else if constexpr (std::same_as<From, Bool> && HalfNumber<To>) {
    return {value.byte != 0 ? To::from(1.0F).bits : uint16_t{0}};
  } else if constexpr (std::same_as<From, Bool>) {
    return static_cast<To>(value.byte != 0);
  } else if constexpr (HalfNumber<From>) {
    return cast<To>(value.to_float());
  } else if constexpr (HalfNumber<To>) {
    return To::from(static_cast<float>(value));
  } else if constexpr (std::floating_point<From> && std::same_as<To, uint64_t>) {
    constexpr auto top_bit = static_cast<From>(0x1p63);
    return value >= top_bit ? truncate<int64_t>(value - top_bit) + (uint64_t{1} << 63)
                            : truncate<int64_t>(value);
  } else if constexpr (std::floating_point<From> && std::integral<To>) {
    constexpr bool fits_int32 = sizeof(To) < 4 || std::same_as<To, int32_t>;
    return static_cast<To>(truncate<std::conditional_t<fits_int32, int32_t, int64_t>>(value));
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): INT8 is a number.
  }
}

}  // namespace foothill
