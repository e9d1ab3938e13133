#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/function_ref.h"

namespace foothill::cpu {

constexpr int max_threads = 256;

/// How many threads one step may use, its own included.
int thread_count();
void set_thread_count(int count);

/// How many threads are worth using for work that moves this many bytes.
int threads_for(int64_t bytes);

/// Runs `body(0)` on this thread, and `body(1)` to `body(size - 1)` on whichever helpers are free
/// and wake in time. Members must therefore claim their work as they go. A team started inside
/// another has one member.
void run_team(int size, FunctionRef<void(int member)> body);

/// Calls `body` on disjoint ranges that cover [0, count). Each item moves about `item_bytes`.
void parallel_for(int64_t count, int64_t item_bytes,
                  FunctionRef<void(int64_t first, int64_t last)> body);

using ByteRanges = std::array<std::span<const std::byte>, 2>;

/// Has a helper that is still awake bring these into the cache, until it is offered work. They are
/// never read, so they may have been freed.
void prefetch_while_idle(const ByteRanges& ranges);

/// Waits for a teammate that is expected within microseconds.
void spin_until(FunctionRef<bool()> ready);

/// While an active one exists, this thread's teams have one member.
class SerialSection {
 public:
  explicit SerialSection(bool active = true);
  SerialSection(const SerialSection&) = delete;
  SerialSection& operator=(const SerialSection&) = delete;
  ~SerialSection();

 private:
  bool was_serial_;
};

}  // namespace foothill::cpu
