#pragma once

// A Fused step as a list of calls to the vector kernels. Plain arithmetic goes through chains. What
// passes from one call to another is held in registers, which are buffers the size of a strip.

#include <vector>

#include "backend/cpu/elementwise/routine.h"
#include "backend/cpu/fused/strips.h"
#include "backend/cpu/simd/chain.h"
#include "backend/cpu/simd/reduce.h"

namespace foothill::cpu {

/// Where an operand is.
struct Place {
  enum class Kind : uint8_t {
    view,
    constant,
    /// Has one number for each line, or one for each element.
    line_register,
    strip_register,
    /// A line register as the elements of a strip see it.
    spread,
    /// Keeps what a chain's accumulator held, until that chain needs it again.
    slot,
    /// Has one number for each column, to which all rows add.
    row_register,
  };

  Kind kind;
  int width;
  /// Among the step's views, or its values for a constant, or the places for a spread.
  int index = -1;
  /// Where a register or slot is, in bytes.
  int64_t room = 0;
};

struct Instruction {
  enum class Code : uint8_t {
    move,
    /// Does nothing if it moved the same elements last time.
    refresh,
    apply,
    chain,
    /// Reduces the elements of each line, and takes in those of earlier strips.
    fold,
    /// Adds FLOATs to DOUBLEs, which may be broadcast. It leaves a row register clear.
    add_up,
    clear,
  };

  Code code;
  /// These are places.
  int target = -1;
  InlineVector<int, max_arity> operands = {};
  Routine routine = {};
  simd::ReduceKernels kernels = {};
  /// In the program's links.
  Span links = {};
};

/// Neighbouring instructions, and how often they run.
struct Stage {
  enum class Scope : uint8_t { each_tile, each_strip };

  Scope scope;
  Span instructions;
};

struct Program {
  struct Link {
    simd::Link::Operation operation;
    /// -1 if it has no operand.
    int place;
  };

  std::vector<Place> places;
  std::vector<Link> links;
  std::vector<Instruction> instructions;
  std::vector<Stage> stages;
  int64_t register_bytes = 0;
  /// The first registers, those of lines and of rows, begin as zeros.
  int64_t cleared_bytes = 0;
  /// The time for each element, as the bytes that could be moved in it.
  int64_t cost = 0;
};

/// Whether a chain can compute the value.
bool is_arithmetic(const Fused::Value& value);

/// If the tiles have several strips, each pass over them computes its values anew.
Program compile(const Fused& step, const Strips& strips);

/// Gives each register and slot its room. Those that are not needed together may share one.
void allot_registers(Program& program, const Strips& strips);

}  // namespace foothill::cpu
