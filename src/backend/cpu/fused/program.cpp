#include "backend/cpu/fused/program.h"

#include <algorithm>

#include "backend/cpu/simd/map.h"
#include "plan/functions.h"

namespace foothill::cpu {
namespace {

using Code = Instruction::Code;
using PlaceKind = Place::Kind;
using ValueKind = Fused::Value::Kind;
using Operation = simd::Link::Operation;

constexpr ElementType chain_type = ElementType::float32;

/// For when the accumulator holds the first operand, and for when it holds the second.
std::optional<std::array<Operation, 2>> operations_for(FunctionId id) {
  using enum simd::Link::Operation;
  if (id == function_id<function::Add>) return {{add, add}};
  if (id == function_id<function::Subtract>) return {{subtract, subtract_from}};
  if (id == function_id<function::Multiply>) return {{multiply, multiply}};
  if (id == function_id<function::Divide>) return {{divide, divide_into}};
  if (id == function_id<function::Square>) return {{square, square}};
  if (id == function_id<function::Sqrt>) return {{root, root}};
  return std::nullopt;
}

/// `plain` is the load or the store of FLOAT.
Operation for_type(Operation plain, ElementType type) {
  const int later = type == chain_type ? 0 : type == ElementType::float16 ? 1 : 2;
  return static_cast<Operation>(static_cast<int>(plain) + later);
}

bool is_narrowing(const Fused::Value& value) {
  return is_arithmetic(value) && value.type != chain_type;
}

simd::ReduceKernels float_kernels(Reduction reduction, bool widens) {
  if (reduction != Reduction::sum)
    return simd::extreme_kernels(reduction == Reduction::maximum, chain_type);
  return widens ? simd::widening_sum_kernels() : simd::total_kernels(false, chain_type, INT64_MAX);
}

class Compiler {
 public:
  Compiler(const Fused& step, const Strips& strips) : step_(step), strips_(strips) {
    places_.fill(-1);
    dense_places_.fill(-1);
    for (int k = 0; k < std::ssize(step.values); ++k) {
      const Fused::Value& value = step.values[k];
      if (value.kind == ValueKind::input) continue;
      for (const int operand : value.operands) passes_[k] = std::max(passes_[k], passes_[operand]);
      passes_[k] += value.kind == ValueKind::reduction ? 1 : 0;
    }
    program_.places.reserve(2 * step.values.size());
    program_.links.reserve(3 * step.values.size());
    program_.instructions.reserve(step.values.size());
  }

  Program compile() && {
    const int last_pass = *std::ranges::max_element(passes_);
    const int count = static_cast<int>(step_.values.size());
    for (int pass = 0; pass <= last_pass; ++pass) {
      for (int k = 0; k < count; ++k) {
        const Fused::Value& value = step_.values[k];
        if (value.is_per_line && passes_[k] == pass) dense_place(k);
        if (value.kind == ValueKind::reduction && passes_[k] == pass + 1) start_reduction(k);
        if (!value.is_per_line && strips_.strips_in_tile() > 1) places_[k] = dense_places_[k] = -1;
      }
      end_stage(Stage::Scope::each_tile);
      for (int k = 0; k < count; ++k) {
        if (step_.values[k].kind == ValueKind::reduction && passes_[k] == pass + 1) reduce(k);
      }
      if (pass == last_pass) give_results();
      end_stage(Stage::Scope::each_strip);
    }
    for (int k = 0; k < std::ssize(step_.outputs); ++k) {
      const int value = step_.outputs[k].value;
      if (step_.values[value].is_per_line) push({Code::move, output_place(k), {places_[value]}});
    }
    end_stage(Stage::Scope::each_tile);
    return std::move(program_);
  }

 private:
  int add_place(PlaceKind kind, ElementType type, int index = -1) {
    program_.places.push_back({kind, size_of(type), index});
    return static_cast<int>(program_.places.size()) - 1;
  }

  int register_for(const Fused::Value& value) {
    return add_place(value.is_per_line ? PlaceKind::line_register : PlaceKind::strip_register,
                     value.type);
  }

  int output_place(int k) {
    return add_place(PlaceKind::view, step_.outputs[k].view.type,
                     static_cast<int>(step_.inputs.size()) + k);
  }

  /// A slot that is needed outside its chain becomes a register.
  int kept(int place) {
    if (program_.places[place].kind == PlaceKind::slot)
      program_.places[place].kind = PlaceKind::strip_register;
    return place;
  }

  void push(const Instruction& instruction) {
    end_chain();
    program_.instructions.push_back(instruction);
  }

