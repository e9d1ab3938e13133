#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/plan.h"
#include "runtime/registry.h"

namespace foothill::runtime {

/// One tensor of a call: a parameter, or a member of a list parameter.
struct TensorSlot {
  Buffer::Role role;
  /// The parameter's place among those of its role.
  size_t parameter;
  /// The place in the list, if the parameter is one.
  std::optional<size_t> member;
  /// Null if the caller left an optional tensor out; there is no buffer then.
  Handle descriptor;
  BufferId buffer;
};

/// A planned call, between its two phases.
struct Executor {
  Plan plan;
  /// Inputs, then outputs, each in the order of the prototype.
  std::vector<TensorSlot> slots;
  bool repeatable = false;
};

Registry<Executor>& executors();

/// Queues the executor's plan, and uses the executor up unless it is repeatable. A refused launch
/// leaves it as it was.
void launch(Handle executor, Handle stream, void* workspace, uint64_t workspace_size);

void make_repeatable(Handle executor);

/// Gives new memory to the `index`-th tensor with that role, or of any role.
void rebind_tensor(Handle executor, std::optional<Buffer::Role> role, size_t index, Handle tensor,
                   void* address);

/// The same for one member of the `parameter`-th parameter, which is a list.
void rebind_list_member(Handle executor, std::optional<Buffer::Role> role, size_t parameter,
                        size_t member, Handle list, void* address);

}  // namespace foothill::runtime
