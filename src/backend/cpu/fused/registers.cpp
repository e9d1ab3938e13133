#include <algorithm>

#include "backend/cpu/fused/program.h"

namespace foothill::cpu {
namespace {

bool is_store(simd::Link::Operation operation) {
  using enum simd::Link::Operation;
  return operation == store || operation == store_float16 || operation == store_bfloat16;
}

void strike_unread_stores(Program& program) {
  std::vector<char> is_read(program.places.size());
  for (const auto& [operation, place] : program.links) {
    if (place >= 0 && !is_store(operation)) is_read[place] = 1;
  }
  const auto is_idle = [&](const Program::Link& link) {
    return is_store(link.operation) && program.places[link.place].kind == Place::Kind::slot &&
           is_read[link.place] == 0;
  };
  for (Instruction& instruction : program.instructions) {
    const std::span links =
        std::span(program.links).subspan(instruction.links.first, instruction.links.count);
    instruction.links.count -= std::ssize(std::ranges::remove_if(links, is_idle));
  }
}

/// The first and the last instruction that need a place. One that is refreshed is always needed.
std::vector<std::pair<int, int>> lifetimes_of_places(const Program& program) {
  std::vector<std::pair<int, int>> lifetimes(program.places.size(), {INT32_MAX, -1});
  for (int index = 0; const Instruction& instruction : program.instructions) {
    const auto need = [&](int place) {
      if (place < 0) return;
      auto& [first, last] = lifetimes[place];
      first = std::min(first, index);
      last = std::max(last, index);
    };
    need(instruction.target);
    std::ranges::for_each(instruction.operands, need);
    for (int64_t k = 0; k < instruction.links.count; ++k)
      need(program.links[instruction.links.first + k].place);
    if (instruction.code == Instruction::Code::refresh)
      lifetimes[instruction.target] = {0, INT32_MAX};
    ++index;
  }
  return lifetimes;
}

}  // namespace

void allot_registers(Program& program, const Strips& strips) {
  strike_unread_stores(program);
  std::vector<std::pair<int, int>> lifetimes = lifetimes_of_places(program);
  const auto take = [&](Place& place, int64_t count) {
    place.room = program.register_bytes;
    // The spare line keeps the registers out of each other's cache sets.
    program.register_bytes += round_up(count, simd::kernel_group) * place.width + cache_line;
  };
  for (Place& place : program.places) {
    if (place.kind == Place::Kind::line_register) take(place, strips.lines_in(strips.most()));
    if (place.kind == Place::Kind::row_register) take(place, strips.most().columns);
  }
  program.cleared_bytes = program.register_bytes;

  for (size_t k = 0; k < program.places.size(); ++k) {
    Place& place = program.places[k];
    if (lifetimes[k].second < 0) continue;
    if (place.kind == Place::Kind::slot) take(place, simd::accumulator_length);
    if (place.kind != Place::Kind::strip_register) continue;
    // An earlier register passes its room on, and then counts as needed for good.
    size_t spent = 0;
    while (spent < k &&
           (program.places[spent].kind != place.kind ||
            program.places[spent].width != place.width || lifetimes[spent].second < 0 ||
            lifetimes[spent].second >= lifetimes[k].first))
      ++spent;
    if (spent == k) {
      take(place, strips.most().count());
    } else {
      place.room = program.places[spent].room;
      lifetimes[spent].second = INT32_MAX;
    }
  }
}

}  // namespace foothill::cpu
