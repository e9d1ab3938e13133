#include "backend/cpu/simd/weights.h"

#include <cstring>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/weights.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t chunk_vectors = chunk_length / lanes<Floats>;
using Chunk = std::array<hn::Vec<Floats>, chunk_vectors>;

/// Two 4-bit integers.
struct Nibbles {};

template <typename T>
constexpr bool is_scaled = std::same_as<T, int8_t> || std::same_as<T, Nibbles>;

template <typename T>
constexpr int64_t chunk_bytes = std::same_as<T, Nibbles> ? chunk_length / 2
                                                         : chunk_length * sizeof(T);

/// The vector that starts at the `first` nibble.
HWY_INLINE hn::Vec<Floats> load_nibbles(const std::byte* source, int64_t first) {
  const hn::RebindToSigned<Floats> d;
#if HWY_TARGET == HWY_AVX3_DL
  // Each lane gets the bits from its nibble on, of which a lookup heeds only four.
  static constexpr std::array<int32_t, 16> shifts{0,  4,  8,  12, 16, 20, 24, 28,
                                                  32, 36, 40, 44, 48, 52, 56, 60};
  static constexpr std::array<float, 16> values{0,  1,  2,  3,  4,  5,  6,  7,
                                                -8, -7, -6, -5, -4, -3, -2, -1};
  int64_t bits = 0;
  std::memcpy(&bits, source + first / 2, sizeof bits);
  const hn::Indices512<float> indices{_mm512_maskz_multishift_epi64_epi8(
      ~0ULL, hn::LoadU(d, shifts.data()).raw, _mm512_set1_epi64(bits))};
  return hn::TableLookupLanes(hn::LoadU(Floats(), values.data()), indices);
#else
  // Each lane gets the word that holds its nibble, and shifts that to the top and down again.
  static constexpr std::array<int32_t, 8> shifts{28, 24, 20, 16, 12, 8, 4, 0};
  int32_t bits = 0;
  std::memcpy(&bits, source + first / 8 * sizeof bits, sizeof bits);
  return hn::ConvertTo(
      Floats(), hn::ShiftRight<28>(hn::Shl(hn::Set(d, bits), hn::LoadU(d, &shifts[first % 8]))));
#endif
}

template <typename T>
HWY_INLINE Chunk load_chunk(const std::byte* source) {
  Chunk chunk;
  if constexpr (std::same_as<T, Nibbles>) {
    for (int64_t v = 0; v < chunk_vectors; ++v) chunk[v] = load_nibbles(source, v * lanes<Floats>);
    return chunk;
  } else {
    for (int64_t v = 0; v < chunk_vectors; ++v, source += lanes<Floats> * sizeof(T)) {
      if constexpr (std::same_as<T, int8_t>) {
        chunk[v] =
            hn::ConvertTo(Floats(), hn::PromoteTo(hn::RebindToSigned<Floats>(),
                                                  load(hn::Rebind<int8_t, Floats>(), source)));
      } else {
        chunk[v] = load_factors<T>(source);
      }
    }
    return chunk;
  }
}

/// The last, partial chunk of a row, padded with zeros.
template <typename T>
struct OddEnd {
  void take(const std::byte* row, int64_t columns) {
    std::memcpy(bytes.data(), row + columns / chunk_length * chunk_bytes<T>,
                columns % chunk_length * chunk_bytes<T> / chunk_length);
  }

  std::array<std::byte, chunk_bytes<T>> bytes{};
};

constexpr int64_t scale_distance = 4 * cache_line;

/// One for each chunk of a row.
using Scales = std::array<float, longest_stored_row / chunk_length>;

template <typename S>
HWY_NOINLINE void read_scales(float* scales, const StoredRows& rows, int64_t row, int64_t chunks) {
  const Floats d;
  const int64_t step = rows.scales.column_stride;
  if (rows.chunks_per_scale == 1 && step == sizeof(S) && chunks >= lanes<Floats>) {
    const std::byte* source = rows.scales.at(row, rows.chunks_before);
    prefetch(source, scale_distance, chunks * step);
    for (int64_t start = 0; start < chunks; start += lanes<Floats>) {
      const int64_t first = overlapping(start, lanes<Floats>, chunks);
      hn::StoreU(load_floats<S>(source + first * step), d, scales + first);
    }
    return;
  }
  const std::byte* source = rows.scales.at(row, rows.chunks_before / rows.chunks_per_scale);
  int64_t left = rows.chunks_per_scale - rows.chunks_before % rows.chunks_per_scale;
  for (int64_t chunk = 0; chunk < chunks; source += step, left = rows.chunks_per_scale) {
    const float scale = cast<float>(*reinterpret_cast<const S*>(source));
    for (; left > 0 && chunk < chunks; --left) scales[chunk++] = scale;
  }
}

