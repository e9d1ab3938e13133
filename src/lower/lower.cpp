#include <algorithm>
#include <utility>

#include "lower/lower.h"
#include "lower/memory/aliasing.h"
#include "lower/memory/arena.h"
#include "lower/memory/fusion.h"
#include "lower/memory/tiling.h"
#include "lower/rewrites.h"

namespace foothill::lower {
namespace {

template <typename T>
concept Rewritable = requires(Plan& plan, const T& step) {
  rewrite(plan, step);
};

bool is_to_be_rewritten(const Step& step, FunctionRef<bool(const Step&)> runs_whole) {
  if (const auto* attend = step_as<Attend>(step); attend != nullptr && !attend->pages) return false;
  return visit_step(step, []<typename T>(const T&) { return Rewritable<T>; }) && !runs_whole(step);
}

bool may_tile(const Plan& plan, int64_t tile_bytes) {
  for (const Buffer& buffer : plan.buffers()) {
    tile_bytes -= buffer.bytes;
    if (tile_bytes < 0) return true;
  }
  return false;
}

}  // namespace

void rewrite_steps(Plan& plan, FunctionRef<bool(const Step&)> runs_whole) {
  const auto is_due = [&](const Step& step) { return is_to_be_rewritten(step, runs_whole); };
  while (std::ranges::any_of(plan.steps(), is_due)) {
    for (Step& step : std::exchange(plan.steps(), {})) {
      if (!is_due(step)) {
        plan.steps().push_back(std::move(step));
        continue;
      }
      visit_step(std::as_const(step), [&]<typename T>(const T& whole) {
        if constexpr (Rewritable<T>) rewrite(plan, whole);
      });
    }
  }
}

void schedule(Plan& plan, Grain grain) {
  // The copies that protect inputs are no reason to fuse or tile.
  const bool fuses = may_fuse(plan, grain.least_fused);
  const bool tiles = may_tile(plan, grain.tile_bytes);
  protect_aliased_inputs(plan);
  if (fuses) fuse(plan, grain.least_fused);
  lay_out_arena(plan);
  if (!tiles || plan.arena_bytes() <= grain.tile_bytes) return;
  // A loop also keeps other temporaries alive, which can cost more than it saves.
  Plan tiled = plan;
  tile_temporaries(tiled, grain.tile_bytes);
  lay_out_arena(tiled);
  if (tiled.arena_bytes() < plan.arena_bytes()) plan = std::move(tiled);
}

bool depends_on_addresses(const Plan& plan, Grain grain) {
  return may_fuse(plan, grain.least_fused) || may_tile(plan, grain.tile_bytes);
}

}  // namespace foothill::lower
