#include "backend/cpu/lookup/lookup.h"

#include "backend/cpu/simd/indices.h"
#include "backend/cpu/simd/move.h"

namespace foothill::cpu {
namespace {

constexpr int64_t most_prefetched = 256 * kibibyte;
constexpr int64_t usual_strip_elements = 65536;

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

void LookupWalk::find_offsets(int64_t* offsets, std::byte* indices, int64_t count) const {
  const int width = size_of(index_type_);
  std::array<std::byte, most_entries * sizeof(int64_t)> gathered;
  if (const int64_t stride = entries_.whole.strides[index]; stride != width) {
    simd::block_mover(width)({gathered.data(), 0, width}, {indices, 0, stride}, {1, count});
    indices = gathered.data();
  }
  const auto find = simd::index_kernels(index_type_).find_offsets;
  const int64_t advance = entries_.whole.strides[table];
  if (choices_.size() == 1)
    return find(offsets, indices, count, {choices_[0].extent, choices_[0].strides[0], advance});

  // The axes do not count as one in memory.
  find(offsets, indices, count, {iteration_count(choices_), 1, 0});
  for (int64_t k = 0; k < count; ++k)
    offsets[k] = Odometer(choices_, offsets[k]).offsets()[0] + k * advance;
}

/// Where each line of the table has a line of the index to itself, it is met in no order that the
/// hardware could follow. So each strip fetches its share of the next line.
void LookupWalk::prefetch_table(const std::byte* line, int64_t first_entry, int64_t count) const {
  const int64_t line_bytes = choices_[0].extent * choices_[0].strides[0];
  const int64_t per_entry = line_bytes / entries_.whole.extent;
  const int outer = strips_.size() - (entries_.level < 0 ? 1 : 2);
  if (outer < 0 || entries_.whole.strides[table] != 0 || per_entry > cache_line ||
      line_bytes > most_prefetched)
    return;
  prefetch(line, strips_[outer].strides[table] + first_entry * per_entry, count * per_entry);
}

void LookupWalk::visit(int64_t first, int64_t last,
                       FunctionRef<void(const LookupStrip&)> use) const {
  alignas(cache_line) std::array<int64_t, most_entries> offsets;
  Odometer odometer(strips_, first);
  const auto at = [&](Operand k) { return starts_[k] + odometer.offsets()[k]; };
  for (int64_t number = first; number < last; ++number, odometer.advance()) {
    const int64_t count = entries_.length(odometer);
    find_offsets(offsets.data(), at(index), count);
    if (slice_.whole.extent == 1) {
      prefetch_table(at(table),
                     entries_.level < 0 ? 0 : odometer.index(entries_.level) * entries_.piece,
                     count);
    }
    use({at(table), at(data), count, offsets.data(), entries_.whole.strides[data],
         slice_.length(odometer), slice_.whole.strides[table], slice_.whole.strides[data]});
  }
}

}  // namespace foothill::cpu