template <typename T>
HWY_INLINE void read_scales(Scales& scales, const StoredRows& rows, int64_t row, int64_t columns) {
  if constexpr (is_scaled<T>) {
    const int64_t chunks = ceil_divide(columns, chunk_length);
    if (rows.scale_type == ElementType::float16)
      return read_scales<Float16>(scales.data(), rows, row, chunks);
    if (rows.scale_type == ElementType::bfloat16)
      return read_scales<BFloat16>(scales.data(), rows, row, chunks);
    read_scales<float>(scales.data(), rows, row, chunks);
  }
}

template <typename T>
void widen(Lines target, const StoredRows& rows, int64_t columns) {
  const Floats d;
  Scales scales;
  const int64_t whole = columns / chunk_length;
  for (int64_t row = 0; row < target.count; ++row) {
    read_scales<T>(scales, rows, row, columns);
    const auto convert = [&, place = target[row]](const std::byte* source, int64_t index) HWY_ATTR {
      const Chunk chunk = load_chunk<T>(source);
      for (int64_t v = 0; v < chunk_vectors; ++v) {
        hn::StoreU(!is_scaled<T> ? chunk[v] : hn::Mul(chunk[v], hn::Set(d, scales[index])), d,
                   place + index * chunk_length + v * lanes<Floats>);
      }
    };
    const std::byte* source = rows.data + row * rows.stride;
    // The rows that the next call will want.
    const int64_t ahead = target.count * rows.stride;
    for (int64_t index = 0; index < whole; ++index) {
      prefetch(source + index * chunk_bytes<T>, ahead, chunk_bytes<T>);
      convert(source + index * chunk_bytes<T>, index);
    }
    if (columns % chunk_length == 0) continue;
    OddEnd<T> end;
    end.take(source, columns);
    convert(end.bytes.data(), whole);
  }
}

/// Memory delivers more to a core that reads several places at once.
constexpr int64_t streams = 4;
constexpr int64_t prefetch_distance = 1024;

template <int64_t Count>
using DotSums = std::array<std::array<hn::Vec<Floats>, Count>, streams>;

template <typename T, int64_t Count>
HWY_INLINE void add_chunks(DotSums<Count>& sums, const std::array<const std::byte*, streams>& rows,
                           int64_t offset, const std::array<Scales, streams>& scales, int64_t index,
                           Lines factors) {
  const Floats d;
#pragma GCC unroll 4
  for (int64_t s = 0; s < streams; ++s) {
    for (int64_t line = 0; line < chunk_bytes<T>; line += cache_line)
      __builtin_prefetch(rows[s] + offset + line + prefetch_distance);
    const Chunk chunk = load_chunk<T>(rows[s] + offset);
#pragma GCC unroll 4
    for (int64_t line = 0; line < Count; ++line) {
      const float* x = factors[line] + index * chunk_length;
      auto sum = !is_scaled<T> ? hn::MulAdd(chunk[0], hn::LoadU(d, x), sums[s][line])
                               : hn::Mul(chunk[0], hn::LoadU(d, x));
      for (int64_t v = 1; v < chunk_vectors; ++v)
        sum = hn::MulAdd(chunk[v], hn::LoadU(d, x + v * lanes<Floats>), sum);
      sums[s][line] =
          !is_scaled<T> ? sum : hn::MulAdd(sum, hn::Set(d, scales[s][index]), sums[s][line]);
    }
  }
}

template <typename T, int64_t Count>
HWY_NOINLINE void add_dots(Lines results, const StoredRows& rows, BlockSize size, Lines factors) {
  const Floats d;
  const int64_t whole = size.columns / chunk_length;
  const int64_t share = ceil_divide(size.rows, streams);
  alignas(cache_line) std::array<Scales, streams> scales;
  std::array<OddEnd<T>, streams> ends;
  // The loops fetch ahead of themselves, which leaves out how each stream begins.
  for (int64_t row = 0; row < size.rows; row += share) {
    if (is_scaled<T>) prefetch(rows.scales.at(row, 0), 0, scale_distance);
    prefetch(rows.data + row * rows.stride, 0, prefetch_distance);
  }
  for (int64_t first = 0; first < share; ++first) {
    DotSums<Count> sums;
    std::array<const std::byte*, streams> sources;
#pragma GCC unroll 4
    for (int64_t s = 0; s < streams; ++s) {
      // Missing rows repeat the last.
      const int64_t row = std::min(first + s * share, size.rows - 1);
      sources[s] = rows.data + row * rows.stride;
      read_scales<T>(scales[s], rows, row, size.columns);
      sums[s].fill(hn::Zero(d));
    }
    // A second turn takes the odd ends, so that the loop is compiled once.
    for (int64_t index = 0, end = whole;; ++end) {
      for (int64_t offset = 0; index < end; ++index, offset += chunk_bytes<T>)
        add_chunks<T, Count>(sums, sources, offset, scales, index, factors);
      if (index * chunk_length >= size.columns) break;
#pragma GCC unroll 4
      for (int64_t s = 0; s < streams; ++s) {
        ends[s].take(sources[s], size.columns);
        sources[s] = ends[s].bytes.data();
      }
    }
#pragma GCC unroll 4
    for (int64_t s = 0; s < streams; ++s) {
      for (int64_t line = 0; line < Count && first + s * share < size.rows; ++line)
        results[line][first + s * share] += hn::GetLane(hn::SumOfLanes(d, sums[s][line]));
    }
  }
}

