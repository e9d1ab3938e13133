#include "backend/cpu/simd/leaders.h"

#include <bit>
#include <limits>

#include "backend/cpu/simd/keys.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/leaders.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

/// Each lane inserts into its own line, so nothing branches on the keys.
template <typename Key>
void offer_to_table(LeaderTable<Key> table, const Key* offered, BlockSize size, int64_t first) {
  const hn::ScalableTag<Key> d;
  const auto flip = hn::Set(d, table.flip);
  for (int64_t row = 0; row < size.rows; ++row, offered += size.columns) {
    const int64_t end = std::min(first + row, table.wanted) * table.pitch;
    const bool grows = first + row < table.wanted;
    // Far along a line, a key is seldom a leader.
    const bool is_late = first + row > 4 * lanes<decltype(d)> * table.wanted;
    const auto position = hn::Set(d, static_cast<Key>(first + row));
    for (int64_t line = 0; line < size.columns; line += lanes<decltype(d)>) {
      Key* keys = table.keys + line;
      Key* positions = table.positions + line;
      const auto key = hn::Xor(hn::LoadU(d, offered + line), flip);
      if (is_late && hn::AllFalse(d, hn::Lt(key, hn::Load(d, keys + end - table.pitch)))) continue;

      auto moving_key = key;
      auto moving_position = position;
      for (int64_t slot = 0; slot < end; slot += table.pitch) {
        const auto held_key = hn::Load(d, keys + slot);
        const auto held_position = hn::Load(d, positions + slot);
        const auto yields = hn::Lt(key, held_key);
        if constexpr (sizeof(Key) == 4) {
          hn::Store(hn::Min(moving_key, held_key), d, keys + slot);
          moving_key = hn::Max(key, held_key);
        } else {
          hn::Store(hn::IfThenElse(yields, moving_key, held_key), d, keys + slot);
          moving_key = hn::IfThenElse(yields, held_key, key);
        }
        hn::Store(hn::IfThenElse(yields, moving_position, held_position), d, positions + slot);
        moving_position = hn::IfThenElse(yields, held_position, position);
      }
      if (!grows) continue;
      hn::Store(moving_key, d, keys + end);
      hn::Store(moving_position, d, positions + end);
    }
  }
}

/// A key that at least `wanted` of those offered do not exceed. The minima of some disjoint sets
/// of them give one that few more do.
template <typename Key>
Key bound_among(const Key* offered, int64_t count, int64_t wanted, Key flip) {
  const hn::ScalableTag<Key> d;
  constexpr int64_t step = lanes<decltype(d)>;
  const int64_t sets = std::min(round_up(2 * wanted, step), most_ranked);
  if (count < sets) return std::numeric_limits<Key>::max();
  std::array<Key, most_ranked> minima{};
  std::array<Key, most_ranked> ranks;
  for (int64_t set = 0; set < sets; set += step) {
    auto least = hn::Set(d, std::numeric_limits<Key>::max());
    for (int64_t k = set; k + step <= count; k += sets)
      least = hn::Min(least, hn::Xor(hn::LoadU(d, offered + k), hn::Set(d, flip)));
    hn::StoreU(least, d, &minima[set]);
  }
  simd::rank(minima.data(), sets, ranks.data());
  Key bound = 0;
  for (int64_t set = 0; set < sets; ++set) bound |= minima[set] & -Key{ranks[set] == wanted - 1};
  return bound;
}

/// Lists the places of the keys that do not exceed `bound`, but gives up once it has over `most`.
template <typename Key>
HWY_INLINE int64_t list_within(uint16_t* places, const Key* offered, int64_t count, Key flip,
                               Key bound, int64_t most) {
  const hn::ScalableTag<Key> d;
  constexpr int64_t step = lanes<decltype(d)>;
  int64_t found = 0;
  int64_t first = 0;
  for (; first + 4 * step <= count; first += 4 * step) {
    std::array<hn::Mask<decltype(d)>, 4> beyond;
    for (int64_t k = 0; k < 4; ++k) {
      const auto keys = hn::Xor(hn::LoadU(d, offered + first + k * step), hn::Set(d, flip));
      beyond[k] = hn::Gt(keys, hn::Set(d, bound));
    }
    if (hn::AllTrue(d, hn::And(hn::And(beyond[0], beyond[1]), hn::And(beyond[2], beyond[3]))))
      continue;
    uint64_t word = 0;
    for (int64_t k = 0; k < 4; ++k) {
      uint64_t bits = 0;
      hn::StoreMaskBits(d, hn::Not(beyond[k]), reinterpret_cast<uint8_t*>(&bits));
      word |= bits << k * step;
    }
    for (; word != 0; word &= word - 1) places[found++] = first + std::countr_zero(word);
    if (found > most) return found;
  }
  for (; first < count; ++first) {
    places[found] = first;
    found += (offered[first] ^ flip) <= bound ? 1 : 0;
  }
  return found;
}

