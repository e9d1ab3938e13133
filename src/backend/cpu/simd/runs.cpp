#include "backend/cpu/simd/runs.h"

#include <bit>
#include <cstring>
#include <limits>

#include "backend/cpu/compact/bits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/runs.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// With up to this many marks in a word, visiting each beats shuffling every vector.
constexpr int sparse_marks = 4;

/// Comparisons prefetch this far ahead, so that memory stays busy while results are written.
constexpr int64_t lead = 8 * kibibyte;

template <typename T, class D>
HWY_INLINE hn::Mask<D> equal(D d, hn::Vec<D> a, hn::Vec<D> b) {
  if constexpr (std::same_as<T, Bool>) {
    return hn::Not(hn::Xor(hn::Eq(a, hn::Zero(d)), hn::Eq(b, hn::Zero(d))));
  } else if constexpr (HalfNumber<T>) {
    const auto magnitude = hn::Set(d, 0x7fff);
    const auto both_zero = hn::Eq(hn::And(hn::Or(a, b), magnitude), hn::Zero(d));
    const auto is_nan = hn::Gt(hn::And(a, magnitude), hn::Set(d, infinity_bits<T>));
    return hn::AndNot(is_nan, hn::Or(hn::Eq(a, b), both_zero));
  } else {
    return hn::Eq(a, b);
  }
}

template <typename T>
HWY_INLINE uint64_t word_of_differences(const std::byte* a, const std::byte* b) {
  using Lane = std::conditional_t<std::floating_point<T>, T, hwy::SignedFromSize<sizeof(T)>>;
  const hn::ScalableTag<Lane> d;
  uint64_t same = 0;
#pragma GCC unroll 16
  for (int64_t k = 0; k < word_bits; k += lanes<decltype(d)>) {
    uint64_t bits = 0;
    hn::StoreMaskBits(d, equal<T>(d, load(d, a + k * sizeof(T)), load(d, b + k * sizeof(T))),
                      reinterpret_cast<uint8_t*>(&bits));
    same |= bits << k;
  }
  return ~same;
}

template <typename T>
void find_differences(uint64_t* marks, const std::byte* a, const std::byte* b, int64_t count) {
  constexpr int64_t word_bytes = word_bits * sizeof(T);
  const int64_t words = count / word_bits;
  for (int64_t word = 0; word < words; ++word) {
    prefetch(a + word * word_bytes, lead, word_bytes);
    marks[word] = word_of_differences<T>(a + word * word_bytes, b + word * word_bytes);
  }
  if (const int64_t rest = count % word_bits; rest > 0) {
    std::array<std::byte, 2 * word_bytes> padded{};
    std::memcpy(padded.data(), a + words * word_bytes, rest * sizeof(T));
    std::memcpy(padded.data() + word_bytes, b + words * word_bytes, rest * sizeof(T));
    marks[words] =
        word_of_differences<T>(padded.data(), padded.data() + word_bytes) & low_bits(rest);
  }
}

constexpr auto difference_finders = tabulate_types([]<typename T>() -> DifferenceFinder {
  if constexpr (ComplexNumber<T>) {
    return nullptr;
  } else if constexpr (std::integral<T>) {
    return find_differences<std::make_signed_t<T>>;
  } else {
    return find_differences<T>;
  }
});

/// For each byte of marks, the count of set bits up to each bit.
alignas(cache_line) constexpr auto running_counts = [] {
  std::array<std::array<int64_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (int bit = 0; bit < 8; ++bit) table[byte][bit] = std::popcount(byte & low_bits(bit + 1));
  }
  return table;
}();

/// For each choice among some lanes, the shuffle of their parts that brings those to the front.
template <int Lanes, int Parts>
alignas(cache_line) constexpr auto compressions = [] {
  std::array<std::array<uint8_t, Lanes * Parts>, 1 << Lanes> table{};
  for (int marks = 0; marks < 1 << Lanes; ++marks) {
    for (int part = 0, found = 0; part < Lanes * Parts; ++part) {
      if ((marks >> part / Parts & 1) != 0) table[marks][found++] = part;
    }
  }
  return table;
}();

/// The vectors that this target compresses best.
template <typename Lane>
using Compressible =
    std::conditional_t<HWY_TARGET == HWY_AVX3_DL, hn::ScalableTag<Lane>, hn::CappedTag<Lane, 8>>;

