#pragma once

#include <optional>

#include "plan/plan.h"

namespace foothill::ops {

/// What chooses a sequence of random numbers.
struct Key {
  int64_t seed;
  int64_t offset;
  std::optional<View> stored = {};
};

/// For a graph, whose every replay finds its seed and offset in device memory.
Key stored_key(Plan& plan, const Tensor& seed, const Tensor& offset, int64_t further_offset);

/// A complex view has each part drawn on its own.
void draw(Plan& plan, Generate::Kind kind, double start, double scale, const Key& key,
          const View& out);

/// How many whole numbers from 0 on a type holds without a gap.
uint64_t whole_numbers_in(ElementType type);

/// `out` can hold each of the numbers below `count`.
void require_room_for(int64_t count, const Tensor& out);

/// Numbers from [0, 1) in a new temporary.
View unit_numbers(Plan& plan, const Key& key, ElementType type, const Shape& shape);

}  // namespace foothill::ops