template <typename Key>
void offer_to_leaders(Leaders<Key>& leaders, const Key* offered, int64_t count, int64_t first) {
  const int64_t wanted = leaders.wanted;
  const Key flip = leaders.flip;
  std::array<uint16_t, Leaders<Key>::most_offered> places;
  Key bound = std::numeric_limits<Key>::max();
  const int64_t few = 2 * wanted + 4;
  int64_t found = few + 1;
  if (leaders.held == wanted) {
    if (leaders.keys[wanted - 1] == std::numeric_limits<Key>::min()) return;
    bound = leaders.keys[wanted - 1] - 1;
    found = list_within(places.data(), offered, count, flip, bound, few);
  }
  if (found > few) {
    bound = std::min(bound, bound_among(offered, count, wanted, flip));
    found = list_within(places.data(), offered, count, flip, bound, count);
  }

  int64_t held = leaders.held;
  for (int64_t k = 0; k < found; ++k) {
    const Key key = offered[places[k]] ^ flip;
    if (held == wanted && key >= leaders.keys[wanted - 1]) continue;
    held = std::min(held + 1, wanted);
    int64_t slot = held - 1;
    for (; slot > 0 && key < leaders.keys[slot - 1]; --slot) {
      leaders.keys[slot] = leaders.keys[slot - 1];
      leaders.positions[slot] = leaders.positions[slot - 1];
    }
    leaders.keys[slot] = key;
    leaders.positions[slot] = first + places[k];
  }
  leaders.held = held;
}

}  // namespace

void offer_to_narrow_table(const LeaderTable<int32_t>& table, const int32_t* offered,
                           BlockSize size, int64_t first) {
  offer_to_table(table, offered, size, first);
}

void offer_to_wide_table(const LeaderTable<int64_t>& table, const int64_t* offered, BlockSize size,
                         int64_t first) {
  offer_to_table(table, offered, size, first);
}

void offer_to_narrow_leaders(Leaders<int32_t>& leaders, const int32_t* offered, int64_t count,
                             int64_t first) {
  offer_to_leaders(leaders, offered, count, first);
}

void offer_to_wide_leaders(Leaders<int64_t>& leaders, const int64_t* offered, int64_t count,
                           int64_t first) {
  offer_to_leaders(leaders, offered, count, first);
}

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(offer_to_narrow_table);
HWY_EXPORT(offer_to_wide_table);
HWY_EXPORT(offer_to_narrow_leaders);
HWY_EXPORT(offer_to_wide_leaders);

template <>
void LeaderTable<int32_t>::offer(const int32_t* offered, BlockSize size, int64_t first) const {
  HWY_DYNAMIC_DISPATCH(offer_to_narrow_table)(*this, offered, size, first);
}

template <>
void LeaderTable<int64_t>::offer(const int64_t* offered, BlockSize size, int64_t first) const {
  HWY_DYNAMIC_DISPATCH(offer_to_wide_table)(*this, offered, size, first);
}

template <>
void Leaders<int32_t>::offer(const int32_t* offered, int64_t count, int64_t first) {
  HWY_DYNAMIC_DISPATCH(offer_to_narrow_leaders)(*this, offered, count, first);
}

template <>
void Leaders<int64_t>::offer(const int64_t* offered, int64_t count, int64_t first) {
  HWY_DYNAMIC_DISPATCH(offer_to_wide_leaders)(*this, offered, count, first);
}

}  // namespace foothill::cpu::simd
#endif