  void end_chain() {
    const auto end = std::ssize(program_.links);
    if (chain_start_ < end)
      program_.instructions.push_back(
          {.code = Code::chain, .links = {chain_start_, end - chain_start_}});
    std::ranges::copy(after_chain_, std::back_inserter(program_.instructions));
    after_chain_.clear();
    chain_start_ = end;
    first_own_place_ = static_cast<int>(program_.places.size());
    held_ = -1;
  }

  void end_stage(Stage::Scope scope) {
    end_chain();
    const auto end = std::ssize(program_.instructions);
    if (stage_start_ < end) program_.stages.push_back({scope, {stage_start_, end - stage_start_}});
    stage_start_ = end;
  }

  void link(Operation operation, int place = -1) {
    if (0 <= place && place < first_own_place_) kept(place);
    program_.links.push_back({operation, place});
    program_.cost += 1;
  }

  /// With no stride of its own, or only that of its elements.
  bool suits_chains(int place) const {
    const Place& own = program_.places[place];
    if (own.kind == PlaceKind::spread) return strips_.has_long_rows();
    if (own.kind != PlaceKind::view) return true;
    const int64_t stride = strips_.columns().strides[own.index];
    if (strips_.has_long_rows()) return stride == 0 || stride == own.width;
    return is_dense(place) || (stride == 0 && strips_.rows().strides[own.index] == 0);
  }

  bool is_dense(int place) const {
    const Place& own = program_.places[place];
    if (own.kind == PlaceKind::view) return strips_.is_dense(own.index, own.width);
    return own.kind != PlaceKind::constant && own.kind != PlaceKind::spread;
  }

  int place_of(int index) {
    if (places_[index] >= 0) return places_[index];
    const Fused::Value& value = step_.values[index];
    if (is_arithmetic(value)) return places_[index] = chained(index);
    switch (value.kind) {
      case ValueKind::input:
        return places_[index] = add_place(PlaceKind::view, value.type, value.operands[0]);
      case ValueKind::constant:
        return places_[index] = add_place(PlaceKind::constant, value.type, index);
      case ValueKind::spread:
        return places_[index] =
                   add_place(PlaceKind::spread, value.type, places_[value.operands[0]]);
      default: return places_[index] = applied(value, -1);
    }
  }

  /// A register, or a view that is as one.
  int dense_place(int index, bool takes_views = true) {
    const Fused::Value& value = step_.values[index];
    const int place = place_of(index);
    const PlaceKind kind = program_.places[place].kind;
    if (is_dense(place) && (kind != PlaceKind::view || (takes_views && !value.is_per_line)))
      return kept(place);
    if (dense_places_[index] >= 0) return dense_places_[index];
    const int copy = dense_places_[index] = register_for(value);
    if (value.is_per_line) places_[index] = copy;
    const bool may_repeat = kind == PlaceKind::constant ||
                            (kind == PlaceKind::view && strips_.is_broadcast(value.operands[0]));
    // It needs nothing of the open chain, and so goes before that.
    program_.instructions.push_back({may_repeat ? Code::refresh : Code::move, copy, {place}});
    program_.cost += value.is_per_line ? 0 : 2;
    return copy;
  }

  int chain_place(int index) {
    return suits_chains(place_of(index)) ? place_of(index) : dense_place(index);
  }

  /// Its result goes to `target`, or to a register if that is -1.
  int applied(const Fused::Value& value, int target) {
    Instruction made{Code::apply};
    if (value.kind == ValueKind::conversion) {
      made.routine = Routine::converting(value.operand_type, value.type);
      program_.cost += value.is_per_line ? 0 : 2;
    } else {
      const auto [kernel, cost] = simd::map_function(value.function, value.operand_type);
      made.routine = {kernel, {}, size_of(value.type)};
      program_.cost += value.is_per_line ? 0 : 4 * cost;
    }
    for (const int operand : value.operands) {
      made.routine.argument_widths[made.operands.size()] = size_of(value.operand_type);
      made.operands.push_back(dense_place(operand));
    }
    made.target = target >= 0 ? target : register_for(value);
    push(made);
    return made.target;
  }

  /// Gets a FLOAT value into the accumulator.
  void hold(int index) {
    const int place = chain_place(index);
    if (held_ != index) link(Operation::load, place);
    held_ = index;
  }

  /// Every result is stored, and what is never read is struck out later.
  int chained(int index) {
    const Fused::Value& value = step_.values[index];
    const int first = value.operands[0];
    if (value.kind == ValueKind::conversion) {
      if (is_narrowing(value)) {
        hold(first);
      } else {
        link(for_type(Operation::load, value.operand_type), chain_place(first));
        held_ = index;
      }
    } else {
      const auto [forward, backward] = *operations_for(value.function);
      const int second = value.operands.back();
      const int other = chain_place(second);
      const int own = chain_place(first);
      if (held_ == second && first != second) {
        link(backward, own);
      } else {
        hold(first);
        link(forward, value.operands.size() > 1 ? other : -1);
      }
      held_ = index;
    }
    const int slot = add_place(PlaceKind::slot, value.type);
    link(for_type(Operation::store, value.type), slot);
    return slot;
  }

