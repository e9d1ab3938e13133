#pragma once

// What the tiles of a loop do to memory, and whether that lets them run one after another.

#include <vector>

#include "lower/memory/divisions.h"
#include "plan/plan.h"

namespace foothill::lower {

/// How a step touches one of its views, when its work is divided into units.
struct Touch {
  enum class Kind : uint8_t { read, write, add };

  const View* view;
  Kind kind;
  /// The arguments share one space, as they may overlap. Any other buffer is a space of its own.
  int32_t space;
  int64_t begin;
  int64_t end;

  TiledLoop::Cut cut = {};
  /// Bytes from one unit to the next. It is 0 if they all touch the same ones.
  int64_t pitch = 0;
  /// The bytes that one unit spans, leaving out the axes whose strides step over all the units.
  int64_t width = 0;

  static constexpr int32_t arguments = -1;

  /// Whether the order of the two can matter.
  bool conflicts_with(const Touch& other) const;

  /// Whether any byte that both touch is in the same unit for both.
  bool keeps_step_with(const Touch& other, int64_t units) const;

  /// Whether each unit keeps to its own slot, if its buffer is seen as (any, unit, `pitch`).
  bool fits_slots(int64_t units) const;
};

Touch touch_of(const View& view, Touch::Kind kind, const Plan& plan);

/// With no division, each touches its whole view.
std::vector<Touch> touches_of(const Step& step, const Plan& plan);
std::vector<Touch> touches_of(const Step& step, const Plan& plan, const Division& division,
                              int64_t units);

}  // namespace foothill::lower
