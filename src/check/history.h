#pragma once

// What queued work touches, for as long as the program cannot know that it has ended. That follows
// from the program's calls alone, so no finding depends on when the work really runs.

#include <map>
#include <vector>

#include "check/footprint.h"
#include "runtime/observer.h"

namespace foothill::check {

struct Touch {
  Footprint bytes;
  Access access;
  /// As in a Use.
  bool is_partial = false;
};

/// The work behind a touch.
struct Toucher {
  runtime::Point point;
  Origin launch;
  std::string_view argument;
};

struct Conflict {
  Toucher other;
  Access access;
  uintptr_t address;
};

class History {
 public:
  void record(const Touch& touch, const Toucher& toucher);

  /// From `waiter` on, its stream comes after `awaited`.
  void add_wait(const runtime::Point& waiter, const runtime::Point& awaited);

  /// Drops all that comes before or at `point`.
  void synchronise(const runtime::Point& point);

  /// A recorded touch of the same bytes, one of the two a write, that need not come before `point`.
  /// A partial touch conflicts only with one that covers all that it might reach.
  std::optional<Conflict> find_conflict(const Touch& touch, const runtime::Point& point) const;

  /// Whether any recorded touch reaches into a range, or across it.
  bool may_touch(uintptr_t begin, uintptr_t end) const;

 private:
  /// For some streams, the last ticket that has ended.
  using Clock = std::map<int64_t, uint64_t>;

  struct Earlier {
    bool operator()(const Touch& a, const Touch& b) const;
  };

  struct Timeline {
    /// A touch stands for the earlier ones that are like it.
    std::map<Touch, Toucher, Earlier> touches;
    uintptr_t longest = 0;
    /// What the stream knows from each of these tickets on.
    std::map<uint64_t, Clock> waits;

    /// Among them are all that reach into a range.
    auto near(uintptr_t begin, uintptr_t end) const {
      const auto from = [&](uintptr_t start) {
        return touches.lower_bound({Footprint::between(start, start)});
      };
      return std::pair(from(begin - std::min(begin, longest)), from(end));
    }
  };

  Clock clock_at(const runtime::Point& point) const;

  std::map<int64_t, Timeline> timelines_;
};

}  // namespace foothill::check
