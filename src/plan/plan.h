#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "core/origin.h"
#include "plan/step.h"
#include "schema/invocation.h"

namespace foothill {

struct Buffer {
  enum class Role : uint8_t {
    input,
    output,
    /// Exists only while the plan runs.
    temporary,
    /// Host memory for the INT64 in which a step says how many entries it found.
    found_count,
  };

  Role role;
  std::byte* address = nullptr;
  /// The size of a temporary, and its place in the arena.
  int64_t bytes = 0;
  int64_t arena_offset = 0;
  /// The argument that an input or output came from.
  std::string_view name = {};
  const void* descriptor = nullptr;
  /// From the address to the contents, which the checker keeps out of the host's reach.
  int64_t displacement = 0;

  bool is_argument() const { return role == Role::input || role == Role::output; }
};

/// Addresses that a plan reads or writes.
struct Extent {
  uintptr_t begin;
  uintptr_t end;
  Access access;

  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
  bool conflicts_with(const Extent& other) const {
    return overlaps(other) && (access == Access::write || other.access == Access::write);
  }
};

/// The caller's scratch memory. No step uses it, and only the checker has any asked for.
struct Workspace {
  uint64_t needed = 0;
  std::byte* address = nullptr;
  uint64_t given = 0;

  Extent extent() const {
    const auto begin = reinterpret_cast<uintptr_t>(address);
    return {begin, begin + (address != nullptr ? needed : 0), Access::write};
  }
};

/// Some neighbouring steps that run tile by tile, so that the temporaries between them need room
/// for only one tile. The work is `extent` units long, and a tile has `length` of those.
struct TiledLoop {
  /// How one view of a step is cut.
  struct Cut {
    /// Negative if every tile has the whole view.
    int axis = -1;
    /// Its elements along that axis in each unit.
    int64_t scale = 1;
    /// False for a temporary that holds one tile, which each tile uses from its start.
    bool advances = true;
  };

  size_t first_step;
  /// For each step, a cut for each view, in the order of `for_each_view`.
  std::vector<std::vector<Cut>> cuts;
  int64_t extent;
  int64_t length;

  size_t end_step() const { return first_step + cuts.size(); }
};

/// How a back end wants its work cut up. It may not depend on the number of threads, as it decides
/// the order of sums.
struct Grain {
  /// How much of their temporaries steps should work on at a time.
  int64_t tile_bytes = INT64_MAX;
  /// Steps with fewer elements are not fused.
  int64_t least_fused = INT64_MAX;
};

/// The steps of one call, and the memory that they work on. Copying a plan copies no tensor data.
class Plan {
 public:
  /// Only a plan that is merely run can do without its call.
  explicit Plan(std::string_view name, std::shared_ptr<const Invocation> call = nullptr);

  /// The API call that messages blame.
  std::string_view name() const { return name_; }
  const Invocation& call() const { return *call_; }
  bool is_transfer() const { return call_ != nullptr && call_->schema.is_transfer; }

  /// Visits the call's tensors, once for each of their buffers.
  void for_each_argument(FunctionRef<void(const Tensor&)> visit) const;

  /// It is known only while a tool watches.
  const Origin& launch() const { return launch_; }
  void set_launch(const Origin& call) { launch_ = call; }

  Workspace& workspace() { return workspace_; }
  const Workspace& workspace() const { return workspace_; }

  BufferId add_buffer(const Buffer& buffer);
  View temporary(ElementType type, const Shape& shape);

  /// Leaves out a step that `is_idle`.
  template <typename Primitive>
  void add(Primitive&& step) {
    if (is_idle(steps_.emplace_back(std::forward<Primitive>(step)))) steps_.pop_back();
  }

  /// Does nothing if the two views are the same.
  void copy(const View& input, const View& output);
  void fill(const Scalar& value, const View& output);

  /// Where a step stores how many entries it found. It holds 0 until one does.
  View found_count();

  /// Has the caller's descriptor of `output` rewritten to describe the result, once that is known.
  void report_shape(const FoundView& output) { reported_shapes_.emplace_back(output); }
  void report_shape(const View& output) { reported_shapes_.emplace_back(output); }
  using ReportedShape = std::variant<View, FoundView>;
  std::span<const ReportedShape> reported_shapes() const { return reported_shapes_; }

  std::span<Buffer> buffers() { return buffers_; }
  std::span<const Buffer> buffers() const { return buffers_; }
  Buffer& buffer(BufferId id) { return buffers_[static_cast<size_t>(id)]; }
  const Buffer& buffer(BufferId id) const { return buffers_[static_cast<size_t>(id)]; }
  std::vector<Step>& steps() { return steps_; }
  const std::vector<Step>& steps() const { return steps_; }

  /// These two are set when the plan is scheduled. The loops are in the order of their steps.
  std::vector<TiledLoop>& loops() { return loops_; }
  const std::vector<TiledLoop>& loops() const { return loops_; }
  int64_t arena_bytes() const { return arena_bytes_; }
  void set_arena_bytes(int64_t bytes) { arena_bytes_ = bytes; }

  /// Visits the steps as they run, with a loop's once for each tile.
  void for_each_run(FunctionRef<void(const Step&)> visit) const;

  /// Where a view's first element is held.
  std::byte* address(const View& view) const {
    const Buffer& holder = buffer(view.buffer);
    return holder.address + holder.displacement + view.first_byte();
  }
  /// In the addresses that the caller knows.
  Extent extent(const View& view, Access access) const;

  /// Visits the views, empty ones aside, through which the steps touch the caller's memory.
  void for_each_argument_view(FunctionRef<void(const View&, Access)> visit) const;

  /// Bytes that the steps read and write, as an estimate of their cost. Saturates.
  int64_t traffic() const;

 private:
  std::string_view name_;
  std::shared_ptr<const Invocation> call_;
  Origin launch_;
  Workspace workspace_;
  std::vector<Buffer> buffers_;
  std::vector<Step> steps_;
  std::vector<TiledLoop> loops_;
  int64_t arena_bytes_ = 0;
  std::vector<ReportedShape> reported_shapes_;
};

/// A line for each step, with each view's buffer, type, shape and any unusual strides or offset.
std::string describe(const Plan& plan);

}  // namespace foothill
