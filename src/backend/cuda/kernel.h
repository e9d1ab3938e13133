#pragma once

// What the files of kernels share: accesses of 16 bytes, and ways to choose and start a kernel.

#include <bit>
#include <cstring>

#include "backend/cuda/indexing.h"
#include "backend/cuda/launch.h"
#include "backend/cuda/primitives.h"
#include "core/arithmetic.h"

#ifdef __CUDA_ARCH__
#define FOOTHILL_UNROLL _Pragma("unroll")
#else
#define FOOTHILL_UNROLL
#endif

namespace foothill::cuda {

template <typename Body>
void launch_threads(Stream& stream, int64_t count, const Body& body) {
  launch_blocks(stream, ceil_divide(count, block_threads), EachThread<Body>{count, body});
}

constexpr int access_bytes = 16;

/// How many elements one access holds.
template <typename T>
constexpr int lanes_of = access_bytes / sizeof(T);

/// Neighbouring elements in one thread's registers.
template <typename T, int Lanes>
struct Pack {
  T lane[Lanes];
};

/// The widest unit in which a pack of this many bytes is moved.
template <size_t Bytes>
struct alignas(Bytes < access_bytes ? Bytes : access_bytes) Transfer {
  using Part = std::conditional_t<(Bytes < 4), uint8_t, uint32_t>;
  Part parts[Bytes / sizeof(Part)];
};

template <typename T>
FOOTHILL_PORTABLE T& element_at(std::byte* address) {
  return *reinterpret_cast<T*>(address);
}

template <typename T, int Lanes>
FOOTHILL_PORTABLE bool is_one_access(const std::byte* first, int64_t stride, int count) {
  return count == Lanes && stride == sizeof(T) &&
         reinterpret_cast<uintptr_t>(first) % alignof(Transfer<sizeof(T) * Lanes>) == 0;
}

/// Lanes from `count` on repeat the first.
template <typename T, int Lanes>
FOOTHILL_PORTABLE Pack<T, Lanes> load(std::byte* first, int64_t stride, int count) {
  Pack<T, Lanes> pack;
  if (is_one_access<T, Lanes>(first, stride, count)) {
    const auto whole = element_at<Transfer<sizeof pack>>(first);
    memcpy(&pack, &whole, sizeof pack);
    return pack;
  }
  pack.lane[0] = element_at<T>(first);
  FOOTHILL_UNROLL
  for (int k = 1; k < Lanes; ++k)
    pack.lane[k] = k < count && stride != 0 ? element_at<T>(first + k * stride) : pack.lane[0];
  return pack;
}

template <typename T, int Lanes>
FOOTHILL_PORTABLE void store(const Pack<T, Lanes>& pack, std::byte* first, int64_t stride,
                             int count) {
  if (is_one_access<T, Lanes>(first, stride, count)) {
    Transfer<sizeof pack> whole;
    memcpy(&whole, &pack, sizeof pack);
    element_at<decltype(whole)>(first) = whole;
    return;
  }
  FOOTHILL_UNROLL
  for (int k = 0; k < Lanes; ++k) {
    if (k < count) element_at<T>(first + k * stride) = pack.lane[k];
  }
}

template <typename To, typename From, int Lanes>
FOOTHILL_PORTABLE Pack<To, Lanes> cast_each(const Pack<From, Lanes>& pack) {
  if constexpr (std::same_as<To, From>) {
    return pack;
  } else {
    Pack<To, Lanes> converted;
    FOOTHILL_UNROLL
    for (int k = 0; k < Lanes; ++k) converted.lane[k] = cast<To>(pack.lane[k]);
    return converted;
  }
}

template <size_t Bytes>
using Unsigned = std::tuple_element_t<std::countr_zero(Bytes),
                                      std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

/// A type with the size and alignment of T, for kernels that only move elements.
template <typename T>
struct Moved {
  using Word = Unsigned<sizeof(T)>;
};
template <typename T>
struct Moved<Complex<T>> {
  using Word = Complex<Unsigned<sizeof(T)>>;
};
template <typename T>
using WordOf = typename Moved<T>::Word;

/// Calls `visit` with a value of the C++ type of `type`. nvcc cannot compile `with_type`.
template <size_t Index = 0, typename Visit>
void for_type(ElementType type, const Visit& visit) {
  if constexpr (Index < element_type_count) {
    if (index_of(type) == Index) return visit(std::tuple_element_t<Index, ElementTypes>{});
    for_type<Index + 1>(type, visit);
  }
}

template <typename Visit>
void for_word(ElementType type, const Visit& visit) {
  for_type(type, [&](auto element) { visit(WordOf<decltype(element)>{}); });
}

/// The type is not complex.
template <typename Visit>
void for_real_type(ElementType type, const Visit& visit) {
  for_type(type, [&](auto element) {
    if constexpr (!ComplexNumber<decltype(element)>) visit(element);
  });
}

}  // namespace foothill::cuda
