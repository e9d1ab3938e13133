#pragma once

#include <chrono>
#include <vector>

#include "core/per_thread.h"

namespace foothill::trace {

using Clock = std::chrono::steady_clock;

struct Span {
  Clock::time_point begin;
  Clock::time_point end;

  double seconds() const { return std::chrono::duration<double>(end - begin).count(); }
};

/// Times things that nest on one thread. Each `Owner` has its own.
template <typename Owner>
class Stopwatch {
 public:
  static void start() { per_thread<Stopwatch>().starts_.push_back(Clock::now()); }

  static Span stop() {
    std::vector<Clock::time_point>& starts = per_thread<Stopwatch>().starts_;
    const Span span{starts.back(), Clock::now()};
    starts.pop_back();
    return span;
  }

 private:
  std::vector<Clock::time_point> starts_;
};

}  // namespace foothill::trace
