#include "runtime/executor.h"

#include <algorithm>
#include <utility>

#include "runtime/context.h"
#include "runtime/descriptors.h"
#include "runtime/memory.h"
#include "runtime/settings.h"

namespace foothill::runtime {
namespace {

/// Waits for the results whose shapes depend on the data, and writes those shapes to the caller's
/// descriptors.
void run_and_report_shapes(Executor& executor, Stream& stream) {
  int64_t found = 0;
  for (Buffer& buffer : executor.plan.buffers()) {
    if (buffer.role == Buffer::Role::found_count)
      buffer.address = reinterpret_cast<std::byte*>(&found);
  }
  const std::span reported = executor.plan.reported_shapes();
  const std::vector<Plan::ReportedShape> shapes(reported.begin(), reported.end());
  stream.wait(stream.submit(std::move(executor.plan)));
  stream.report_fault();

  for (const Plan::ReportedShape& shape : shapes) {
    const auto* depends_on_data = std::get_if<FoundView>(&shape);
    const View result =
        depends_on_data != nullptr ? depends_on_data->result(found) : std::get<View>(shape);
    const auto slot = std::ranges::find_if(executor.slots, [&](const TensorSlot& candidate) {
      return candidate.descriptor != nullptr && candidate.buffer == result.buffer;
    });
    descriptors().tensors.with_if_alive(
        slot->descriptor, [&](TensorDescriptor& tensor) { tensor.describe_result(result); });
  }
}

/// Rebinds the slot that `choose` picks from those with `role`.
template <typename Choose>
void rebind(Handle executor, std::optional<Buffer::Role> role, Handle tensor, void* address,
            Choose choose) {
  executors().with("executor", executor, [&](Executor& found) {
    std::vector<TensorSlot> candidates = found.slots;
    std::erase_if(candidates, [&](const TensorSlot& slot) { return role && slot.role != role; });
    const Handle planned = choose(candidates).descriptor;
    require(planned != nullptr, "that tensor was null when the executor was made");

    descriptors().tensors.with("tensor", tensor,
                               [&](TensorDescriptor& described) { described.data = address; });
    // One descriptor may fill several slots, as in an in-place call.
    for (const TensorSlot& slot : found.slots) {
      if (slot.descriptor == planned)
        found.plan.buffer(slot.buffer).address = static_cast<std::byte*>(address);
    }
  });
}

}  // namespace

Registry<Executor>& executors() {
  static auto* const instance = new Registry<Executor>(HandleKind::executor);
  return *instance;
}

void launch(Handle executor, Handle stream, void* workspace, uint64_t workspace_size) {
  std::shared_ptr<Stream> queue;
  Executor launched = executors().take("executor", executor, [&](Executor& found) {
    queue = find_stream(stream);
    queue->require_open();
    found.plan.set_launch(current_call());
    found.plan.workspace().address = static_cast<std::byte*>(workspace);
    found.plan.workspace().given = workspace_size;
    require_addressable(found.plan, Status::null_operand, Status::invalid_operand);
    if (!found.plan.reported_shapes().empty()) {
      CallbackScope::refuse_waiting();
      queue->refuse_during_capture("an operator whose result's shape depends on the data");
    }
    return found.repeatable;
  });
  if (settings().logs_launches)
    fmt::print(stderr, "foothill: {} is launched\n", launched.plan.name());
  if (launched.plan.reported_shapes().empty()) {
    queue->submit(std::move(launched.plan));
  } else {
    run_and_report_shapes(launched, *queue);
  }
}

void make_repeatable(Handle executor) {
  executors().with("executor", executor, [](Executor& found) {
    require(found.plan.reported_shapes().empty(),
            "{} cannot be repeated, as the shape of its result depends on the data",
            found.plan.name());
    found.repeatable = true;
  });
}

void rebind_tensor(Handle executor, std::optional<Buffer::Role> role, size_t index, Handle tensor,
                   void* address) {
  if (tensor == nullptr) fail(Status::missing_executor, "`tensor` is null");
  rebind(executor, role, tensor, address, [&](const std::vector<TensorSlot>& slots) {
    require(index < slots.size(), "`index` is {}; expected less than {}", index, slots.size());
    return slots[index];
  });
}

void rebind_list_member(Handle executor, std::optional<Buffer::Role> role, size_t parameter,
                        size_t member, Handle list, void* address) {
  if (list == nullptr) fail(Status::missing_executor, "`tensors` is null");
  executors().require_alive("executor", executor);
  const std::vector<Handle> members = descriptors().tensor_lists.get("tensors", list);
  require(member < members.size(), "`relativeIndex` is {}; expected less than {}", member,
          members.size());

  rebind(executor, role, members[member], address, [&](const std::vector<TensorSlot>& slots) {
    // With no role given, the outputs are numbered on from the inputs.
    size_t inputs = 0;
    for (const TensorSlot& slot : slots) {
      const bool is_input = slot.role == Buffer::Role::input;
      if (is_input) inputs = slot.parameter + 1;
      if (slot.member == member && slot.parameter + (is_input ? 0 : inputs) == parameter)
        return slot;
    }
    fail(Status::invalid_operand, "`irIndex` {} names no tensor list with a member {}", parameter,
         member);
  });
}

}  // namespace foothill::runtime
