#include "backend/cpu/simd/panels.h"

#include <cstring>

#include "core/arithmetic.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/panels.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t width = lanes<Floats>;

using VectorBytes = std::array<std::byte, sizeof(hn::Vec<Floats>)>;

/// With zeros after them.
HWY_INLINE const std::byte* padded_copy(VectorBytes& room, const std::byte* source, int64_t bytes) {
  const hn::ScalableTag<uint8_t> d;
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3) {
    store(d, hn::MaskedLoad(hn::FirstN(d, bytes), d, reinterpret_cast<const uint8_t*>(source)),
          room.data());
  } else {
    room = {};
    std::memcpy(room.data(), source, bytes);
  }
  return room.data();
}

/// Reads no more than `count` elements, and gives zeros for the rest.
template <typename T>
HWY_INLINE hn::Vec<Floats> load_some(const std::byte* source, int64_t count) {
  if (count >= width) return load_factors<T>(source);
  VectorBytes room;
  return load_factors<T>(padded_copy(room, source, count * sizeof(T)));
}

/// `make_vector` is given the starts of a group of runs, which are null past the last, a column,
/// and how many follow that.
template <int64_t Group, int64_t Width>
HWY_INLINE void pack_groups(std::byte* panels, Runs runs, int64_t depth, int64_t panel_columns,
                            auto make_vector) {
  const int64_t padded = round_up(runs.size.columns, width);
  const auto start = [&](int64_t run) { return runs.starts[std::min(run, runs.size.rows - 1)]; };
  for (int64_t k = 0; k < depth; ++k) {
    std::array<const std::byte*, Group> sources{};
    for (int64_t run = k * Group; run < std::min((k + 1) * Group, runs.size.rows); ++run)
      sources[run - k * Group] = runs.data + runs.starts[run];
    const int64_t ahead = start((k + 4) * Group) - start(k * Group);
    for (int64_t side = 0; side < padded; side += panel_columns) {
      const int64_t columns = std::min(panel_columns, padded - side);
      float* place = reinterpret_cast<float*>(panels) + side * depth + k * columns;
      for (int64_t column = side; column < side + columns; column += width, place += width) {
        for (const std::byte* source : sources) prefetch(source, ahead + column * Width);
        hn::StoreU(make_vector(sources, column, runs.size.columns - column), Floats(), place);
      }
    }
  }
}

template <typename T>
void pack(std::byte* panels, Runs runs, int64_t panel_columns) {
  pack_groups<1, sizeof(T)>(panels, runs, runs.size.rows, panel_columns,
                            [](const auto& sources, int64_t column, int64_t count) HWY_ATTR {
                              return load_some<T>(sources[0] + column * sizeof(T), count);
                            });
}

template <typename T>
void pack_words(std::byte* panels, Runs runs, int64_t depth, int64_t panel_columns) {
  constexpr int group = sizeof(uint32_t) / sizeof(T);
  const auto interleaved = [](const auto& sources, int64_t column, int64_t count) HWY_ATTR {
    const hn::RebindToUnsigned<Floats> d;
    auto words = hn::Zero(d);
    for (int run = group - 1; run >= 0; --run) {
      if (sources[run] == nullptr) continue;
      const std::byte* source = sources[run] + column * sizeof(T);
      VectorBytes room;
      if (count < width) source = padded_copy(room, source, count * sizeof(T));
      words = hn::Or(hn::ShiftLeft<8 * sizeof(T)>(words),
                     hn::PromoteTo(d, load(hn::Rebind<T, Floats>(), source)));
    }
    return hn::BitCast(Floats(), words);
  };
  pack_groups<group, sizeof(T)>(panels, runs, depth, panel_columns, interleaved);
}

template <typename T, int64_t Depth>
HWY_INLINE void add_runs(Lines sums, Runs runs, Lines factors, int64_t first) {
  const Floats d;
  std::array<const std::byte*, Depth> sources;
  for (int64_t k = 0; k < Depth; ++k) sources[k] = runs.data + runs.starts[first + k];
  const int64_t ahead =
      runs.starts[std::min(first + Depth, runs.size.rows - 1)] - runs.starts[first];
  for (int64_t column = 0; column < runs.size.columns; column += width) {
    std::array<hn::Vec<Floats>, Depth> values;
#pragma GCC unroll 8
    for (int64_t k = 0; k < Depth; ++k) {
      prefetch(sources[k] + column * sizeof(T), ahead);
      values[k] = load_some<T>(sources[k] + column * sizeof(T), runs.size.columns - column);
    }
    for (int64_t line = 0; line < sums.count; ++line) {
      auto sum = hn::LoadU(d, sums[line] + column);
#pragma GCC unroll 8
      for (int64_t k = 0; k < Depth; ++k)
        sum = hn::MulAdd(values[k], hn::Set(d, factors[line][first + k]), sum);
      hn::StoreU(sum, d, sums[line] + column);
    }
  }
}

