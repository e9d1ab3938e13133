#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "plan/plan.h"

namespace foothill {

/// A step that some hardware has no kernel for is staged: it is run on the CPU, on a copy.
enum class Route : uint8_t { native, staged };

/// What running a plan takes. It knows no operator's name.
class Runner {
 public:
  virtual ~Runner() = default;

  /// Throws std::bad_alloc, or an Error, when there is no room.
  virtual std::byte* allocate(int64_t bytes) = 0;
  virtual void release(std::byte* memory) = 0;

  /// Every buffer of `plan` has an address, and no input overlaps an output except element for
  /// element.
  virtual Route run(const Step& step, const Plan& plan) = 0;
};

/// A point in a queue. Any thread may use it.
class Fence {
 public:
  virtual ~Fence() = default;

  /// These two throw if the work before it has failed.
  virtual bool reached() const = 0;
  virtual void wait() const = 0;

  virtual float milliseconds_since(const Fence& earlier) const = 0;
};

/// Does what it is asked in order, but perhaps after the call has returned. That work waits for
/// nothing on the host. One thread at a time runs plans in it, and any may ask for a fence.
class Queue : public Runner {
 public:
  virtual std::shared_ptr<const Fence> fence() = 0;
  virtual void follow(const Fence& fence) = 0;
};

/// Hardware that holds memory and runs steps. It is thread-safe. Its own `run` and `release` come
/// after all that is in its queues, and return when they are done.
class Backend : public Runner {
 public:
  /// Every allocation is aligned to this many bytes.
  static constexpr int64_t alignment = 512;

  /// Host memory that the hardware copies quickly.
  virtual std::byte* allocate_pinned(int64_t bytes) { return allocate(bytes); }
  virtual void release_pinned(std::byte* memory) { release(memory); }

  /// Nothing if its memory is the host's.
  virtual std::optional<int64_t> own_memory() const { return std::nullopt; }

  /// Null if it does its work on the thread that asks.
  virtual std::unique_ptr<Queue> make_queue() { return nullptr; }

  /// Whether it has a kernel for a step as it is. One that it lacks is lowered, if it can be.
  virtual bool runs_whole(const Step& step) const = 0;

  virtual Grain grain() const = 0;

  virtual std::string description() const = 0;
};

/// Runs a plan that has been lowered and scheduled.
void execute(Plan& plan, Runner& runner);

}  // namespace foothill
