#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "plan/plan.h"

namespace foothill::check {

/// Exactly the bytes that a view names: equal runs, repeated along some axes.
struct Footprint {
  struct Axis {
    int64_t count;
    int64_t stride;

    auto operator<=>(const Axis&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  /// The view is not empty.
  static Footprint of(const View& view, const Plan& plan);
  static Footprint between(uintptr_t begin, uintptr_t end);

  /// Stops when `visit` returns true, and says whether it did.
  bool any_run(FunctionRef<bool(uintptr_t begin, uintptr_t end)> visit) const;
  void for_each_run(FunctionRef<void(uintptr_t begin, uintptr_t end)> visit) const;

  bool covers(const Footprint& other) const {
    return axes.empty() && begin <= other.begin && other.end <= end;
  }

  uintptr_t begin;
  uintptr_t end;
  int64_t run;
  /// By rising stride.
  InlineVector<Axis, max_axes> axes;
};

/// The address of a byte that is in both.
std::optional<uintptr_t> shared_byte(const Footprint& a, const Footprint& b);

/// Such as "element [2,0] of `self`", or for a copy "byte 8 of `src`".
std::string describe_place(uintptr_t address, BufferId buffer, const Plan& plan);

}  // namespace foothill::check
