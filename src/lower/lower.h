#pragma once

// From what a plan computes to how.

#include "core/function_ref.h"
#include "plan/plan.h"

namespace foothill::lower {

/// Rewrites into simpler steps each one that has such a rewriting, unless the back end runs it
/// whole. It needs no address.
void rewrite_steps(Plan& plan, FunctionRef<bool(const Step&)> runs_whole);

/// Makes a plan ready to run at the addresses that it has now: protects the inputs that outputs
/// overlap, fuses steps, cuts large temporaries into tiles, and lays out the arena.
void schedule(Plan& plan, Grain grain);

/// Whether scheduling may change the plan so that it would be wrong at other addresses.
bool depends_on_addresses(const Plan& plan, Grain grain);

}  // namespace foothill::lower
