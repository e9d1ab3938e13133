#include "check/history.h"

#include <algorithm>
#include <tuple>

namespace foothill::check {
namespace {

using runtime::Point;

std::optional<uintptr_t> contested_byte(const Touch& a, const Touch& b) {
  if (a.access == Access::read && b.access == Access::read) return std::nullopt;
  if (a.is_partial && (b.is_partial || !b.bytes.covers(a.bytes))) return std::nullopt;
  if (b.is_partial && !a.bytes.covers(b.bytes)) return std::nullopt;
  return shared_byte(a.bytes, b.bytes);
}

}  // namespace

bool History::Earlier::operator()(const Touch& a, const Touch& b) const {
  const auto key = [](const Touch& touch) {
    return std::tie(touch.bytes.begin, touch.bytes.end, touch.bytes.run, touch.access,
                    touch.is_partial);
  };
  if (key(a) != key(b)) return key(a) < key(b);
  return std::ranges::lexicographical_compare(a.bytes.axes, b.bytes.axes);
}

void History::record(const Touch& touch, const Toucher& toucher) {
  Timeline& timeline = timelines_[toucher.point.stream];
  timeline.touches.insert_or_assign(touch, toucher);
  timeline.longest = std::max(timeline.longest, touch.bytes.end - touch.bytes.begin);
}

History::Clock History::clock_at(const Point& point) const {
  Clock clock;
  if (const auto timeline = timelines_.find(point.stream); timeline != timelines_.end()) {
    const auto& waits = timeline->second.waits;
    if (const auto after = waits.upper_bound(point.ticket); after != waits.begin())
      clock = std::prev(after)->second;
  }
  clock[point.stream] = point.ticket;
  return clock;
}

void History::add_wait(const Point& waiter, const Point& awaited) {
  Clock clock = clock_at(waiter);
  for (const auto& [stream, ticket] : clock_at(awaited))
    clock[stream] = std::max(clock[stream], ticket);
  std::erase_if(clock, [&](const auto& entry) { return !timelines_.contains(entry.first); });
  timelines_[waiter.stream].waits[waiter.ticket] = std::move(clock);
}

void History::synchronise(const Point& point) {
  for (const auto& [stream, ticket] : clock_at(point)) {
    const auto found = timelines_.find(stream);
    if (found == timelines_.end()) continue;
    auto& [touches, longest, waits] = found->second;
    std::erase_if(touches,
                  [last = ticket](const auto& entry) { return entry.second.point.ticket <= last; });
    waits.erase(waits.begin(), waits.upper_bound(ticket));
    if (touches.empty() && waits.empty()) timelines_.erase(found);
  }
}

std::optional<Conflict> History::find_conflict(const Touch& touch, const Point& point) const {
  if (timelines_.size() == (timelines_.contains(point.stream) ? 1 : 0)) return std::nullopt;
  Clock known = clock_at(point);
  for (const auto& [stream, timeline] : timelines_) {
    if (stream == point.stream) continue;
    for (auto [entry, last] = timeline.near(touch.bytes.begin, touch.bytes.end); entry != last;
         ++entry) {
      const auto& [other, toucher] = *entry;
      if (toucher.point.ticket <= known[stream]) continue;
      if (const auto address = contested_byte(touch, other))
        return Conflict{toucher, other.access, *address};
    }
  }
  return std::nullopt;
}

bool History::may_touch(uintptr_t begin, uintptr_t end) const {
  return std::ranges::any_of(timelines_, [&](const auto& stream) {
    const auto [first, last] = stream.second.near(begin, end);
    return std::any_of(first, last,
                       [&](const auto& entry) { return entry.first.bytes.end > begin; });
  });
}

}  // namespace foothill::check
