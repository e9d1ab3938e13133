#include "backend/cpu/fused/interpreter.h"

#include <hwy/cache_control.h>

#include <cstring>
#include <memory>

#include "backend/cpu/simd/move.h"

namespace foothill::cpu {

using simd::Block;
using simd::BlockSize;

Interpreter::Interpreter(const Fused& step, const Program& program, const Strips& strips,
                         const Addresses& addresses, Stores stores)
    : step_(step),
      program_(program),
      strips_(strips),
      addresses_(addresses),
      stores_(stores),
      registers_(program.register_bytes),
      row_sums_(strips.most().rows * int64_t{sizeof(double)}),
      links_(std::ssize(program.links) * int64_t{sizeof(simd::Link)}),
      sources_(std::ssize(program.places) * int64_t{sizeof(Source)}) {
  std::memset(registers_.data(), 0, program.cleared_bytes);
  std::uninitialized_default_construct_n(sources_.as<Source>(), program.places.size());
}

Interpreter::~Interpreter() {
  if (stores_ == Stores::streamed) hwy::FlushStream();
}

void Interpreter::run(int64_t first_tile, int64_t last_tile) {
  for (int64_t number = first_tile; number < last_tile; ++number) {
    const Strips::Position tile = strips_.tile(number);
    for (const Stage& stage : program_.stages) {
      if (stage.scope == Stage::Scope::each_tile) {
        run(stage, {tile.offsets, {1, strips_.lines_in(tile.size)}, true, true});
        continue;
      }
      run(stage, {tile.offsets, tile.size, false, true});
      for (int64_t k = 1; k < strips_.strips_in_tile(); ++k) {
        const Strips::Position strip = strips_.strip(tile, k);
        run(stage, {strip.offsets, strip.size, false, false});
      }
    }
  }
}

void Interpreter::run(const Stage& stage, const Site& site) {
  for (const Instruction& own : std::span(program_.instructions)
                                    .subspan(stage.instructions.first, stage.instructions.count)) {
    switch (own.code) {
      case Instruction::Code::move:
      case Instruction::Code::refresh: move(own, site); break;
      case Instruction::Code::apply: apply(own, site); break;
      case Instruction::Code::chain: chain(own, site); break;
      case Instruction::Code::fold: fold(own, site); break;
      case Instruction::Code::add_up: add_up(own, site); break;
      case Instruction::Code::clear:
        std::memset(block_of(own.target, site).data, 0, site.size.count() * sizeof(double));
        break;
    }
  }
}

inline Block Interpreter::block_of(int place, const Site& site) const {
  const auto& [kind, width, index, room] = program_.places[place];
  switch (kind) {
    case Place::Kind::view: {
      std::byte* data = addresses_[index] + site.offsets[index];
      if (site.is_per_line) return {data, 0, strips_.lines().strides[index]};
      return {data, strips_.rows().strides[index], strips_.columns().strides[index]};
    }
    case Place::Kind::constant:
      return {const_cast<std::byte*>(step_.values[index].constant.data()), 0, 0};
    case Place::Kind::spread: {
      std::byte* lines = registers_.data() + program_.places[index].room;
      if (!strips_.columns().is_reduced) return {lines, 0, width};
      return {lines, strips_.rows().is_reduced ? 0 : width, 0};
    }
    case Place::Kind::slot: return {registers_.data() + room, 0, 0};
    case Place::Kind::row_register: return {registers_.data() + room, 0, width};
    default: return Block::dense(registers_.data() + room, site.size, width);
  }
}

Stores Interpreter::stores_to(int place, const Block& block) const {
  const bool may_stream = stores_ == Stores::streamed &&
                          program_.places[place].kind == Place::Kind::view &&
                          place_in_line(block.data) == 0 && block.row_stride % cache_line == 0;
  return may_stream ? Stores::streamed : Stores::cached;
}

void Interpreter::move(const Instruction& instruction, const Site& site) {
  const Block source = block_of(instruction.operands[0], site);
  if (instruction.code == Instruction::Code::refresh) {
    Source& last = sources_.as<Source>()[instruction.target];
    if (last.data == source.data && last.size == site.size) return;
    last = {source.data, site.size};
  }
  simd::block_mover(program_.places[instruction.target].width)(block_of(instruction.target, site),
                                                               source, site.size);
}

void Interpreter::apply(const Instruction& instruction, const Site& site) const {
  std::array<const std::byte*, max_arity> arguments;
  for (int k = 0; k < instruction.operands.size(); ++k)
    arguments[k] = block_of(instruction.operands[k], site).data;
  std::byte* target = block_of(instruction.target, site).data;
  // The registers of lines are padded to whole groups.
  if (site.is_per_line)
    return instruction.routine.kernel(target, arguments.data(), site.size.count(), Stores::cached);
  instruction.routine(target, std::span(arguments).first(instruction.operands.size()),
                      site.size.count(), stores_to(instruction.target, {target, 0, 0}));
}

void Interpreter::chain(const Instruction& instruction, const Site& site) {
  const std::span links(links_.as<simd::Link>(), instruction.links.count);
  for (auto next = program_.links.begin() + instruction.links.first; simd::Link & link : links) {
    const auto [operation, place] = *next++;
    link = {operation};
    if (place < 0) continue;
    link.operand = block_of(place, site);
    link.is_slot = program_.places[place].kind == Place::Kind::slot;
    link.broadcasts = link.operand.column_stride == 0 && operation < simd::Link::Operation::store &&
                      !link.is_slot;
    link.fetches = program_.places[place].kind == Place::Kind::view &&
                   !strips_.is_broadcast(program_.places[place].index);
    link.stores = stores_to(place, link.operand);
  }
  simd::run_chain(links, strips_.has_long_rows() ? site.size : BlockSize{1, site.size.count()});
}

void Interpreter::fold(const Instruction& instruction, const Site& site) const {
  const simd::ReduceKernels& kernels = instruction.kernels;
  std::byte* states = block_of(instruction.target, site).data;
  std::byte* terms = block_of(instruction.operands[0], site).data;
  const bool has_one_line = strips_.columns().is_reduced && strips_.rows().is_reduced;
  const BlockSize size = has_one_line ? BlockSize{1, site.size.count()} : site.size;
  const Block matrix = Block::dense(terms, size, sizeof(float));
  if (!strips_.columns().is_reduced)
    return kernels.columns(states, matrix, size, 0, !site.is_first);
  kernels.rows(site.is_first ? states : row_sums_.data(), matrix, size, 0);
  if (!site.is_first)
    kernels.merge(states, {row_sums_.data(), 0, kernels.state_width}, {1, size.rows}, 0, true);
}

void Interpreter::add_up(const Instruction& instruction, const Site& site) const {
  const Block totals = block_of(instruction.target, site);
  const auto total = [&](int64_t row, int64_t column) -> double& {
    return *reinterpret_cast<double*>(totals.at(row, column));
  };
  const bool is_row = program_.places[instruction.operands[0]].kind == Place::Kind::row_register;
  BlockSize size{is_row ? 1 : site.size.rows, site.size.columns};
  if (totals.column_stride == 0 && totals.row_stride == 0) size = {1, size.count()};
  const Block matrix =
      Block::dense(block_of(instruction.operands[0], site).data, size, sizeof(float));
  if (totals.column_stride == 0) {
    instruction.kernels.rows(row_sums_.data(), matrix, size, 0);
    for (int64_t row = 0; row < size.rows; ++row) total(row, 0) += row_sums_.as<double>()[row];
  } else if (totals.column_stride == sizeof(double)) {
    const int64_t band = totals.row_stride == 0 ? size.rows : 1;
    for (int64_t row = 0; row < size.rows; row += band)
      instruction.kernels.columns(totals.at(row, 0), matrix.from(row, 0), {band, size.columns}, 0,
                                  true);
  } else {
    for (int64_t row = 0; row < size.rows; ++row) {
      for (int64_t column = 0; column < size.columns; ++column)
        total(row, column) += *reinterpret_cast<const float*>(matrix.at(row, column));
    }
  }
  if (is_row) std::memset(matrix.data, 0, size.count() * sizeof(float));
}

}  // namespace foothill::cpu
