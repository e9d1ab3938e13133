#include <cstring>
#include <numeric>
#include <vector>

#include "backend/cpu/compact/bits.h"
#include "backend/cpu/elementwise/sequential.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/simd/runs.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

constexpr int64_t compacted_at_once = simd::most_measured;

/// A bit for each element of a mask, and the number of those set before each strip.
class Marks {
 public:
  explicit Marks(const Array& mask)
      : total_(mask.count()), bits_(word_count(total_)), before_(strips() + 1) {
    alignas(cache_line) static constexpr std::array<std::byte, compacted_at_once * sizeof(double)>
        zeros{};
    const simd::DifferenceFinder mark = simd::difference_finder(mask.type);
    parallel_for(strips(), compacted_at_once * mask.width(), [&](int64_t first, int64_t last) {
      SequenceReader reader(mask, compacted_at_once);
      for (int64_t k = first; k < last; ++k) {
        mark(&bits_[k * compacted_at_once / word_bits],
             reader.read(k * compacted_at_once, length(k)), zeros.data(), length(k));
        before_[k + 1] = simd::count_marks(bits(k), length(k));
      }
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
  }

  int64_t strips() const { return ceil_divide(total_, compacted_at_once); }
  int64_t length(int64_t k) const {
    return std::min(compacted_at_once, total_ - k * compacted_at_once);
  }
  const uint64_t* bits(int64_t k) const { return &bits_[k * compacted_at_once / word_bits]; }
  int64_t before(int64_t k) const { return before_[k]; }

 private:
  int64_t total_;
  std::vector<uint64_t> bits_;
  std::vector<int64_t> before_;
};

/// Turns distances from the element `first` into coordinates, an axis at a time. What overflows
/// one axis is the distance along the one before.
void write_coordinates(int64_t* coordinates, const Shape& shape, int64_t first, uint16_t* distances,
                       int64_t count) {
  const int64_t rank = shape.size();
  for (int axis = shape.size() - 1; axis > 0; first /= shape[axis--]) {
    const int64_t extent = shape[axis];
    const int64_t start = first % extent;
    // An axis that is longer than a strip overflows at most once, as its last stretch would alone.
    const int64_t period = std::min(extent, compacted_at_once);
    const int64_t phase = std::max<int64_t>(period - (extent - start), 0);
    if (phase + distances[count - 1] < period) {
      for (int64_t k = 0; k < count; ++k) coordinates[k * rank + axis] = start + distances[k];
      std::fill_n(distances, count, 0);
      continue;
    }
    // Multiplying by this divides exactly, as the numbers are small.
    const int64_t reciprocal = ceil_divide(int64_t{1} << 32, period);
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; ++k) {
      const int64_t distance = distances[k];
      const int64_t overflow = (phase + distance) * reciprocal >> 32;
      coordinates[k * rank + axis] = start + distance - overflow * extent;
      distances[k] = overflow;
    }
  }
#pragma GCC unroll 4
  for (int64_t k = 0; k < count; ++k) coordinates[k * rank] = first + distances[k];
}

}  // namespace

void run(const Compact& step, const Plan& plan) {
  const Marks marks(Array::of(step.mask, plan));
  const int64_t found = marks.before(marks.strips());
  std::memcpy(plan.address(step.found), &found, sizeof found);
  if (step.output.empty()) return;

  const Array input = Array::of(step.input.value_or(step.mask), plan);
  const Array output = Array::of(step.output, plan);
  const int64_t per_entry = step.input ? 1 : step.mask.rank();
  const int64_t room = step.output.shape[0];
  const Stores stores =
      stores_for(input.bytes() + std::min(found, room) * per_entry * output.width());
  parallel_for(
      marks.strips(), compacted_at_once * per_entry * output.width(),
      [&](int64_t first, int64_t last) {
        SequenceReader reader(input, compacted_at_once);
        SequenceWriter writer(output, compacted_at_once * per_entry, stores);
        for (int64_t k = first; k < last; ++k) {
          const int64_t kept = std::min(marks.before(k + 1), room) - marks.before(k);
          if (kept <= 0) continue;
          const int64_t start = marks.before(k) * per_entry;
          if (step.input) {
            simd::compress(writer.stage(), reader.read(k * compacted_at_once, marks.length(k)),
                           marks.bits(k), marks.length(k), input.width());
            writer.write(start, kept);
            continue;
          }
          simd::MarkPlaces places;
          simd::list_marks(places, marks.bits(k), marks.length(k));
          writer.produce(start, kept * per_entry, [&](std::byte* target) {
            // Each axis goes over the same lines, so those are kept few.
            constexpr int64_t few = 256;
            for (int64_t done = 0; done < kept; done += few) {
              write_coordinates(reinterpret_cast<int64_t*>(target) + done * per_entry, input.shape,
                                k * compacted_at_once, &places[done], std::min(few, kept - done));
            }
          });
        }
      });
}

}  // namespace foothill::cpu