/// The oldest processors have too few registers to share a load among lines.
template <typename T>
void add_any_dots(Lines results, const StoredRows& rows, BlockSize size, Lines factors) {
  if constexpr (HWY_TARGET != HWY_SSSE3) {
    constexpr std::array by_count{add_dots<T, 1>, add_dots<T, 2>, add_dots<T, 3>,
                                  add_dots<T, most_lines>};
    by_count[factors.count - 1](results, rows, size, factors);
  } else {
    for (int64_t line = 0; line < factors.count; ++line)
      add_dots<T, 1>({results[line], 0, 1}, rows, size, {factors[line], 0, 1});
  }
}

template <typename T>
constexpr WeightKernels kernels_of{widen<T>, add_any_dots<T>};

/// In the order of `Coding`.
constexpr std::array kernels{kernels_of<float>,
                             kernels_of<RoundedFloat<Rounding::hf32>>,
                             kernels_of<RoundedFloat<Rounding::float16>>,
                             kernels_of<RoundedFloat<Rounding::saturated_float16>>,
                             kernels_of<Float16>,
                             kernels_of<BFloat16>,
                             kernels_of<int8_t>,
                             kernels_of<Nibbles>};

}  // namespace

void dot_bytes(int32_t* sums, Block rows, BlockSize size, const int16_t* factors, int64_t lines) {
  const hn::ScalableTag<int32_t> d;
  const hn::ScalableTag<int16_t> halves;
  const int64_t share = ceil_divide(size.rows, streams);
  for (int64_t first = 0; first < share; ++first) {
    std::array<const int8_t*, streams> sources;
    for (int64_t s = 0; s < streams; ++s) {
      // Missing rows repeat the last.
      const int64_t row = std::min(first + s * share, size.rows - 1);
      sources[s] = reinterpret_cast<const int8_t*>(rows.at(row, 0));
    }
    for (int64_t line = 0; line < lines; ++line) {
      const int16_t* x = factors + line * size.columns;
      std::array<hn::Vec<decltype(d)>, streams> even;
      even.fill(hn::Zero(d));
      auto odd = even;
      const int64_t whole = size.columns - size.columns % lanes<decltype(halves)>;
      for (int64_t k = 0; k < whole; k += lanes<decltype(halves)>) {
#pragma GCC unroll 4
        for (int64_t s = 0; s < streams; ++s) {
          __builtin_prefetch(sources[s] + k + prefetch_distance);
          const auto weights = hn::PromoteTo(
              halves, hn::LoadU(hn::Rebind<int8_t, decltype(halves)>(), sources[s] + k));
          even[s] =
              hn::ReorderWidenMulAccumulate(d, weights, hn::LoadU(halves, x + k), even[s], odd[s]);
        }
      }
      // Unsigned, as sums wrap round.
      auto* own = reinterpret_cast<uint32_t*>(sums + line * size.rows);
#pragma GCC unroll 4
      for (int64_t s = 0; s < streams; ++s) {
        uint32_t dot = hn::GetLane(hn::SumOfLanes(d, hn::Add(even[s], odd[s])));
        for (int64_t k = whole; k < size.columns; ++k) dot += sources[s][k] * x[k];
        if (first + s * share < size.rows) own[first + s * share] += dot;
      }
    }
  }
}

const WeightKernels* find_weight_kernels(Coding coding) {
  return &kernels[static_cast<size_t>(coding)];
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_weight_kernels);
HWY_EXPORT(dot_bytes);

void add_byte_dots(int32_t* sums, Block rows, BlockSize size, const int16_t* factors,
                   int64_t lines) {
  HWY_DYNAMIC_DISPATCH(dot_bytes)(sums, rows, size, factors, lines);
}

const WeightKernels& weight_kernels(Coding coding) {
  return *HWY_DYNAMIC_DISPATCH(find_weight_kernels)(coding);
}

}  // namespace foothill::cpu::simd
#endif
