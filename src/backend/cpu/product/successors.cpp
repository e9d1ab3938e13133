#include "backend/cpu/product/successors.h"

#include "core/arithmetic.h"
#include "core/per_thread.h"

namespace foothill::cpu {
namespace {

/// Less is likely to be in the cache, and more would push its own start out again.
constexpr size_t least_fetched = 32 * kibibyte;
constexpr size_t most_fetched = 2 * mebibyte;

struct Successors {
  static constexpr int index_bits = 12;

  struct Entry {
    const std::byte* weights = nullptr;
    ByteRanges next;
  };

  Entry& entry_for(const std::byte* weights) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return entries[reinterpret_cast<uintptr_t>(weights) * golden_ratio >> (64 - index_bits)];
  }

  std::array<Entry, 1 << index_bits> entries;
  const std::byte* last = nullptr;
};

}  // namespace

void prefetch_successor_of(const ByteRanges& weights) {
  if (weights.back().size() < least_fetched) return;
  Successors& known = per_thread<Successors>();
  Successors::Entry& before = known.entry_for(known.last) = {known.last, weights};
  for (auto& range : before.next) range = range.first(std::min(range.size(), most_fetched));
  known.last = weights.back().data();
  const Successors::Entry& own = known.entry_for(known.last);
  if (own.weights == known.last) prefetch_while_idle(own.next);
}

}  // namespace foothill::cpu
