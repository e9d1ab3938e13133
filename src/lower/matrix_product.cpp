#include "core/arithmetic.h"
#include "lower/precision.h"
#include "lower/rewrites.h"
#include "plan/build/formulas.h"
#include "plan/build/reductions.h"
#include "plan/build/temporaries.h"

namespace foothill::lower {
namespace {

/// Smaller products are not worth packing.
constexpr int64_t least_packed_work = 128;

/// A product with one row or column and fewer results than this is best done as a reduction.
constexpr int64_t least_thin_length = 8;

/// So few results are too little to share out, or to be worth a long chain of additions.
constexpr int64_t most_deep_results = 128 * 128;

/// Each piece is enough work for a task.
int64_t piece_depth_for(const View& output) { return output.count() < 32 * 32 ? 8192 : 2048; }

View with_batches_of(const View& matrices, const View& out) {
  Shape shape = out.shape;
  std::copy(matrices.shape.end() - 2, matrices.shape.end(), shape.end() - 2);
  return matrices.broadcast(shape);
}

bool fits_int16(const View& view) {
  return is_integral(view.type) && (size_of(view.type) == 1 || view.type == ElementType::int16);
}

/// What a Matmul would compute in, if one is worth it.
std::optional<ElementType> kernel_type(const MatrixProduct& step) {
  const int64_t rows = step.output.shape[step.output.rank() - 2];
  const int64_t columns = step.output.shape.back();
  if (static_cast<double>(rows * columns) * step.left.shape.back() < least_packed_work)
    return std::nullopt;
  const ElementType type = working_type(step.compute_type);
  const bool is_thin = std::min(rows, columns) == 1;
  if (is_thin && std::max(rows, columns) < least_thin_length) return std::nullopt;
  if (type == ElementType::float32 || (type == ElementType::float64 && !is_thin)) return type;
  // Sums wrap round to the same low bits in a wider type.
  const bool takes_pairs = category_of(type) == Category::integer && size_of(type) <= 4 &&
                           size_of(step.output.type) <= size_of(type) && fits_int16(step.left) &&
                           fits_int16(step.right);
  return takes_pairs ? std::optional(ElementType::int32) : std::nullopt;
}

/// Has `multiply` store the product where the bias can be added to it.
template <typename AnyProduct>
void with_bias(Plan& plan, const AnyProduct& step, FunctionRef<void(const View&)> multiply) {
  if (!step.bias) return multiply(step.output);
  const View sums = workplace(plan, working_type(step.compute_type), step.output);
  multiply(sums);
  map<function::Add>(plan, sums.type, {sums, *step.bias}, step.output);
}

template <typename AnyProduct>
void multiply_by_reducing(Plan& plan, const AnyProduct& step) {
  const int row_axis = step.output.rank() - 2;
  const View across = rounded_operand(plan, step.left, step.rounding).with_unit_axis(row_axis + 1);
  const View down = rounded_operand(plan, step.right, step.rounding)
                        .moved(row_axis, row_axis + 1)
                        .with_unit_axis(row_axis);
  // The larger operand comes first, as a reduction follows that one through memory.
  const Formula terms = step.output.shape[row_axis] >= step.output.shape.back()
                            ? formula<function::Multiply>(step.compute_type, {across, down})
                            : formula<function::Multiply>(step.compute_type, {down, across});
  with_bias(plan, step, [&](const View& out) {
    reduce(plan, Reduction::sum, terms, out.with_unit_axis(out.rank()));
  });
}

/// Pieces of the depth become batches, whose results are added up.
void multiply_in_pieces(Plan& plan, const Matmul& step) {
  const int rows = step.output.rank() - 2;
  const int64_t depth = step.left.shape.back();
  const int64_t piece_depth = piece_depth_for(step.output);
  const int64_t whole = depth / piece_depth;
  Shape shape = step.output.shape;
  shape.insert(0, ceil_divide(depth, piece_depth));
  const View parts = plan.temporary(step.compute_type, shape);
  const auto multiply = [&](int64_t first, int64_t count, int64_t length) {
    const auto pieces = [&](const View& view, int axis) {
      return view.slice(axis, first * piece_depth, count * length)
          .split(axis, Shape{count, length})
          .moved(axis, 0);
    };
    plan.add(Matmul{step.compute_type, pieces(step.left, rows + 1), pieces(step.right, rows),
                    parts.slice(0, first, count), step.rounding});
  };
  multiply(0, whole, piece_depth);
  if (whole < shape[0]) multiply(whole, 1, depth % piece_depth);
  with_bias(plan, step, [&](const View& out) {
    reduce(plan, Reduction::sum, Formula::of(parts), out.with_unit_axis(0));
  });
}

}  // namespace

void rewrite(Plan& plan, const MatrixProduct& step) {
  const auto& [type, left, right, out, rounding, bias] = step;
  const int row_axis = out.rank() - 2;
  const View a = with_batches_of(left, out);
  const View b = with_batches_of(right, out);
  // Batches that share their right matrix are one tall product.
  if (row_axis > 0 && (b.strides[row_axis - 1] == 0 || out.shape[row_axis - 1] == 1)) {
    const auto tall = [&](const View& view) { return view.merged(row_axis - 1, row_axis + 1); };
    const std::optional<View> rows = tall(a);
    const std::optional<View> results = tall(out);
    const std::optional<View> addends = bias ? tall(*bias) : std::nullopt;
    if (rows && results && addends.has_value() == bias.has_value()) {
      return rewrite(
          plan, MatrixProduct{type, *rows, b.at(row_axis - 1, 0), *results, rounding, addends});
    }
  }
  const std::optional<ElementType> computed = kernel_type(step);
  if (!computed) return multiply_by_reducing(plan, MatrixProduct{type, a, b, out, rounding, bias});
  const Matmul product{*computed, a, b, out, rounding, bias};
  if (out.count() <= most_deep_results && a.shape.back() >= 2 * piece_depth_for(out))
    return multiply_in_pieces(plan, product);
  plan.add(product);
}

/// For a back end that has only the plain product of floats.
void rewrite(Plan& plan, const Matmul& step) {
  if (is_integral(step.compute_type)) return multiply_by_reducing(plan, step);
  with_bias(plan, step, [&](const View& out) {
    plan.add(Matmul{step.compute_type, rounded_operand(plan, step.left, step.rounding),
                    rounded_operand(plan, step.right, step.rounding), out});
  });
}

}  // namespace foothill::lower
