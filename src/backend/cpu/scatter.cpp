#include "backend/cpu/cache.h"
#include "backend/cpu/lookup.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/threads.h"
#include "core/arithmetic.h"
#include "plan/functions.h"

namespace foothill::cpu {
namespace {

struct Replace {};

template <typename Function, typename T>
T combined(T held, T update) {
  if constexpr (std::same_as<Function, Replace>) {
    return update;
  } else if constexpr (std::same_as<T, Bool>) {
    return cast<T>(Function::apply(cast<int32_t>(held), cast<int32_t>(update)));
  } else if constexpr (HalfNumber<T>) {
    return cast<T>(Function::apply(held.to_float(), update.to_float()));
  } else if constexpr (std::same_as<T, Complex<Float16>>) {
    return cast<T>(combined<Function>(cast<Complex<float>>(held), cast<Complex<float>>(update)));
  } else {
    return OnElements<Function>::apply(held, update);
  }
}

template <typename Function, typename T>
void scatter_strip(LookupStrip strip) {
  const auto combine = [](std::byte* place, const std::byte* update) {
    auto* held = reinterpret_cast<T*>(place);
    *held = combined<Function>(*held, *reinterpret_cast<const T*>(update));
  };
  if (strip.slice_length == 1) {
    for (int64_t k = 0; k < strip.entries; ++k) combine(strip.table_slice(k), strip.data_slice(k));
    return;
  }
  const bool contiguous =
      strip.table_slice_stride == sizeof(T) && strip.data_slice_stride == sizeof(T);
  for (int64_t entry = 0; entry < strip.entries; ++entry) {
    std::byte* __restrict to = strip.table_slice(entry);
    const std::byte* __restrict from = strip.data_slice(entry);
    if (contiguous) {
      for (int64_t k = 0; k < strip.slice_length; ++k)
        combine(to + k * sizeof(T), from + k * sizeof(T));
    } else {
      for (int64_t k = 0; k < strip.slice_length; ++k) {
        combine(to + k * strip.table_slice_stride, from + k * strip.data_slice_stride);
      }
    }
  }
}

using ScatterKernel = void (*)(LookupStrip);

ScatterKernel kernel_for(Combine combine, ElementType type) {
  return with_type(type, [combine]<typename T>() -> ScatterKernel {
    if constexpr (!ComplexNumber<T>) {
      if (combine == Combine::maximum) return scatter_strip<function::Maximum, T>;
      if (combine == Combine::minimum) return scatter_strip<function::Minimum, T>;
    }
    if (combine == Combine::add) return scatter_strip<function::Add, T>;
    if (combine == Combine::multiply) return scatter_strip<function::Multiply, T>;
    return scatter_strip<Replace, T>;
  });
}

}  // namespace

void run(const Scatter& step, const Plan& plan) {
  const Array updates = Array::of(step.updates, plan);
  const LookupWalk walk(step.target, plan, updates, true);
  const ScatterKernel kernel = kernel_for(step.combine, updates.type);
  const auto scatter = [&](const LookupWalk& part) {
    part.visit(0, part.strip_count(), [&](const LookupStrip& strip) { kernel(strip); });
  };

  // Threads share a loop that moves through the table, so no two of them meet the same place.
  const LoopNest& loops = walk.loops();
  const Loop* shared = std::ranges::max_element(
      loops, {}, [](const Loop& loop) { return loop.strides[LookupWalk::table]; });
  if (shared == loops.end() || shared->strides[LookupWalk::table] == 0) return scatter(walk);

  // Narrow columns waste the cache, so each thread takes as wide a piece of those as it can.
  const int64_t bytes = updates.count() * (3 * updates.width() + 8);
  const int64_t least = ceil_divide(cache_line, shared->strides[LookupWalk::table]);
  const int64_t piece = shared == loops.begin()
                            ? least
                            : round_up(ceil_divide(shared->extent, threads_for(bytes)), least);
  const int64_t pieces = ceil_divide(shared->extent, piece);
  parallel_for(pieces, bytes / pieces, [&](int64_t first, int64_t last) {
    scatter(walk.part(static_cast<int>(shared - loops.begin()), first * piece,
                      std::min(last * piece, shared->extent) - first * piece));
  });
}

}  // namespace foothill::cpu
