#include "backend/cuda/marks.h"

#include "backend/cuda/device_wide.h"
#include "backend/cuda/kernel.h"

namespace foothill::cuda {
namespace {

/// The zeros are equal, and a NaN differs from itself.
template <typename T>
FOOTHILL_PORTABLE bool differ(T a, T b) {
  if constexpr (ComplexNumber<T>) {
    return differ(a.real, b.real) || differ(a.imaginary, b.imaginary);
  } else if constexpr (HalfNumber<T>) {
    return (a.bits & 0x7fff) > T::infinity || (a.bits != b.bits && !(is_zero(a) && is_zero(b)));
  } else if constexpr (std::same_as<T, Bool>) {
    return is_zero(a) != is_zero(b);
  } else {
    return a != b;
  }
}

/// Each thread marks a pack, and then some of them join those marks into words.
template <typename T>
struct MarkBlock {
  static constexpr int lanes = lanes_of<T>;
  static constexpr int packs_per_word = Marks::word_bits / lanes;
  static constexpr int phases = 2;
  struct Shared {
    uint32_t bits[block_threads];
  };

  Marks marks;
  std::byte* input;
  /// Whether an element is compared with the one before, or with zero.
  bool marks_changes;

  FOOTHILL_PORTABLE uint32_t mark_pack(int64_t first) const {
    const int count = marks.length - first < lanes ? marks.length - first : lanes;
    const auto pack = load<T, lanes>(input + first * sizeof(T), sizeof(T), count);
    T other = marks_changes && first > 0 ? element_at<T>(input + (first - 1) * sizeof(T)) : T{};
    uint32_t bits = marks_changes && first == 0 ? 1 : 0;
    FOOTHILL_UNROLL
    for (int k = 0; k < lanes; ++k) {
      if (k < count && differ(pack.lane[k], other)) bits |= 1U << k;
      if (marks_changes) other = pack.lane[k];
    }
    return bits;
  }

  FOOTHILL_PORTABLE void operator()(int phase, int64_t block, int member, Shared& shared) const {
    if (phase == 0) {
      const int64_t first = (block * block_threads + member) * lanes;
      shared.bits[member] = first < marks.length ? mark_pack(first) : 0;
      return;
    }
    constexpr int words_per_block = block_threads / packs_per_word;
    const int64_t word = block * words_per_block + member;
    if (member >= words_per_block || word * Marks::word_bits >= marks.length) return;
    uint32_t bits = 0;
    for (int k = 0; k < packs_per_word; ++k)
      bits |= shared.bits[member * packs_per_word + k] << (k * lanes);
    marks.words[word] = bits;
    marks.totals[word] = Marks::count_bits(bits);
  }
};

/// Sets the flag of each slice in which an element differs from that of the slice before. Threads
/// that meet at a flag all write the same.
template <typename T>
struct FlagSlices {
  static constexpr int lanes = lanes_of<T>;

  /// Over all slices but the first: the input, and the flags.
  PackWalk walk;
  std::byte* input;
  int64_t slice_stride;
  uint8_t* flags;

  FOOTHILL_PORTABLE void operator()(int64_t pack) const {
    const auto [offsets, first, count] = walk.at(pack);
    const auto own = load<T, lanes>(input + offsets[0], walk.stride(0), count);
    const auto before = load<T, lanes>(input + offsets[0] - slice_stride, walk.stride(0), count);
    bool is_flagged = false;
    FOOTHILL_UNROLL
    for (int k = 0; k < lanes; ++k) {
      if (k >= count || is_flagged || !differ(own.lane[k], before.lane[k])) continue;
      flags[offsets[1] + k * walk.stride(1)] = 1;
      is_flagged = walk.stride(1) == 0;
    }
  }
};

Marks mark(Stream& stream, const Array& input, bool marks_changes) {
  const int64_t words = ceil_divide(input.count(), Marks::word_bits);
  Marks marks{reinterpret_cast<uint32_t*>(stream.temporary(words * sizeof(uint32_t))),
              reinterpret_cast<int64_t*>(stream.temporary(words * sizeof(int64_t))), input.count(),
              0};
  const Array dense = made_dense(stream, input, input.type);
  for_type(input.type, [&](auto element) {
    using Kernel = MarkBlock<decltype(element)>;
    launch_blocks(stream, ceil_divide(marks.length, block_threads * Kernel::lanes),
                  Kernel{marks, dense.data, marks_changes});
  });
  add_up(stream, marks.totals, words);
  marks.count = stream.read<int64_t>(marks.totals + words - 1);
  return marks;
}

}  // namespace

Marks mark_nonzero(Stream& stream, const Array& input) { return mark(stream, input, false); }

Marks mark_run_starts(Stream& stream, const Array& input, std::optional<int> axis) {
  if (!axis || input.shape[*axis] == input.count()) return mark(stream, input, true);
  const int64_t slices = input.shape[*axis];
  const Array flags = stream.temporary(ElementType::uint8, {slices});
  fill(stream, Scalar::of<uint8_t>(1), flags.slice(0, 0, 1));
  if (slices > 1) {
    fill(stream, Scalar::of<uint8_t>(0), flags.slice(0, 1, slices - 1));
    const Array later = input.slice(*axis, 1, slices - 1);
    Array flag_of{nullptr, flags.type, later.shape, Dims::filled(later.shape.size(), 0)};
    flag_of.strides[*axis] = 1;
    for_type(input.type, [&](auto element) {
      using Body = FlagSlices<decltype(element)>;
      const PackWalk walk(simplified_loops(later, flag_of), Body::lanes);
      launch_threads(
          stream, walk.count(),
          Body{walk, later.data, input.strides[*axis], reinterpret_cast<uint8_t*>(flags.data) + 1});
    });
  }
  return mark(stream, flags, false);
}

}  // namespace foothill::cuda
