#include "backend/cpu/simd/pixels.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/pixels.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/narrowing-inl.h"
#include "backend/cpu/simd/rounding-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

constexpr int64_t width = lanes<Floats>;
/// The side of the squares that are transposed.
constexpr int64_t quad = 4;

template <class D>
using Quad = std::array<hn::Vec<D>, quad>;

/// Transposes the square in each 128-bit block.
template <class D>
HWY_INLINE Quad<D> transposed(D d, const Quad<D>& v) {
  const auto shuffled = [d](const Quad<D>& u) HWY_ATTR {
    return Quad<D>{hn::InterleaveLower(d, u[0], u[2]), hn::InterleaveUpper(d, u[0], u[2]),
                   hn::InterleaveLower(d, u[1], u[3]), hn::InterleaveUpper(d, u[1], u[3])};
  };
  return shuffled(shuffled(v));
}

/// Four elements of each of some planes, from `first` on. Those past `count` repeat the last.
template <typename T, class D>
HWY_INLINE hn::Vec<D> load_quads(D d, const std::byte* stored, int64_t stride, int64_t first,
                                 int64_t count) {
  if constexpr (lanes<D> == quad) {
    return load_floats<T, D>(stored + std::min(first, count - 1) * stride);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_quads<T>(half, stored, stride, first + lanes<D> / 2, count),
                       load_quads<T>(half, stored, stride, first, count));
  }
}

template <typename T, Rounding Kind>
struct Loading {
  using Stored = T;
  /// Whichever side is written gets whole vectors, as stores are scarcer than loads.
  static constexpr int64_t planes = width;

  static HWY_INLINE void put(hn::Vec<Floats> value, std::byte* floats) {
    if constexpr (Kind != Rounding::none) value = round_lanes<Kind>(value);
    store(Floats(), value, floats);
  }

  HWY_INLINE void move_vector(std::byte* stored, std::byte* floats, int64_t /*channel*/) const {
    put(load_floats<T>(stored), floats);
  }

  HWY_INLINE void start_last_vector(std::byte* floats) const { put(hn::Zero(Floats()), floats); }

  HWY_INLINE void move_some(std::byte* stored, int64_t stride, int64_t count, std::byte* floats,
                            int64_t channel) const {
    std::array<T, width> some{};
    for (int64_t k = 0; k < count; ++k) std::memcpy(&some[k], stored + k * stride, sizeof(T));
    move_vector(reinterpret_cast<std::byte*>(some.data()), floats, channel);
  }

  HWY_INLINE void move_run(std::byte* stored, int64_t stride, int64_t count, std::byte* floats,
                           PixelMove::Axis run, int64_t /*channel*/) const {
    const Floats d;
    for (int64_t done = 0; done < run.extent; done += quad) {
      const int64_t first = overlapping(done, quad, run.extent);
      Quad<Floats> v;
#pragma GCC unroll 4
      for (int k = 0; k < quad; ++k)
        v[k] = load_quads<T>(d, stored + first * sizeof(T), stride, k, count);
      v = transposed(d, v);
#pragma GCC unroll 4
      for (int k = 0; k < quad; ++k) {
        put(count == width ? v[k] : hn::IfThenElseZero(hn::FirstN(d, count), v[k]),
            floats + (first + k) * run.float_stride);
      }
    }
  }
};

template <typename T>
struct Storing {
  using Stored = T;
  static constexpr int64_t planes = quad;

  HWY_INLINE void move_vector(std::byte* stored, std::byte* floats, int64_t channel) const {
    const Floats d;
    const auto sums = load(d, floats);
    store_narrowed<T>(d, bias != nullptr ? hn::Add(sums, hn::LoadU(d, bias + channel)) : sums,
                      stored);
  }

  HWY_INLINE void start_last_vector(std::byte* /*floats*/) const {}

  HWY_INLINE void move_some(std::byte* stored, int64_t stride, int64_t count, std::byte* floats,
                            int64_t channel) const {
    std::array<T, width> some;
    move_vector(reinterpret_cast<std::byte*>(some.data()), floats, channel);
    for (int64_t k = 0; k < count; ++k) std::memcpy(stored + k * stride, &some[k], sizeof(T));
  }

  template <class D>
  HWY_INLINE void move_squares(D d, std::byte* stored, int64_t stride, int64_t count,
                               std::byte* floats, int64_t pixel_stride, int64_t channel) const {
    Quad<D> v;
#pragma GCC unroll 4
    for (int k = 0; k < quad; ++k) {
      v[k] = load_blocks(d, floats + k * pixel_stride, quad * pixel_stride);
      if (bias != nullptr) v[k] = hn::Add(v[k], hn::LoadDup128(d, bias + channel));
    }
    v = transposed(d, v);
#pragma GCC unroll 4
    for (int k = 0; k < quad; ++k) {
      if (k < count) store_narrowed<T>(d, v[k], stored + k * stride);
    }
  }

  HWY_INLINE void move_run(std::byte* stored, int64_t stride, int64_t count, std::byte* floats,
                           PixelMove::Axis run, int64_t channel) const {
    int64_t done = 0;
    for (; done + width <= run.extent; done += width) {
      move_squares(Floats(), stored + done * sizeof(T), stride, count,
                   floats + done * run.float_stride, run.float_stride, channel);
    }
    for (; done < run.extent; done += quad) {
      const int64_t first = overlapping(done, quad, run.extent);
      move_squares(hn::FixedTag<float, quad>(), stored + first * sizeof(T), stride, count,
                   floats + first * run.float_stride, run.float_stride, channel);
    }
  }

