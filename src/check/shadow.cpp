#include "check/shadow.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/address_space.h"

namespace foothill::check {
namespace {

constexpr uint64_t all = ~uint64_t{0};

/// Those of the bits [first, last) that are in one word.
uint64_t mask_for(uintptr_t word, uintptr_t first, uintptr_t last) {
  return (word == first / 64 ? all << first % 64 : all) &
         (word == last / 64 ? ~(all << last % 64) : all);
}

}  // namespace

void fill_with_poison(uintptr_t begin, uintptr_t end) {
  std::memset(runtime::contents_at(begin), poison, end - begin);
}

void Shadow::Bits::assign(uintptr_t first, uintptr_t last, bool value) {
  for (uintptr_t word = first / 64; word * 64 < last; ++word) {
    const uint64_t changed = (value ? ~words[word] : words[word]) & mask_for(word, first, last);
    count += (value ? 1 : -1) * (changed == all ? 64 : std::popcount(changed));
    words[word] ^= changed;
  }
}

Shadow::Bits& Shadow::bits_of(Chunks::value_type& chunk) {
  auto& [start, bits] = chunk;
  if (!bits) {
    bits = std::make_unique<Bits>();
    bits->assign(0, chunk_bytes, true);
    fill_with_poison(start, start + chunk_bytes);
  }
  return *bits;
}

void Shadow::forget(uintptr_t begin, uintptr_t end) {
  const uintptr_t first = std::min((begin + chunk_bytes - 1) / chunk_bytes * chunk_bytes, end);
  const uintptr_t last = std::max(end - end % chunk_bytes, first);
  for (uintptr_t start = first; start < last; start += chunk_bytes) chunks_[start] = nullptr;
  for (const auto& [from, to] : {std::pair(begin, first), std::pair(last, end)}) {
    mark_unwritten(from, to);
    fill_with_poison(from, to);
  }
}

void Shadow::mark_unwritten(uintptr_t begin, uintptr_t end) {
  for (uintptr_t first = begin; first < end;) {
    const uintptr_t start = first - first % chunk_bytes;
    const uintptr_t last = std::min(end, start + chunk_bytes);
    const auto [chunk, is_new] = chunks_.try_emplace(start);
    if (is_new) chunk->second = std::make_unique<Bits>();
    if (chunk->second) chunk->second->assign(first - start, last - start, true);
    first = last;
  }
}

bool Shadow::expose(uintptr_t begin, uintptr_t end) {
  const auto first = chunks_.lower_bound(begin - begin % chunk_bytes);
  auto chunk = first;
  for (; chunk != chunks_.end() && chunk->first < end; ++chunk) bits_of(*chunk);
  return chunk != first;
}

void Shadow::mark_written(uintptr_t begin, uintptr_t end) {
  auto chunk = chunks_.lower_bound(begin - begin % chunk_bytes);
  while (chunk != chunks_.end() && chunk->first < end) {
    const uintptr_t first = std::max(begin, chunk->first) - chunk->first;
    const uintptr_t last = std::min(end - chunk->first, chunk_bytes);
    const bool is_whole = last - first == chunk_bytes;
    if (!is_whole) bits_of(*chunk).assign(first, last, false);
    chunk = is_whole || chunk->second->count == 0 ? chunks_.erase(chunk) : std::next(chunk);
  }
}

uintptr_t Shadow::find(uintptr_t begin, uintptr_t end, bool unwritten) const {
  uintptr_t next = begin;
  for (auto chunk = chunks_.lower_bound(begin - begin % chunk_bytes);
       chunk != chunks_.end() && chunk->first < end; ++chunk) {
    const auto& [start, bits] = *chunk;
    if (!unwritten && next < start) return next;
    const uintptr_t first = std::max(begin, start) - start;
    const uintptr_t last = std::min(end - start, chunk_bytes);
    for (uintptr_t word = first / 64; word * 64 < last; ++word) {
      const uint64_t held = bits ? bits->words[word] : all;
      if (const uint64_t found = (unwritten ? held : ~held) & mask_for(word, first, last))
        return start + word * 64 + std::countr_zero(found);
    }
    next = start + last;
  }
  return unwritten ? end : next;
}

}  // namespace foothill::check
