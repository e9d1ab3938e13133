// Short lines, and the first few entries of long ones, are sorted by insertion. Quicksort costs too
// much to start.

#include <limits>

#include "backend/cpu/simd/leaders.h"
#include "backend/cpu/sort/lines.h"
#include "backend/cpu/sort/sort_keys.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// With fewer lines side by side, most lanes would idle.
constexpr int64_t least_side_by_side = 8;

/// The keys of a batch of lines, and its leaders, stay in the first-level cache.
constexpr int64_t batch_bytes = 8 * kibibyte;

template <typename Key>
void sort_side_by_side(const SortedLines& lines, LoopNest batches, const Loop& across) {
  using Table = simd::LeaderTable<Key>;
  constexpr int64_t batch_keys = batch_bytes / sizeof(Key);
  const int64_t pitch = round_up(
      std::min(batch_keys / std::min(lines.length, std::max<int64_t>(lines.wanted, 64)) + 1,
               across.extent),
      Table::group);
  const int64_t strip = std::min(ceil_divide(batch_keys, pitch), lines.length);
  CutLoop batch{across, pitch};
  cut(batches, {&batch});

  const Pipeline keying_pipeline = keying(lines.type);
  const int64_t line_cost = lines.length * (8 + lines.wanted) + lines.wanted * 32;
  parallel_for(iteration_count(batches), batch.piece * line_cost, [&](int64_t first, int64_t last) {
    StripMaker maker(keying_pipeline, strip * batch.piece);
    const Scratch keys(strip * pitch * sizeof(Key) + cache_line);
    const Scratch leaders(2 * lines.wanted * pitch * sizeof(Key));
    const Table table{leaders.as<Key>(), leaders.as<Key>() + lines.wanted * pitch, pitch,
                      lines.wanted, lines.descending ? -1 : 0};
    Odometer odometer(batches, first);
    for (int64_t index = first; index < last; ++index, odometer.advance()) {
      const int64_t count = batch.length(odometer);
      const simd::Block columns =
          lines.block(SortedLines::input, odometer.offsets(), across).transposed();
      for (int64_t start = 0; start < lines.length; start += strip) {
        const simd::BlockSize size{std::min(strip, lines.length - start), count};
        const simd::Block elements = columns.from(start, 0);
        maker.produce(keys.data(), &elements, size);
        table.offer(keys.as<Key>(), size, start);
      }
      lines.store(odometer.offsets(), across, count,
                  [positions = table.positions, pitch](int64_t line, int64_t rank) {
                    return positions[rank * pitch + line];
                  });
    }
  });
}

template <typename Key>
void sort_by_leaders(const SortedLines& lines) {
  constexpr int64_t strip = simd::Leaders<Key>::most_offered;
  const Pipeline keying_pipeline = keying(lines.type);
  const int64_t line_cost = lines.length * 2 * sizeof(Key) + lines.wanted * 8 * sort_cost;
  parallel_for(iteration_count(lines.nest), line_cost, [&](int64_t first, int64_t last) {
    StripMaker maker(keying_pipeline, std::min(strip, lines.length));
    const Scratch keys(strip * sizeof(Key));
    simd::Leaders<Key> leaders{lines.wanted, lines.descending ? -1 : 0};
    Odometer odometer(lines.nest, first);
    for (int64_t index = first; index < last; ++index, odometer.advance()) {
      const simd::Block line = lines.block(SortedLines::input, odometer.offsets());
      leaders.held = 0;
      for (int64_t start = 0; start < lines.length; start += strip) {
        const int64_t count = std::min(strip, lines.length - start);
        const simd::Block elements = line.from(0, start);
        maker.produce(keys.data(), &elements, {1, count});
        leaders.offer(keys.as<Key>(), count, start);
      }
      lines.store(odometer.offsets(), Loop::unit(), 1,
                  [&](int64_t /*line*/, int64_t rank) { return leaders.positions[rank]; });
    }
  });
}

}  // namespace

bool try_sort_side_by_side(const SortedLines& lines) {
  LoopNest batches = lines.nest;
  Loop across = take_innermost(batches);
  if (across.extent < least_side_by_side) exchange_for_longest(across, batches);
  const bool is_wide = size_of(lines.type) > 4;
  // Lines that lie side by side already would be slow to read one by one.
  const bool adjoin = across.strides[SortedLines::input] == size_of(lines.type) &&
                      lines.wanted <= 16 && lines.length <= std::numeric_limits<int32_t>::max();
  // Insertion takes a time in proportion to both the length and the entries wanted.
  const int64_t longest = is_wide ? 128 : lines.wanted > 192 ? 192 : 256;
  if (across.extent < least_side_by_side || (lines.length > longest && !adjoin)) return false;
  (is_wide ? sort_side_by_side<int64_t> : sort_side_by_side<int32_t>)(lines, batches, across);
  return true;
}

bool try_sort_by_leaders(const SortedLines& lines) {
  if (lines.length <= simd::most_ranked ||
      lines.wanted > std::min(simd::Leaders<int32_t>::most_wanted, lines.length / 4)) {
    return false;
  }
  (size_of(lines.type) > 4 ? sort_by_leaders<int64_t> : sort_by_leaders<int32_t>)(lines);
  return true;
}

}  // namespace foothill::cpu