/// Stores the lanes that the low bits of `marks` choose, and junk after them. Returns their end.
template <class D>
HWY_INLINE std::byte* store_marked([[maybe_unused]] D d, hn::Vec<D> items, uint64_t marks,
                                   std::byte* kept) {
  constexpr int64_t width = sizeof(hn::TFromD<D>);
  marks &= low_bits(lanes<D>);
#if HWY_TARGET == HWY_AVX3_DL
  // Highway 1.0 picks the forms that Zen 4 runs slowly: straight to memory, or zeroing.
  if constexpr (width == 1) items.raw = _mm512_mask_compress_epi8(items.raw, marks, items.raw);
  if constexpr (width == 2) items.raw = _mm512_mask_compress_epi16(items.raw, marks, items.raw);
  if constexpr (width == 4) items.raw = _mm512_mask_compress_epi32(items.raw, marks, items.raw);
  if constexpr (width == 8) items.raw = _mm512_mask_compress_epi64(items.raw, marks, items.raw);
  store(d, items, kept);
#else
  // Under g++, Highway 1.0 copies its own tables to the stack for each vector.
  if constexpr (lanes<D> == block_lanes<D>) {
    const hn::Repartition<uint8_t, D> bytes;
    const auto order = hn::LoadU(bytes, compressions<lanes<D>, width>[marks].data());
    store(bytes, hn::TableLookupBytes(hn::BitCast(bytes, items), order), kept);
  } else {
    const hn::Repartition<uint32_t, D> parts;
    const hn::Rebind<uint8_t, decltype(parts)> bytes;
    const auto order = hn::LoadU(bytes, compressions<lanes<D>, width / 4>[marks].data());
    const auto indices = hn::IndicesFromVec(parts, hn::PromoteTo(parts, order));
    store(parts, hn::TableLookupLanes(hn::BitCast(parts, items), indices), kept);
  }
#endif
  return kept + width * std::popcount(marks);
}

/// Calls `visit` with the place of each of a few marks, and then with junk places within the word.
/// A loop that stopped at the last mark would be mispredicted.
HWY_INLINE void visit_sparse(uint64_t word, auto visit) {
  for (int k = 0; k < sparse_marks; ++k, word &= word - 1)
    visit(k, int64_t{std::countr_zero(word | uint64_t{1} << 63)});
}

template <int Width>
void compress_elements(std::byte* kept, const std::byte* items, const uint64_t* marks,
                       int64_t count) {
  for (int64_t first = 0; first < count; first += word_bits) {
    uint64_t word = marks[first / word_bits];
    if (word == 0) continue;
    const std::byte* from = items + first * Width;
    if (Width > 8 || first + word_bits > count) {
      for (; word != 0; word &= word - 1, kept += Width)
        std::memcpy(kept, from + int64_t{std::countr_zero(word)} * Width, Width);
    } else if (std::popcount(word) <= sparse_marks) {
      visit_sparse(word, [=](int64_t k, int64_t place) {
        std::memcpy(kept + k * Width, from + place * Width, Width);
      });
      kept += int64_t{std::popcount(word)} * Width;
    } else if (word == ~uint64_t{0}) {
      const hn::ScalableTag<uint8_t> d;
      for (int64_t k = 0; k < word_bits * Width; k += lanes<decltype(d)>)
        store(d, load(d, from + k), kept + k);
      kept += word_bits * Width;
    } else if constexpr (Width <= 8) {
      const Compressible<hwy::UnsignedFromSize<Width>> d;
#pragma GCC unroll 16
      for (int64_t k = 0; k < word_bits; k += lanes<decltype(d)>)
        kept = store_marked(d, load(d, from + k * Width), word >> k, kept);
    }
  }
}

}  // namespace

DifferenceFinder find_difference_finder(ElementType type) {
  return difference_finders[index_of(type)];
}

int64_t count_marks(const uint64_t* marks, int64_t count) {
  int64_t total = 0;
  for (int64_t word = 0; word < count / word_bits; ++word) total += std::popcount(marks[word]);
  const int64_t rest = count % word_bits;
  return rest == 0 ? total : total + std::popcount(marks[count / word_bits] & low_bits(rest));
}

void compress(std::byte* kept, const std::byte* items, const uint64_t* marks, int64_t count,
              int64_t item_bytes) {
  switch (item_bytes) {
    case 1: return compress_elements<1>(kept, items, marks, count);
    case 2: return compress_elements<2>(kept, items, marks, count);
    case 4: return compress_elements<4>(kept, items, marks, count);
    case 8: return compress_elements<8>(kept, items, marks, count);
    case 16: return compress_elements<16>(kept, items, marks, count);
    default: break;
  }
  // Short items go as whole vectors, wherever those stay inside the input.
  const hn::ScalableTag<uint8_t> d;
  constexpr int64_t step = lanes<decltype(d)>;
  const int64_t last_padded =
      item_bytes < long_run_bytes ? count * item_bytes - round_up(item_bytes, step) : -1;
  for (int64_t first = 0; first < count; first += word_bits) {
    for (uint64_t word = marks[first / word_bits]; word != 0; word &= word - 1) {
      const int64_t offset = (first + std::countr_zero(word)) * item_bytes;
      if (offset <= last_padded) {
        for (int64_t k = 0; k < item_bytes; k += step)
          store(d, load(d, items + offset + k), kept + k);
      } else {
        std::memcpy(kept, items + offset, item_bytes);
      }
      kept += item_bytes;
    }
  }
}

