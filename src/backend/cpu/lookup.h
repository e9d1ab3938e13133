#pragma once

// The walk over an index that gathering and scattering share.

#include <algorithm>

#include "backend/cpu/loop_nest.h"

namespace foothill::cpu {

/// Some entries of the index, each of which pairs a slice of the table with a slice of the data.
struct LookupStrip {
  std::byte* table;
  std::byte* data;
  int64_t entries;
  int64_t table_stride;
  int64_t data_stride;
  int64_t slice_length;
  int64_t table_slice_stride;
  int64_t data_slice_stride;

  const int64_t* indices;
  int64_t choices;
  int64_t choice_stride;

  /// The index has been checked, but another stream could have changed it since.
  std::byte* table_slice(int64_t entry) const {
    const int64_t index = indices[entry];
    const auto choice = std::min<uint64_t>(index + (index < 0 ? choices : 0), choices - 1);
    return table + entry * table_stride + static_cast<int64_t>(choice) * choice_stride;
  }
  std::byte* data_slice(int64_t entry) const { return data + entry * data_stride; }
};

class LookupWalk {
 public:
  /// The operands of the loops. They run in the memory order of the first.
  enum Operand : int { order, index, table, data };

  /// Without `keeps_order`, the entries are visited in whatever order is fastest.
  LookupWalk(const Lookup& lookup, const Plan& plan, const Array& data_array, bool keeps_order);

  /// The same walk over some iterations of one of the `loops`.
  LookupWalk part(int level, int64_t first, int64_t count) const;
  const LoopNest& loops() const { return loops_; }

  int64_t strip_count() const { return iteration_count(strips_); }
  int64_t strip_elements() const { return entries_.piece * slice_.piece; }

  void visit(int64_t first, int64_t last, FunctionRef<void(const LookupStrip&)> use) const;

 private:
  void divide();
  void read_indices(LookupStrip& strip, const std::byte* first, int64_t* buffer) const;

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
