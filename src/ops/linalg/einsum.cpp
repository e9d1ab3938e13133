#include <map>

#include "ops/common/outputs.h"
#include "ops/common/reduced_axes.h"
#include "ops/common/requirements.h"
#include "ops/linalg/contraction_order.h"
#include "ops/linalg/equation.h"
#include "ops/linalg/planners.h"

namespace foothill::ops {
namespace {

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels those_of(Labels labels, FunctionRef<bool(char)> test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

/// A view with a different label for each axis, and no axis of one element.
struct Term {
  View view;
  Labels labels;

  Term(const View& tensor, const Labels& all) : view(tensor), labels(all) {
    for (int axis = view.rank() - 1; axis >= 0; --axis) {
      const auto first = static_cast<int>(labels.find(labels[axis]));
      if (first < axis) {
        require(view.shape[first] == view.shape[axis],
                "'{}' is repeated in `equation` for axes of different extents in {}", labels[axis],
                tensor.shape);
        view = view.diagonal(first, axis);
      } else if (view.shape[axis] == 1) {
        view = view.at(axis, 0);
      } else {
        continue;
      }
      labels.erase(axis, 1);
    }
  }

  /// `order` has all of its labels. Any other gets an axis of one element.
  View arranged(const Labels& order) const {
    View result{view.buffer, view.type, view.offset};
    for (const char label : order) {
      const size_t axis = labels.find(label);
      result.shape.push_back(axis == Labels::npos ? 1 : view.shape[axis]);
      result.strides.push_back(axis == Labels::npos ? 0 : view.strides[axis]);
    }
    return result;
  }

  /// Three axes, each of which merges a group.
  View grouped(Plan& plan, const Labels& batch, const Labels& rows, const Labels& columns) const {
    View result = arranged(batch + rows + columns);
    int axis = 0;
    for (const size_t size : {batch.size(), rows.size(), columns.size()}) {
      result = merged(plan, result, axis, axis + static_cast<int>(size));
      ++axis;
    }
    return result;
  }
};

Term summed_to(Plan& plan, const Term& term, const Labels& kept, ElementType type) {
  AxisSet axes;
  for (int axis = 0; axis < term.view.rank(); ++axis) axes[axis] = !has(kept, term.labels[axis]);
  if (axes.none()) return term;
  return {reduced(plan, Reduction::sum, Formula::of(term.view), axes, type), term.labels};
}

/// Multiplies two terms, and sums over every label that is not kept.
Term contract(Plan& plan, const Term& first, const Term& second, const Labels& kept,
              ElementType type) {
  const Term a = summed_to(plan, first, kept + second.labels, type);
  const Term b = summed_to(plan, second, kept + first.labels, type);
  const Labels batch =
      those_of(a.labels, [&](char label) { return has(b.labels, label) && has(kept, label); });
  const Labels inner = those_of(a.labels, [&](char label) { return !has(kept, label); });
  const Labels rows = those_of(a.labels, [&](char label) { return !has(b.labels, label); });
  const Labels columns = those_of(b.labels, [&](char label) { return !has(a.labels, label); });

  const Labels labels = batch + rows + columns;
  Term product{
      plan.temporary(type,
                     broadcast_shapes(a.arranged(labels).shape, b.arranged(labels).shape).value()),
      labels};
  plan.add(MatrixProduct{type, a.grouped(plan, batch, rows, inner),
                         b.grouped(plan, batch, inner, columns),
                         product.grouped(plan, batch, rows, columns)});
  return product;
}

Term contract_all(Plan& plan, std::vector<Term> terms, const Labels& output,
                  const std::map<char, int64_t>& extents, ElementType type) {
  Labels all;
  LabelExtents sizes{};
  for (const auto& [label, extent] : extents) {
    sizes[all.size()] = static_cast<double>(extent);
    all += label;
  }
  const auto set_of = [&](const Labels& labels) {
    LabelSet set = 0;
    for (const char label : labels) set |= LabelSet{1} << all.find(label);
    return set;
  };
  std::vector<LabelSet> sets;
  sets.reserve(terms.size());
  for (const Term& term : terms) sets.push_back(set_of(term.labels));

  for (const Contraction& pair : contraction_order(std::move(sets), set_of(output), sizes)) {
    const Labels kept =
        those_of(all, [&](char label) { return (pair.kept >> all.find(label) & 1) != 0; });
    terms[pair.first] = contract(plan, terms[pair.first], terms[pair.second], kept, type);
  }
  return terms[0];
}

}  // namespace

void einsum(Plan& plan, TensorList tensors, std::string_view text, const Tensor& output) {
  const Equation equation = parse_equation(text, tensors);
  std::vector<Term> terms;
  std::map<char, int64_t> extents;
  Tensor common = tensors[0];
  for (size_t k = 0; k < tensors.size(); ++k) {
    common.type = common_type({common, tensors[k]});
    const Term& term = terms.emplace_back(tensors[k], equation.inputs[k]);
    for (int axis = 0; axis < term.view.rank(); ++axis) {
      const int64_t extent =
          extents.try_emplace(term.labels[axis], term.view.shape[axis]).first->second;
      require(extent == term.view.shape[axis],
              "member {} of `tensors` is {}, but an earlier one has {} elements on one of the same "
              "axes",
              k, tensors[k].shape, extent);
    }
  }
  Shape expected;
  for (const char label : equation.output)
    expected.push_back(extents.try_emplace(label, 1).first->second);
  require_shape(output, expected);
  const ElementType type = working_type(common.type);
  require_castable(type, output);

  const Term product = contract_all(plan, std::move(terms), equation.output, extents, type);
  plan.copy(summed_to(plan, product, equation.output, type).arranged(equation.output), output);
}

}  // namespace foothill::ops