void number_runs(int64_t* numbers, const uint64_t* marks, int64_t count, int64_t current,
                 Stores stores) {
  const hn::CappedTag<int64_t, 8> d;
  const auto* mark_bytes = reinterpret_cast<const uint8_t*>(marks);
  auto base = hn::Set(d, current);
  for (int64_t first = 0; first < count; first += 8) {
    const auto& counts = running_counts[mark_bytes[first / 8]];
    for (int64_t k = 0; k < 8; k += lanes<decltype(d)>) {
      const auto sums = hn::Add(base, hn::Load(d, &counts[k]));
      int64_t* to = numbers + first + k;
      stores == Stores::streamed ? hn::Stream(sums, d, to) : hn::StoreU(sums, d, to);
    }
    base = hn::Add(base, hn::Set(d, counts[7]));
  }
}

int64_t list_marks(MarkPlaces& places, const uint64_t* marks, int64_t count) {
  const Compressible<uint16_t> d;
  const auto ramp = hn::Iota(d, 0);
  int64_t found = 0;
  for (int64_t first = 0; first < count; first += word_bits) {
    const uint64_t word = marks[first / word_bits];
    if (word == 0) continue;
    uint16_t* next = &places[found];
    found += std::popcount(word);
    if (std::popcount(word) <= sparse_marks) {
      visit_sparse(word, [=](int64_t k, int64_t place) { next[k] = first + place; });
      continue;
    }
    auto* end = reinterpret_cast<std::byte*>(next);
    auto offered = hn::Add(ramp, hn::Set(d, first));
#pragma GCC unroll 8
    for (int64_t k = 0; k < word_bits; k += lanes<decltype(d)>) {
      end = store_marked(d, offered, word >> k, end);
      offered = hn::Add(offered, hn::Set(d, lanes<decltype(d)>));
    }
  }
  return found;
}

int64_t measure_runs(int64_t* lengths, const uint64_t* marks, int64_t count, int64_t previous) {
  MarkPlaces positions;
  const int64_t found = list_marks(positions, marks, count);
  if (found == 0) return 0;

  const hn::ScalableTag<int64_t> wide;
  const hn::Rebind<int32_t, decltype(wide)> half_width;
  const hn::Rebind<uint16_t, decltype(wide)> narrow;
  lengths[0] = positions[0] - previous;
  for (int64_t k = 1; k < found; k += lanes<decltype(wide)>) {
    const auto steps =
        hn::Sub(hn::LoadU(narrow, &positions[k]), hn::LoadU(narrow, &positions[k - 1]));
    hn::StoreU(hn::PromoteTo(wide, hn::PromoteTo(half_width, steps)), wide, lengths + k);
  }
  return found;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_difference_finder);
HWY_EXPORT(count_marks);
HWY_EXPORT(compress);
HWY_EXPORT(number_runs);
HWY_EXPORT(list_marks);
HWY_EXPORT(measure_runs);

DifferenceFinder difference_finder(ElementType type) {
  return HWY_DYNAMIC_DISPATCH(find_difference_finder)(type);
}

int64_t count_marks(const uint64_t* marks, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(count_marks)(marks, count);
}

void compress(std::byte* kept, const std::byte* items, const uint64_t* marks, int64_t count,
              int64_t item_bytes) {
  HWY_DYNAMIC_DISPATCH(compress)(kept, items, marks, count, item_bytes);
}

void number_runs(int64_t* numbers, const uint64_t* marks, int64_t count, int64_t current,
                 Stores stores) {
  HWY_DYNAMIC_DISPATCH(number_runs)(numbers, marks, count, current, stores);
}

int64_t list_marks(MarkPlaces& places, const uint64_t* marks, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(list_marks)(places, marks, count);
}

int64_t measure_runs(int64_t* lengths, const uint64_t* marks, int64_t count, int64_t previous) {
  return HWY_DYNAMIC_DISPATCH(measure_runs)(lengths, marks, count, previous);
}

}  // namespace foothill::cpu::simd
#endif