  bool adds_in_chains(const Fused::Value& reduction) const {
    return reduction.reduction == Reduction::sum && !reduction.widens && strips_.has_long_rows();
  }

  void start_reduction(int index) {
    const Fused::Value& value = step_.values[index];
    places_[index] = register_for(value);
    if (adds_in_chains(value)) push({Code::clear, places_[index]});
  }

  void reduce(int index) {
    const Fused::Value& value = step_.values[index];
    if (adds_in_chains(value)) {
      const int totals = add_place(PlaceKind::spread, value.type, places_[index]);
      const bool along_rows = strips_.columns().is_reduced;
      return add_up(value.operands[0], totals, along_rows, !along_rows, false);
    }
    push({.code = Code::fold,
          .target = places_[index],
          .operands = {dense_place(value.operands[0])},
          .kernels = float_kernels(value.reduction, value.widens)});
    program_.cost += 2;
  }

  void add_up(int terms, int totals, bool along_rows, bool down_columns, bool widens) {
    const bool is_chained = !widens && strips_.has_long_rows();
    if (is_chained && (along_rows || down_columns)) hold(terms);
    if (is_chained && along_rows) return link(Operation::sum_into, totals);
    Instruction adding{.code = Code::add_up, .target = totals};
    adding.kernels = float_kernels(Reduction::sum, widens);
    if (is_chained && down_columns) {
      adding.operands.push_back(add_place(PlaceKind::row_register, chain_type));
      link(Operation::add_into, adding.operands[0]);
      return after_chain_.push_back(adding);
    }
    adding.operands.push_back(dense_place(terms));
    push(adding);
  }

  void give_results() {
    int view = static_cast<int>(step_.inputs.size() + step_.outputs.size());
    for (const auto& [totals, value, widens] : step_.totals) {
      add_up(value, add_place(PlaceKind::view, totals.type, view),
             strips_.columns().strides[view] == 0, strips_.rows().strides[view] == 0, widens);
      ++view;
    }

    // All are computed before any is stored, as that may overwrite an input.
    InlineVector<int, Fused::most_views> whole;
    for (int k = 0; k < std::ssize(step_.outputs); ++k) {
      if (!step_.values[step_.outputs[k].value].is_per_line) whole.push_back(k);
    }
    for (int k = 0; whole.size() > 1 && k < whole.size(); ++k) {
      int index = step_.outputs[whole[k]].value;
      if (is_narrowing(step_.values[index])) index = step_.values[index].operands[0];
      if (program_.places[place_of(index)].kind == PlaceKind::view)
        places_[index] = dense_place(index, false);
    }
    while (!whole.empty()) store(whole.take(whole.size() - 1));
  }

  void store(int output) {
    const int index = step_.outputs[output].value;
    const Fused::Value& value = step_.values[index];
    const int target = output_place(output);
    const bool is_new = places_[index] < 0;
    if (is_arithmetic(value) && suits_chains(target)) {
      hold(is_narrowing(value) ? value.operands[0] : index);
      link(for_type(Operation::store, value.type), target);
    } else if (is_new && is_dense(target) && !is_arithmetic(value) &&
               (value.kind == ValueKind::function || value.kind == ValueKind::conversion)) {
      applied(value, target);
    } else {
      push({Code::move, target, {kept(place_of(index))}});
    }
    program_.cost += 2;
  }

  const Fused& step_;
  const Strips& strips_;
  Program program_;
  /// For each value: how many reductions it waits for in turn, its place, and that of a dense copy.
  std::array<int, Fused::most_values> passes_{};
  std::array<int, Fused::most_values> places_;
  std::array<int, Fused::most_values> dense_places_;
  int64_t stage_start_ = 0;
  int64_t chain_start_ = 0;
  /// The slots from here on belong to the open chain.
  int first_own_place_ = 0;
  /// The value in the accumulator, or -1.
  int held_ = -1;
  std::vector<Instruction> after_chain_;
};

}  // namespace

bool is_arithmetic(const Fused::Value& value) {
  if (value.is_per_line) return false;
  if (value.kind == ValueKind::function)
    return value.operand_type == chain_type && operations_for(value.function);
  return value.kind == ValueKind::conversion &&
         ((value.type == chain_type && is_half(value.operand_type)) ||
          (value.operand_type == chain_type && is_half(value.type)));
}

Program compile(const Fused& step, const Strips& strips) {
  Program program = Compiler(step, strips).compile();
  allot_registers(program, strips);
  return program;
}

}  // namespace foothill::cpu
