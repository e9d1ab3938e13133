#pragma once

// Arithmetic in FLOAT on an accumulator of several vectors, which stays in the processor's
// registers from one operation to the next. Choosing the operation costs little beside doing it.

#include <span>

#include "backend/cpu/simd/block.h"

namespace foothill::cpu::simd {

/// The most elements that the accumulator holds.
constexpr int64_t accumulator_length = 384;

struct Link {
  enum class Operation : uint8_t {
    load,
    load_float16,
    load_bfloat16,
    add,
    subtract,
    subtract_from,
    multiply,
    divide,
    divide_into,
    /// These two have no operand.
    square,
    root,
    store,
    store_float16,
    store_bfloat16,
    /// Adds to FLOATs in memory.
    add_into,
    /// Adds the sum of all its elements to one DOUBLE.
    sum_into,
  };

  Operation operation;
  /// Whether an operand that is read has one element for each row.
  bool broadcasts = false;
  /// Whether the operand has no strides, and room for what the accumulator holds.
  bool is_slot = false;
  /// Streamed rows start on a cache line.
  Stores stores = Stores::cached;
  /// Whether a load or a store also fetches the memory that follows.
  bool fetches = false;
  Block operand = {};
};

/// Takes each few neighbours in a row through all the links, which begin with a load.
void run_chain(std::span<const Link> links, BlockSize size);

}  // namespace foothill::cpu::simd