  const float* bias;
};

/// Moves `count` planes from `channel` on.
template <class Mover>
HWY_INLINE void move_planes(const PixelMove& move, Mover mover, int64_t channel, int64_t count) {
  const auto [outer, middle, run] = move.axes;
  std::byte* const planes = move.stored + channel * move.channel_stride;
  std::byte* const pixels =
      move.floats + channel / width * move.vector_stride + channel % width * sizeof(float);
  for (int64_t i = 0; i < outer.extent; ++i) {
    for (int64_t j = 0; j < middle.extent; ++j) {
      std::byte* const stored = planes + i * outer.stored_stride + j * middle.stored_stride;
      mover.move_run(stored, move.channel_stride, count,
                     pixels + i * outer.float_stride + j * middle.float_stride, run, channel);
    }
  }
}

template <class Mover>
HWY_INLINE void move_by_planes(const PixelMove& move, Mover mover) {
  int64_t channel = 0;
  for (; channel + Mover::planes <= move.channels; channel += Mover::planes)
    move_planes(move, mover, channel, Mover::planes);
  if (channel < move.channels) move_planes(move, mover, channel, move.channels - channel);
}

template <class Mover>
HWY_INLINE void move_by_pixels(const PixelMove& move, Mover mover) {
  constexpr int64_t size = sizeof(typename Mover::Stored);
  const auto [outer, middle, run] = move.axes;
  const int64_t stride = move.channel_stride;
  const int64_t whole = stride == size ? move.channels / width * width : 0;
  const bool overlaps = whole > 0 && move.vector_stride == width * sizeof(float);
  const int64_t last = move.channels - width;
  for (int64_t i = 0; i < outer.extent; ++i) {
    for (int64_t j = 0; j < middle.extent; ++j) {
      std::byte* stored = move.stored + i * outer.stored_stride + j * middle.stored_stride;
      std::byte* pixel = move.floats + i * outer.float_stride + j * middle.float_stride;
      for (int64_t k = 0; k < run.extent; ++k) {
        std::byte* floats = pixel;
        int64_t channel = 0;
        for (; channel < whole; channel += width, floats += move.vector_stride)
          mover.move_vector(stored + channel * size, floats, channel);
        if (overlaps && channel < move.channels) {
          mover.start_last_vector(floats);
          mover.move_vector(stored + last * size, pixel + last * sizeof(float), last);
          channel = move.channels;
        }
        for (; channel < move.channels; channel += width, floats += move.vector_stride) {
          mover.move_some(stored + channel * stride, stride,
                          std::min(width, move.channels - channel), floats, channel);
        }
        stored += run.stored_stride;
        pixel += run.float_stride;
      }
    }
  }
}

template <class Mover>
HWY_NOINLINE void move_pixels(const PixelMove& given, Mover mover) {
  // A byte store could change one that is only referred to.
  const PixelMove move = given;
  const PixelMove::Axis run = move.axes.back();
  if (run.stored_stride == sizeof(typename Mover::Stored) && run.extent >= quad)
    return move_by_planes(move, mover);
  move_by_pixels(move, mover);
}

/// The rarer roundings are not worth kernels of their own.
void round_to_halves(const PixelMove& move, Rounding rounding) {
  const Floats d;
  const auto [outer, middle, run] = move.axes;
  for (int64_t row = 0; row < outer.extent * middle.extent; ++row) {
    std::byte* floats = move.floats + row / middle.extent * outer.float_stride +
                        row % middle.extent * middle.float_stride;
    for (int64_t k = 0; k < run.extent; ++k) {
      for (int64_t v = 0; v * width < move.channels; ++v) {
        std::byte* place = floats + k * run.float_stride + v * move.vector_stride;
        store(d,
              rounding == Rounding::float16
                  ? round_lanes<Rounding::float16>(load(d, place))
                  : round_lanes<Rounding::saturated_float16>(load(d, place)),
              place);
      }
    }
  }
}

template <typename T>
void load_pixels(const PixelMove& move, Rounding rounding) {
  constexpr bool rounds = std::same_as<T, float>;
  if (rounds && rounding == Rounding::hf32)
    return move_pixels(move, Loading<float, Rounding::hf32>());
  move_pixels(move, Loading<T, Rounding::none>());
  if (rounds && rounding != Rounding::none) round_to_halves(move, rounding);
}

template <typename T>
void store_pixels(const PixelMove& move, const float* bias) {
  move_pixels(move, Storing<T>{bias});
}

template <typename T>
constexpr PixelKernels kernels_of{load_pixels<T>, store_pixels<T>};

}  // namespace

PixelKernels find_pixel_kernels(ElementType type) {
  if (type == ElementType::float32) return kernels_of<float>;
  return type == ElementType::float16 ? kernels_of<Float16> : kernels_of<BFloat16>;
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_pixel_kernels);

PixelKernels pixel_kernels(ElementType type) {
  return HWY_DYNAMIC_DISPATCH(find_pixel_kernels)(type);
}

}  // namespace foothill::cpu::simd
#endif
