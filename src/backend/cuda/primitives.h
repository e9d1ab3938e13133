#pragma once

#include "backend/cuda/stream.h"
#include "core/function_ref.h"

namespace foothill::cuda {

// Each returns false, having written nothing, for a step that it has no kernel for.

bool run(Stream& stream, const Copy& step, const Plan& plan);
bool run(Stream& stream, const Fill& step, const Plan& plan);
bool run(Stream& stream, const Literal& step, const Plan& plan);
bool run(Stream& stream, const Map& step, const Plan& plan);
bool run(Stream& stream, const Reduce& step, const Plan& plan);
bool run(Stream& stream, const Check& step, const Plan& plan);
bool run(Stream& stream, const Scan& step, const Plan& plan);
bool run(Stream& stream, const Gather& step, const Plan& plan);
bool run(Stream& stream, const Scatter& step, const Plan& plan);
bool run(Stream& stream, const Matmul& step, const Plan& plan);
bool run(Stream& stream, const Window& step, const Plan& plan);
bool run(Stream& stream, const CompactRuns& step, const Plan& plan);
bool run(Stream& stream, const Compact& step, const Plan& plan);

// What they are made of. No array is empty.

/// Converts if the types differ.
void copy(Stream& stream, const Array& input, const Array& output);
void convert(Stream& stream, const Array& input, const Array& output);

/// The value has the output's type.
void fill(Stream& stream, const Scalar& value, const Array& output);

/// The array itself if it is already so, or else a temporary copy.
Array in_type(Stream& stream, const Array& input, ElementType type);
Array made_dense(Stream& stream, const Array& input, ElementType type);

/// Has `produce` fill a contiguous array of `type`, which is `output` or is then copied to it.
void produce_dense(Stream& stream, const Array& output, ElementType type,
                   FunctionRef<void(const Array&)> produce);

/// A `Formula` whose addresses are known.
struct Expression {
  std::optional<FunctionId> function;
  ElementType compute_type;
  std::vector<std::variant<Array, Scalar>> arguments;

  static Expression of(const Formula& formula, const Plan& plan);
};

bool has_kernel(std::optional<FunctionId> function, ElementType compute_type);
void evaluate(Stream& stream, const Expression& expression, const Array& output);

/// The table's first `axes` axes are chosen from, as in a `Lookup`.
void gather(Stream& stream, const Array& table, int axes, const Array& index, const Array& output);

}  // namespace foothill::cuda
