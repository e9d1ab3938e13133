#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "backend/cpu/primitives.h"
#include "backend/cpu/sequential.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

constexpr int64_t strip = 4096;

/// A position in row-major order, and the value there.
using Offender = std::pair<int64_t, int64_t>;

template <typename T>
std::optional<Offender> first_outside(const std::byte* elements, int64_t count, const Check& step) {
  const std::span values(reinterpret_cast<const T*>(elements), count);
  // One of the two differences is negative if a value is outside. That needs no comparison, which
  // older processors cannot vectorise.
  uint64_t signs = 0;
  for (const uint64_t lowest = step.lowest, highest = step.highest; const int64_t value : values) {
    signs |= (value - lowest) | (highest - value);
  }
  if (static_cast<int64_t>(signs) >= 0) return std::nullopt;
  for (int64_t k = 0; k < count; ++k) {
    if (values[k] < step.lowest || values[k] > step.highest) return Offender{k, values[k]};
  }
  return std::nullopt;
}

[[noreturn]] void report(const Check& step, Offender offender) {
  Dims position = step.values.shape;
  for (int axis = position.size() - 1; axis >= 0; --axis) {
    position[axis] = offender.first % step.values.shape[axis];
    offender.first /= step.values.shape[axis];
  }
  const std::string where = position.empty() ? "" : fmt::format(" at {}", position);
  const std::string expected =
      step.lowest > step.highest    ? "no value, as there is nothing to choose from"
      : step.lowest == step.highest ? fmt::format("{}", step.lowest)
                                    : fmt::format("{} to {}", step.lowest, step.highest);
  fail(Status::kernel_fault, "{}{} is {}; expected {}", step.subject, where, offender.second,
       expected);
}

}  // namespace

void run(const Check& step, const Plan& plan) {
  const Array values = Array::of(step.values, plan);
  const int64_t total = values.count();
  const auto find =
      values.type == ElementType::int32 ? first_outside<int32_t> : first_outside<int64_t>;
  std::mutex mutex;
  std::optional<Offender> earliest;

  parallel_for(ceil_divide(total, strip), strip * values.width(), [&](int64_t first, int64_t last) {
    SequenceReader reader(values, strip);
    for (int64_t start = first * strip; start < std::min(last * strip, total); start += strip) {
      const int64_t count = std::min(strip, total - start);
      if (std::optional<Offender> found = find(reader.read(start, count), count, step)) {
        found->first += start;
        const std::scoped_lock lock(mutex);
        earliest = std::min(*found, earliest.value_or(*found));
        return;
      }
    }
  });
  if (earliest) report(step, *earliest);
}

}  // namespace foothill::cpu
