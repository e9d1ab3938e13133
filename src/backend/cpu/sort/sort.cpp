#include <algorithm>
#include <memory>
#include <numeric>

#include "backend/cpu/primitives.h"
#include "backend/cpu/sort/argsort.h"
#include "backend/cpu/sort/lines.h"
#include "backend/cpu/sort/sort_keys.h"
#include "backend/cpu/threads.h"
#include "backend/loop_nest.h"
#include "core/per_thread.h"

namespace foothill::cpu {
namespace {

using simd::Block;

/// Finds the first entries of one line after another.
template <typename Key, typename Entries>
class LineSorter {
 public:
  using Entry = typename Entries::Entry;

  LineSorter(const Pipeline& keys, int64_t length, int64_t wanted, bool descending)
      : length_(length),
        wanted_(wanted),
        // Few entries of a long line are found by keeping only the best so far.
        capacity_(wanted < length / 8 && length > simd::most_ranked
                      ? wanted + std::max(wanted, 2 * group)
                      : length),
        flip_(descending ? -1 : 0),
        entries_(std::make_unique_for_overwrite<Entry[]>(capacity_ + group)),
        maker_(keys, std::min(length, key_strip)) {}

  const Entry* sort(std::byte* line, int64_t stride) {
    held_ = 0;
    pruned_ = false;
    for (int64_t start = 0; start < length_; start += key_strip) {
      const int64_t count = std::min(key_strip, length_ - start);
      const Block elements{line + start * stride, 0, stride};
      maker_.produce(keys_.data(), &elements, {1, count});
      if (length_ <= simd::most_ranked) return sort_short_line();
      for (int64_t done = 0; done < count; done += group) {
        offer(keys_.as<Key>() + done, std::min(group, count - done), start + done);
      }
    }
    sort_held();
    return entries_.get();
  }

 private:
  static constexpr int64_t group = 32;

  /// Highway's sort asks the kernel for a seed each time, which takes longer than this.
  const Entry* sort_short_line() {
    Key* keys = keys_.as<Key>();
    std::array<Key, simd::most_ranked> ranks;
    for (int64_t k = 0, count = length_, flip = flip_; k < count; ++k) keys[k] ^= flip;
    simd::rank(keys, length_, ranks.data());
    Entry* entries = entries_.get();
    for (int64_t k = 0, count = length_; k < count; ++k)
      entries[ranks[k]] = Entries::make(keys[k], k);
    return entries;
  }

  void offer(const Key* __restrict keys, int64_t count, int64_t first) {
    if (held_ >= capacity_) prune();
    Entry* __restrict next = &entries_[held_];
    const Key flip = flip_;
    if (!pruned_) {
      for (int64_t k = 0; k < count; ++k) next[k] = Entries::make(keys[k] ^ flip, first + k);
      held_ += count;
      return;
    }
    const Key bound = bound_;
    Key any_better = 0;
    for (int64_t k = 0; k < count; ++k) any_better |= (keys[k] ^ flip) < bound ? -1 : 0;
    if (any_better == 0) return;
    int64_t added = 0;
    for (int64_t k = 0; k < count; ++k) {
      next[added] = Entries::make(keys[k] ^ flip, first + k);
      added += (keys[k] ^ flip) < bound ? 1 : 0;
    }
    held_ += added;
  }

  void prune() {
    sort_held();
    held_ = wanted_;
    bound_ = Entries::key(entries_[wanted_ - 1]);
    pruned_ = true;
  }

  void sort_held() { sorter_(entries_.get(), held_, hwy::SortAscending()); }

  int64_t length_;
  int64_t wanted_;
  int64_t capacity_;
  Key flip_;
  std::unique_ptr<Entry[]> entries_;
  int64_t held_ = 0;
  /// Once some entries have been dropped, a key must be below the bound to matter.
  bool pruned_ = false;
  Key bound_ = 0;
  StripMaker maker_;
  Scratch keys_{key_strip * sizeof(Key)};
  const hwy::Sorter& sorter_ = per_thread<hwy::Sorter>();
};

template <typename Key, typename Entries>
void sort_lines(const SortedLines& lines) {
  const Pipeline keys = keying(lines.type);
  const int64_t line_cost = lines.length * 2 * size_of(lines.type) + lines.wanted * sort_cost;
  parallel_for(iteration_count(lines.nest), line_cost, [&](int64_t first, int64_t last) {
    LineSorter<Key, Entries> sorter(keys, lines.length, lines.wanted, lines.descending);
    Odometer odometer(lines.nest, first);
    for (int64_t index = first; index < last; ++index, odometer.advance()) {
      const Block line = lines.block(SortedLines::input, odometer.offsets());
      const auto* entries = sorter.sort(line.data, line.column_stride);
      lines.store(odometer.offsets(), Loop::unit(), 1, [entries](int64_t /*line*/, int64_t rank) {
        return Entries::position(entries[rank]);
      });
    }
  });
}

template <typename Key>
void order_rows(const Array& matrix, int64_t* positions) {
  const int64_t count = matrix.count();
  const auto keys = std::make_unique_for_overwrite<Key[]>(count);
  keying(matrix.type)
      .function(reinterpret_cast<std::byte*>(keys.get()),
                std::array<const std::byte*, 1>{matrix.data}, count);
  const auto row = [&, length = matrix.shape[1]](int64_t index) {
    return std::span(&keys[index * length], length);
  };
  std::iota(positions, positions + matrix.shape[0], 0);
  std::stable_sort(positions, positions + matrix.shape[0], [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(row(a), row(b));
  });
}

}  // namespace

void run(const Sort& step, const Plan& plan) {
  if (suits_argsort(step)) return run_argsort(step, plan);
  const SortedLines lines(step, plan);
  if (try_sort_side_by_side(lines) || try_sort_by_leaders(lines)) return;
  with_entries(step.input,
               [&]<typename Key, typename Entries>() { sort_lines<Key, Entries>(lines); });
}

void run(const OrderRows& step, const Plan& plan) {
  const Array matrix = Array::of(step.matrix, plan);
  auto* positions = reinterpret_cast<int64_t*>(plan.address(step.positions));
  if (matrix.width() > 4) return order_rows<int64_t>(matrix, positions);
  order_rows<int32_t>(matrix, positions);
}

}  // namespace foothill::cpu
