#include "backend/cpu/lookup.h"

#include <limits>

#include "core/arithmetic.h"

namespace foothill::cpu {
namespace {

constexpr int64_t most_entries = 1024;
constexpr int64_t usual_strip_elements = 16384;

/// Below this, the cost of a strip is all overhead.
constexpr int64_t least_entries = 16;

}  // namespace

LookupWalk::LookupWalk(const Lookup& lookup, const Plan& plan, const Array& data_array,
                       bool keeps_order)
    : index_type_(lookup.index.type), keeps_order_(keeps_order) {
  const std::optional<View> merged = lookup.table.merged(0, lookup.axes);
  Array table_array = Array::of(merged.value_or(lookup.table), plan);
  for (int axis = 0; axis < (merged ? 1 : lookup.axes); ++axis) {
    choices_.push_back({table_array.shape.take(0), {table_array.strides.take(0)}});
  }

  const Array index_array = Array::of(lookup.index, plan);
  const Array order_array =
      keeps_order ? Array::dense(nullptr, ElementType::uint8, data_array.shape) : data_array;
  starts_ = {nullptr, index_array.data, table_array.data, data_array.data};
  loops_ = loops_over(data_array.shape, std::array<const Array*, 4>{&order_array, &index_array,
                                                                    &table_array, &data_array});
  simplify(loops_);
  divide();
}

void LookupWalk::divide() {
  strips_ = loops_;
  const bool has_slices = !strips_.empty() && strips_.back().strides[index] == 0;
  slice_ = {has_slices ? take_innermost(strips_) : Loop::unit()};
  entries_ = {take_innermost(strips_)};
  if (!keeps_order_ && entries_.whole.extent * slice_.whole.extent < least_entries) {
    exchange_for_longest(entries_.whole, strips_);
  }
  slice_.piece = std::min(slice_.whole.extent, usual_strip_elements);
  entries_.piece = std::min(usual_strip_elements / slice_.piece, most_entries);
  cut(strips_, {&entries_, &slice_});
}

LookupWalk LookupWalk::part(int level, int64_t first, int64_t count) const {
  LookupWalk walk = *this;
  for (int k = index; k <= data; ++k) walk.starts_[k] += first * loops_[level].strides[k];
  walk.loops_[level].extent = count;
  walk.divide();
  return walk;
}

void LookupWalk::read_indices(LookupStrip& strip, const std::byte* first, int64_t* buffer) const {
  const int64_t stride = entries_.whole.strides[index];
  const int64_t count = strip.entries;
  strip.indices = buffer;
  if (index_type_ == ElementType::int32) {
    for (int64_t k = 0; k < count; ++k)
      buffer[k] = *reinterpret_cast<const int32_t*>(first + k * stride);
  } else if (stride != sizeof(int64_t)) {
    for (int64_t k = 0; k < count; ++k)
      buffer[k] = *reinterpret_cast<const int64_t*>(first + k * stride);
  } else {
    strip.indices = reinterpret_cast<const int64_t*>(first);
  }
  strip.choices = iteration_count(choices_);
  strip.choice_stride = choices_[0].strides[0];
  if (choices_.size() == 1) return;

  // The axes do not count as one in memory, so each index is turned into its offset.
  for (int64_t k = 0; k < count; ++k) {
    const uint64_t choice = strip.indices[k] + (strip.indices[k] < 0 ? strip.choices : 0);
    buffer[k] = Odometer(choices_, std::min<uint64_t>(choice, strip.choices - 1)).offsets()[0];
  }
  strip.indices = buffer;
  strip.choices = std::numeric_limits<int64_t>::max();
  strip.choice_stride = 1;
}

void LookupWalk::visit(int64_t first, int64_t last,
                       FunctionRef<void(const LookupStrip&)> use) const {
  std::array<int64_t, most_entries> buffer;
  Odometer odometer(strips_, first);
  const auto at = [&](Operand k) { return starts_[k] + odometer.offsets()[k]; };
  for (int64_t number = first; number < last; ++number, odometer.advance()) {
    LookupStrip strip{at(table),
                      at(data),
                      entries_.length(odometer),
                      entries_.whole.strides[table],
                      entries_.whole.strides[data],
                      slice_.length(odometer),
                      slice_.whole.strides[table],
                      slice_.whole.strides[data]};
    read_indices(strip, at(index), buffer.data());
    use(strip);
  }
}

}  // namespace foothill::cpu
