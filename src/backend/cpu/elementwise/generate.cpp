#include <cmath>
#include <cstring>
#include <numbers>

#include "backend/cpu/elementwise/routine.h"
#include "backend/cpu/elementwise/sequential.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/simd/random.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// The most numbers that one Philox block gives.
constexpr int64_t block_numbers = 4;
constexpr int64_t strip = 256 * block_numbers;

void ramp(int64_t* values, const Generate& step, int64_t first, int64_t count) {
  const auto start = step.start.as<uint64_t>();
  const auto scale = step.scale.as<uint64_t>();
  for (int64_t k = 0; k < count; ++k) values[k] = start + (step.offset + first + k) * scale;
}

void ramp(double* values, const Generate& step, int64_t first, int64_t count) {
  const auto start = step.start.as<double>();
  const auto scale = step.scale.as<double>();
  const auto base = static_cast<double>(step.offset + first);
  for (int32_t k = 0; k < count; ++k) values[k] = start + (base + k) * scale;
}

template <typename T>
void random(T* values, const Generate& step, int64_t first, int64_t count) {
  constexpr int64_t per_block = 16 / sizeof(T);
  simd::draw_blocks(element_type_of<T>, reinterpret_cast<std::byte*>(values), step.seed,
                    step.offset, first / per_block, ceil_divide(count, per_block));
  // The Box-Muller transform.
  for (int64_t k = 0; step.kind == Generate::Kind::normal && k < count; k += 2) {
    const T radius = std::sqrt(-2 * std::log(1 - values[k]));
    const T angle = 2 * std::numbers::pi_v<T> * values[k + 1];
    values[k] = radius * std::cos(angle);
    values[k + 1] = radius * std::sin(angle);
  }
  const T start = step.start.as<T>();
  const T scale = step.scale.as<T>();
  for (int64_t k = 0; k < count; ++k) values[k] = start + scale * values[k];
}

void generate(std::byte* values, const Generate& step, int64_t first, int64_t count) {
  switch (step.start.type()) {
    case ElementType::int64: return ramp(reinterpret_cast<int64_t*>(values), step, first, count);
    case ElementType::float32: return random(reinterpret_cast<float*>(values), step, first, count);
    default: break;
  }
  auto* doubles = reinterpret_cast<double*>(values);
  if (step.kind == Generate::Kind::ramp) return ramp(doubles, step, first, count);
  random(doubles, step, first, count);
}

}  // namespace

void run(const Literal& step, const Plan& plan) {
  std::ranges::copy(step.values, reinterpret_cast<int64_t*>(plan.address(step.output)));
}

void run(const Generate& step, const Plan& plan) {
  if (step.stored_key) {
    const auto* stored = reinterpret_cast<const uint64_t*>(plan.address(*step.stored_key));
    Generate keyed = step;
    keyed.seed = static_cast<int64_t>(stored[0] + step.seed);
    keyed.offset = static_cast<int64_t>(stored[1] + step.offset);
    keyed.stored_key.reset();
    return run(keyed, plan);
  }
  const Array output = Array::of(step.output, plan);
  const int64_t total = output.count();
  const Routine convert = Routine::converting(step.start.type(), output.type);
  // A tile may begin inside a block.
  const int64_t skipped = step.first % block_numbers;
  const int width = size_of(step.start.type());
  const int64_t cost = step.kind == Generate::Kind::ramp ? 8 : 64;

  parallel_for(ceil_divide(total, strip), strip * cost, [&](int64_t first, int64_t last) {
    SequenceWriter writer(output, strip, stores_for(output.bytes()));
    const Scratch values((strip + 2 * block_numbers + simd::kernel_group) * sizeof(double));
    for (int64_t start = first * strip; start < std::min(last * strip, total); start += strip) {
      const int64_t count = std::min(strip, total - start);
      generate(convert || skipped > 0 ? values.data() : writer.stage(), step,
               step.first + start - skipped, skipped + count);
      const std::byte* own = values.data() + skipped * width;
      if (convert) {
        convert(writer.stage(), std::array{own}, count);
      } else if (skipped > 0) {
        std::memcpy(writer.stage(), own, count * width);
      }
      writer.write(start, count);
    }
  });
}

}  // namespace foothill::cpu