/// For runs that are in the cache. The sums of a few columns stay in registers.
template <typename T, int64_t Count = most_lines>
void add_short_runs(Lines sums, Runs runs, Lines factors) {
  if constexpr (Count > 1) {
    if (sums.count < Count) return add_short_runs<T, Count - 1>(sums, runs, factors);
  }
  const Floats d;
  constexpr int64_t vectors = std::min<int64_t>(chunk_length / width, Count > 3 ? 2 : 4);
  for (int64_t column = 0; column < runs.size.columns; column += vectors * width) {
    std::array<std::array<hn::Vec<Floats>, vectors>, Count> totals;
    for (int64_t k = 0; k < Count * vectors; ++k)
      totals[k / vectors][k % vectors] =
          hn::LoadU(d, sums[k / vectors] + column + k % vectors * width);
    for (int64_t k = 0; k < runs.size.rows; ++k) {
      for (int64_t v = 0; v < vectors; ++v) {
        const auto values =
            load_factors<T>(runs.data + runs.starts[k] + (column + v * width) * sizeof(T));
        for (int64_t line = 0; line < Count; ++line)
          totals[line][v] = hn::MulAdd(values, hn::Set(d, factors[line][k]), totals[line][v]);
      }
    }
    for (int64_t k = 0; k < Count * vectors; ++k)
      hn::StoreU(totals[k / vectors][k % vectors], d,
                 sums[k / vectors] + column + k % vectors * width);
  }
}

template <typename T>
void add_multiples(Lines sums, Runs runs, Lines factors) {
  constexpr int64_t longest_short_run = 256;
  if constexpr (FloatNumber<T>) {
    if (runs.size.columns <= longest_short_run && runs.size.columns % chunk_length == 0 &&
        sums.count <= most_lines)
      return add_short_runs<T>(sums, runs, factors);
  }
  constexpr int64_t together = 8;
  int64_t k = 0;
  for (; k + together <= runs.size.rows; k += together)
    add_runs<T, together>(sums, runs, factors, k);
  for (; k < runs.size.rows; ++k) add_runs<T, 1>(sums, runs, factors, k);
}

template <typename T>
void round_in_place(std::byte* floats, int64_t count) {
  const Floats d;
  for (; count >= width; count -= width, floats += width * sizeof(float))
    store(d, load_factors<T>(floats), floats);
  if (count == 0) return;
  std::array<float, width> rest;
  hn::StoreU(load_some<T>(floats, count), d, rest.data());
  std::memcpy(floats, rest.data(), count * sizeof(float));
}

template <typename T>
constexpr PanelKernels kernels_of{pack<T>, add_multiples<T>,
                                  HalfNumber<T> ? nullptr : round_in_place<T>};

/// In the order of `Coding`.
constexpr std::array kernels{kernels_of<float>,
                             kernels_of<RoundedFloat<Rounding::hf32>>,
                             kernels_of<RoundedFloat<Rounding::float16>>,
                             kernels_of<RoundedFloat<Rounding::saturated_float16>>,
                             kernels_of<Float16>,
                             kernels_of<BFloat16>};

}  // namespace

const PanelKernels* find_panel_kernels(Coding coding) {
  return &kernels[static_cast<size_t>(coding)];
}

void pack_in_words(std::byte* panels, Runs runs, int element_bytes, int64_t depth,
                   int64_t panel_columns) {
  (element_bytes == 1 ? pack_words<uint8_t> : pack_words<uint16_t>)(panels, runs, depth,
                                                                    panel_columns);
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_panel_kernels);
HWY_EXPORT(pack_in_words);

const PanelKernels& panel_kernels(Coding coding) {
  return *HWY_DYNAMIC_DISPATCH(find_panel_kernels)(coding);
}

void pack_narrow(std::byte* panels, Runs runs, int element_bytes, int64_t depth,
                 int64_t panel_columns) {
  HWY_DYNAMIC_DISPATCH(pack_in_words)(panels, runs, element_bytes, depth, panel_columns);
}

}  // namespace foothill::cpu::simd
#endif
