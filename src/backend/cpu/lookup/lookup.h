#pragma once

// The walk over an index that gathering and scattering share.

#include <algorithm>

#include "backend/cpu/cache.h"
#include "backend/loop_nest.h"

namespace foothill::cpu {

constexpr int64_t most_entries = 256;

/// Some entries of the index, each of which pairs a slice of the table with a slice of the data.
struct LookupStrip {
  std::byte* table;
  std::byte* data;
  int64_t entries;
  const int64_t* table_offsets;
  int64_t data_stride;
  int64_t slice_length;
  int64_t table_slice_stride;
  int64_t data_slice_stride;

  std::byte* table_slice(int64_t entry) const { return table + table_offsets[entry]; }
  std::byte* data_slice(int64_t entry) const { return data + entry * data_stride; }
};

/// Starts to fetch a row, as the hardware cannot guess where it is.
inline void prefetch_row(const std::byte* row, int64_t bytes) {
  prefetch(row, 0, std::min(bytes, 8 * cache_line));
}

class LookupWalk {
 public:
  /// The operands of the loops. They run in the memory order of the first.
  enum Operand : int { order, index, table, data };

  /// Without `keeps_order`, the entries are visited in whatever order is fastest.
  LookupWalk(const Lookup& lookup, const Plan& plan, const Array& data_array, bool keeps_order);

  /// The same walk over some iterations of one of the `loops`.
  LookupWalk part(int level, int64_t first, int64_t count) const;
  const LoopNest& loops() const { return loops_; }

  /// The length of the slices if they are contiguous on both sides, and otherwise 0.
  int64_t row_length(int width) const {
    const Offsets& strides = slice_.whole.strides;
    return strides[table] == width && strides[data] == width ? slice_.whole.extent : 0;
  }

  int64_t strip_count() const { return iteration_count(strips_); }
  int64_t strip_elements() const { return entries_.piece * slice_.piece; }

  void visit(int64_t first, int64_t last, FunctionRef<void(const LookupStrip&)> use) const;

 private:
  void divide();
  void find_offsets(int64_t* offsets, std::byte* indices, int64_t count) const;
  void prefetch_table(const std::byte* line, int64_t first_entry, int64_t count) const;

  std::array<std::byte*, max_operands> starts_;
  ElementType index_type_;
  bool keeps_order_;
  /// The table's axes that the index chooses along.
  LoopNest choices_;
  LoopNest loops_;
  LoopNest strips_;
  CutLoop entries_;
  CutLoop slice_;
};

}  // namespace foothill::cpu
