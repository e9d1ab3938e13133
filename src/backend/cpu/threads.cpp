#include "backend/cpu/threads.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "backend/cpu/cache.h"
#include "core/arithmetic.h"
#include "core/inline_vector.h"

namespace foothill::cpu {
namespace {

/// Less work than this is not worth handing to another thread.
constexpr int64_t bytes_per_share = 96 * kibibyte;

/// Enough shares to even out a slow thread, and few enough to keep memory access sequential.
constexpr int64_t shares_per_thread = 16;

/// Bridges the gap between a program's launches. Waking a sleeping helper takes about as long.
constexpr std::chrono::microseconds idle_spin{150};

std::atomic<int> configured_threads = 1;
thread_local bool serial = false;

/// Spins briefly, then offers the core to anyone who needs it.
bool poll(FunctionRef<bool()> ready) {
  for (int attempt = 0; attempt < 128; ++attempt) {
    if (ready()) return true;
    hwy::Pause();
  }
  std::this_thread::yield();
  return false;
}

/// A thread that joins teams. An offer that it has not taken up yet can be withdrawn, so a team
/// never waits for a helper that is asleep or off its core.
class alignas(64) Helper {
 public:
  bool try_offer(const FunctionRef<void(int)>& body, int member) {
    if (!change(State::idle, State::reserved)) return false;
    if (!started_ && !start()) {
      state_ = State::idle;
      return false;
    }
    body_ = &body;
    member_ = member;
    state_ = State::offered;
    if (sleeping_) {
      { const std::scoped_lock not_between_check_and_sleep(mutex_); }
      wake_.notify_one();
    }
    return true;
  }

  void hint(const ByteRanges& ranges) {
    for (size_t k = 0; k < ranges.size(); ++k) {
      hints_[k].start.store(ranges[k].data(), std::memory_order_relaxed);
      hints_[k].bytes.store(std::ssize(ranges[k]), std::memory_order_release);
    }
  }

  /// Withdraws the offer or waits for the work, and returns what that threw.
  std::exception_ptr dismiss() {
    if (change(State::offered, State::idle)) return nullptr;
    spin_until([&] { return state_ == State::finished; });
    std::exception_ptr failure = std::exchange(failure_, nullptr);
    state_ = State::idle;
    return failure;
  }

 private:
  /// A start and a size that do not belong together only waste time.
  struct Hint {
    std::atomic<const std::byte*> start;
    std::atomic<int64_t> bytes;
  };

  enum class State { idle, reserved, offered, working, finished };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  bool start() {
    try {
      std::thread([this] { serve(); }).detach();
      started_ = true;
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
      // The process may have no threads to spare. The team does without this one.
    }
    return started_;
  }

  void follow_hints() {
    constexpr int64_t piece = 2 * kibibyte;
    for (Hint& own : hints_) {
      const int64_t bytes = own.bytes.exchange(0);
      for (int64_t done = 0; done < bytes && state_ == State::idle; done += piece)
        prefetch(own.start, done, piece);
    }
  }

  void await_offer() {
    const auto offered = [&] { return state_ == State::offered; };
    const auto deadline = std::chrono::steady_clock::now() + idle_spin;
    while (std::chrono::steady_clock::now() < deadline) {
      if (!poll([&] { return offered() || hints_.back().bytes != 0; })) continue;
      if (offered()) return;
      follow_hints();
    }
    // Any wake-up ends the sleep, even for an offer since withdrawn: more are likely to follow.
    std::unique_lock lock(mutex_);
    sleeping_ = true;
    if (!offered()) wake_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions)
    sleeping_ = false;
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "foothill-helper");
    serial = true;
    while (true) {
      await_offer();
      if (!change(State::offered, State::working)) continue;
      try {
        (*body_)(member_);
      } catch (...) {
        failure_ = std::current_exception();
      }
      state_ = State::finished;
    }
  }

  std::atomic<State> state_ = State::idle;
  std::atomic<bool> sleeping_ = false;
  bool started_ = false;
  const FunctionRef<void(int)>* body_ = nullptr;
  int member_ = 0;
  std::array<Hint, std::tuple_size_v<ByteRanges>> hints_;
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable wake_;
};

/// Never destroyed, as helpers may still be working when the process exits.
Helper& helper(int index) {
  static auto* const helpers = new std::array<Helper, max_threads - 1>;
  return (*helpers)[index];
}

struct alignas(64) ShareCursor {
  int64_t next;
};

}  // namespace

int thread_count() { return configured_threads.load(std::memory_order_relaxed); }

void set_thread_count(int count) { configured_threads = count; }

int threads_for(int64_t bytes) {
  if (serial) return 1;
  return static_cast<int>(std::clamp<int64_t>(bytes / bytes_per_share, 1, thread_count()));
}

void run_team(int size, FunctionRef<void(int)> body) {
  InlineVector<Helper*, max_threads> hired;
  for (int index = 0; !serial && index < thread_count() - 1 && hired.size() < size - 1; ++index) {
    if (helper(index).try_offer(body, hired.size() + 1)) hired.push_back(&helper(index));
  }

  std::exception_ptr failure;
  try {
    const SerialSection nested;
    body(0);
  } catch (...) {
    failure = std::current_exception();
  }
  for (Helper* member : hired) {
    if (const std::exception_ptr thrown = member->dismiss()) failure = thrown;
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_for(int64_t count, int64_t item_bytes, FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t least_items = ceil_divide(bytes_per_share, std::max<int64_t>(item_bytes, 1));
  const int64_t threads = serial ? 1 : std::min<int64_t>(count / least_items, thread_count());
  if (threads <= 1) {
    if (count > 0) body(0, count);
    return;
  }

  // Each member starts on a part of its own, the same one each time, so that it finds in its cache
  // what the last step left there. Then it helps with the other parts.
  const int64_t part = ceil_divide(count, threads);
  const int64_t share = ceil_divide(part, std::min(part / least_items, shares_per_thread));
  std::array<ShareCursor, max_threads> cursors;
  for (int64_t owner = 0; owner < threads; ++owner) cursors[owner].next = owner * part;

  run_team(static_cast<int>(threads), [&](int member) {
    for (int64_t turn = 0; turn < threads; ++turn) {
      const int64_t owner = (member + turn) % threads;
      const int64_t end = std::min(count, (owner + 1) * part);
      const std::atomic_ref next(cursors[owner].next);
      for (int64_t first = next.fetch_add(share); first < end; first = next.fetch_add(share)) {
        body(first, std::min(end, first + share));
      }
    }
  });
}

void prefetch_while_idle(const ByteRanges& ranges) {
  if (!serial && thread_count() > 1) helper(0).hint(ranges);
}

void spin_until(FunctionRef<bool()> ready) {
  while (!poll(ready)) {
  }
}

SerialSection::SerialSection(bool active) : was_serial_(serial) { serial |= active; }

SerialSection::~SerialSection() { serial = was_serial_; }

}  // namespace foothill::cpu
