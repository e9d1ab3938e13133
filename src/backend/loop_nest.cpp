#include "backend/loop_nest.h"

#include <algorithm>
#include <utility>

#include "core/arithmetic.h"

namespace foothill {
namespace {

/// A loop that does not move the first operand goes outside all that do.
uint64_t depth_key(const Loop& loop) { return static_cast<uint64_t>(loop.strides[0]) - 1; }

int level_for(const LoopNest& nest, const Loop& loop) {
  int level = nest.size();
  while (level > 0 && depth_key(nest[level - 1]) < depth_key(loop)) --level;
  return level;
}

bool continues(const Loop& outer, const Loop& inner) {
  for (int k = 0; k < max_operands; ++k) {
    if (outer.strides[k] - inner.strides[k] != (inner.extent - 1) * inner.strides[k]) return false;
  }
  return true;
}

}  // namespace

LoopNest loops_over(const Shape& shape, std::span<const Array* const> operands) {
  LoopNest nest;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Loop loop{shape[axis], {}};
    for (size_t k = 0; k < operands.size(); ++k) loop.strides[k] = operands[k]->strides[axis];
    nest.push_back(loop);
  }
  return nest;
}

void simplify(LoopNest& nest) {
  if (nest.size() < 2) return;
  LoopNest sorted;
  for (const Loop& loop : nest) sorted.insert(level_for(sorted, loop), loop);

  nest.clear();
  for (const Loop& loop : sorted) {
    if (!nest.empty() && continues(nest.back(), loop)) {
      nest.back() = {nest.back().extent * loop.extent, loop.strides};
    } else {
      nest.push_back(loop);
    }
  }
}

Loop take_innermost(LoopNest& nest) {
  return nest.empty() ? Loop::unit() : nest.take(nest.size() - 1);
}

void exchange_for_longest(Loop& loop, LoopNest& nest) {
  Loop* longest = std::ranges::max_element(nest, {}, &Loop::extent);
  if (longest == nest.end() || longest->extent <= loop.extent) return;
  const Loop shorter = std::exchange(loop, nest.take(static_cast<int>(longest - nest.begin())));
  nest.insert(level_for(nest, shorter), shorter);
}

int64_t iteration_count(const LoopNest& nest) {
  int64_t count = 1;
  for (const Loop& loop : nest) count *= loop.extent;
  return count;
}

void cut(LoopNest& nest, std::initializer_list<CutLoop*> loops) {
  for (CutLoop* loop : loops) {
    if (loop->piece >= loop->whole.extent) {
      loop->piece = loop->whole.extent;
      continue;
    }
    Loop pieces{ceil_divide(loop->whole.extent, loop->piece), loop->whole.strides};
    for (int64_t& stride : pieces.strides) stride *= loop->piece;
    const int level = level_for(nest, pieces);
    nest.insert(level, pieces);
    for (CutLoop* other : loops) other->level += other->level >= level ? 1 : 0;
    loop->level = level;
  }
}

}  // namespace foothill
