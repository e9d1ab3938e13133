#include "trace/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "plan/uses.h"
#include "trace/stopwatch.h"

namespace foothill::trace {
namespace {

using runtime::Memory;
using runtime::Work;

class Profile final : public runtime::Observer {
 public:
  void work_began(const Work& /*work*/) override { Stopwatch<Profile>::start(); }

  void work_ended(const Work& work) override {
    const Span span = Stopwatch<Profile>::stop();
    if (work.plan == nullptr) return;
    const int64_t bytes = argument_bytes(*work.plan);
    const std::scoped_lock lock(mutex_);
    Total& total = totals_[work.plan->name()];
    ++total.calls;
    total.seconds += span.seconds();
    total.bytes += bytes;
  }

  void step_staged(const Work& work, const Step& step) override {
    const std::scoped_lock lock(mutex_);
    totals_[work.plan->name()].staged.insert(name_of(step));
  }

  void memory_made(const Memory& memory) override { count(memory, 1); }
  void memory_ended(const Memory& memory) override { count(memory, -1); }

  void exiting() override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::pair<std::string_view, Total>> rows(totals_.begin(), totals_.end());
    std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.seconds; });
    double seconds = 0;
    for (const auto& row : rows) seconds += row.second.seconds;

    std::string text = fmt::format(
        "foothill: profile. These are this machine's times, and say nothing about an NPU's.\n"
        "  {:<36} {:>9} {:>11} {:>6} {:>8}\n",
        "Operator", "Calls", "Time, ms", "Share", "GB/s");
    for (const auto& [name, total] : rows) {
      text += fmt::format(
          "  {:<36} {:>9} {:>11.3f} {:>5.1f}% {:>8.2f}{}{}\n", name, total.calls,
          total.seconds * 1e3, 100 * total.seconds / seconds, total.bytes / total.seconds / 1e9,
          total.staged.empty() ? "" : "  staged on the CPU: ", fmt::join(total.staged, ", "));
    }
    for (const auto& [device, use] : devices_)
      text += fmt::format("  Peak memory on device {}: {:.3f} MB\n", device, use.peak / 1e6);
    std::fputs(text.c_str(), stderr);
  }

 private:
  struct Total {
    int64_t calls = 0;
    double seconds = 0;
    double bytes = 0;
    /// The primitives that the back end left to the CPU.
    std::set<std::string_view> staged;
  };
  struct MemoryUse {
    int64_t now = 0;
    int64_t peak = 0;
  };

  void count(const Memory& memory, int sign) {
    if (memory.kind != Memory::Kind::device && memory.kind != Memory::Kind::mapped) return;
    const std::scoped_lock lock(mutex_);
    MemoryUse& use = devices_[memory.device];
    use.now += sign * static_cast<int64_t>(memory.end - memory.begin);
    use.peak = std::max(use.peak, use.now);
  }

  std::mutex mutex_;
  std::map<std::string_view, Total> totals_;
  std::map<int32_t, MemoryUse> devices_;
};

}  // namespace

std::unique_ptr<runtime::Observer> make_profile() { return std::make_unique<Profile>(); }

}  // namespace foothill::trace
