#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "backend/cpu/threads.h"

namespace foothill::cpu::convolve {

/// Loading and storing a channel of a pixel takes as long as this many products.
constexpr int64_t moving_cost = 16;

/// Hands out the numbers of tasks. Each member of a team starts on a run of its own, so that it can
/// keep what neighbouring tasks share, and then helps with the others' runs.
class Claims {
 public:
  /// Calls `work` once on each thread that is worth using for so many multiplications.
  static void share(int64_t tasks, double products, FunctionRef<void(Claims&)> work) {
    const int members = static_cast<int>(std::min<int64_t>(threads_for_products(products), tasks));
    std::array<Cursor, max_threads> cursors;
    for (int owner = 0; owner < members; ++owner)
      cursors[owner] = {tasks * owner / members, tasks * (owner + 1) / members};
    run_team(members, [&](int member) {
      Claims claims(cursors.data(), members, member);
      work(claims);
    });
  }

  static int threads_for_products(double products) {
    return threads_for(static_cast<int64_t>(std::min(products / 2, 0x1p40)));
  }

  std::optional<int64_t> next() {
    for (; turn_ < members_; ++turn_) {
      Cursor& cursor = cursors_[(member_ + turn_) % members_];
      const int64_t task = std::atomic_ref(cursor.next).fetch_add(1);
      if (task < cursor.end) return task;
    }
    return std::nullopt;
  }

 private:
  struct alignas(64) Cursor {
    int64_t next;
    int64_t end;
  };

  Claims(Cursor* cursors, int members, int member)
      : cursors_(cursors), members_(members), member_(member) {}

  Cursor* cursors_;
  int members_;
  int member_;
  int turn_ = 0;
};

}  // namespace foothill::cpu::convolve
