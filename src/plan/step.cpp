#include "plan/step.h"

#include <tuple>
#include <utility>

namespace foothill {
namespace {

using Visitor = FunctionRef<void(View&, Access)>;

void visit_each(View& view, Access access, Visitor visit) { visit(view, access); }

void visit_each(std::optional<View>& view, Access access, Visitor visit) {
  if (view) visit(*view, access);
}

void visit_each(std::vector<View>& views, Access access, Visitor visit) {
  for (View& view : views) visit(view, access);
}

void visit_each(std::optional<FoundView>& found, Access access, Visitor visit) {
  if (found) visit(found->capacity, access);
}

void visit_each(Formula& formula, Access access, Visitor visit) {
  for (Formula::Argument& argument : formula.arguments) {
    if (View* view = std::get_if<View>(&argument)) visit(*view, access);
  }
}

/// What a step reads, and what it writes.
auto operands(Copy& s) { return std::pair(std::tie(s.input), std::tie(s.output)); }
auto operands(Fill& s) { return std::pair(std::tie(), std::tie(s.output)); }
auto operands(Literal& s) { return std::pair(std::tie(), std::tie(s.output)); }
auto operands(Map& s) { return std::pair(std::tie(s.formula), std::tie(s.output)); }
auto operands(Generate& s) { return std::pair(std::tie(s.stored_key), std::tie(s.output)); }
auto operands(Reduce& s) { return std::pair(std::tie(s.terms), std::tie(s.output)); }
auto operands(Scan& s) { return std::pair(std::tie(s.input), std::tie(s.output, s.positions)); }
auto operands(Softmax& s) { return std::pair(std::tie(s.input), std::tie(s.output)); }
auto operands(Sort& s) { return std::pair(std::tie(s.input), std::tie(s.values, s.positions)); }
auto operands(OrderRows& s) { return std::pair(std::tie(s.matrix), std::tie(s.positions)); }
auto operands(Search& s) { return std::pair(std::tie(s.sorted, s.values), std::tie(s.output)); }
auto operands(Check& s) { return std::pair(std::tie(s.values), std::tie()); }
auto operands(Matmul& s) { return std::pair(std::tie(s.left, s.right), std::tie(s.output)); }
auto operands(Factorise& s) { return std::pair(std::tie(s.input), std::tie(s.outputs)); }
auto operands(Pool& s) { return std::pair(std::tie(s.input), std::tie(s.output, s.places)); }
auto operands(Window& s) { return std::pair(std::tie(s.input), std::tie(s.output)); }

auto operands(QuantisedMatmul& s) {
  return std::pair(std::tie(s.left, s.scales, s.offsets, s.right), std::tie(s.output));
}

auto operands(Convolve& s) {
  return std::pair(std::tie(s.filters, s.lines, s.bias), std::tie(s.output));
}

auto operands(Contract& s) {
  return std::pair(std::tie(s.left, s.right, s.bias), std::tie(s.output));
}

auto operands(Attend& s) {
  return std::pair(std::tie(s.query, s.key, s.value, s.bias, s.mask),
                   std::tie(s.output, s.log_total, s.peak, s.total));
}

auto operands(Gather& s) {
  return std::pair(std::tie(s.source.table, s.source.index), std::tie(s.output));
}

auto operands(Scatter& s) {
  return std::pair(std::tie(s.updates, s.target.index), std::tie(s.target.table));
}

auto operands(CompactRuns& s) {
  return std::pair(std::tie(s.input), std::tie(s.values.capacity, s.inverse, s.lengths, s.found));
}

auto operands(Compact& s) {
  return std::pair(std::tie(s.mask, s.input), std::tie(s.output, s.found));
}

}  // namespace

View FoundView::result(int64_t found) const {
  View view = capacity;
  view.shape[axis] = found;
  if (packed_stride) {
    view.strides = row_major_strides(view.shape);
    // Only an axis of one element, whose stride is never used, can overflow here.
    for (int64_t& stride : view.strides) {
      if (__builtin_mul_overflow(stride, *packed_stride, &stride)) stride = 0;
    }
  }
  return view;
}

void for_each_view(Step& step, Visitor visit) {
  const auto visit_operands = [&](auto& primitive) {
    const auto [read, written] = operands(primitive);
    std::apply([&](auto&... each) { (visit_each(each, Access::read, visit), ...); }, read);
    std::apply([&](auto&... each) { (visit_each(each, Access::write, visit), ...); }, written);
  };
  std::visit(visit_operands, step);
}

void for_each_view(const Step& step, FunctionRef<void(const View&, Access)> visit) {
  for_each_view(const_cast<Step&>(step), Visitor(visit));
}

bool is_idle(const Step& step) {
  bool reads_nothing = false;
  bool writes = std::holds_alternative<Check>(step);
  for_each_view(step, [&](const View& view, Access access) {
    if (access == Access::read) {
      reads_nothing |= view.empty();
    } else {
      writes |= !view.empty();
    }
  });
  return reads_nothing || !writes;
}

bool has_self_overlapping_output(const Step& step) {
  bool found = false;
  for_each_view(step, [&](const View& view, Access access) {
    found |= access == Access::write && view.may_overlap_itself();
  });
  return found;
}

std::string_view name_of(const Step& step) {
  static constexpr std::array names{"Copy",     "Fill",      "Literal",     "Map",
                                    "Generate", "Reduce",    "Scan",        "Softmax",
                                    "Sort",     "OrderRows", "Search",      "Check",
                                    "Gather",   "Scatter",   "Matmul",      "QuantisedMatmul",
                                    "Convolve", "Contract",  "Attend",      "Factorise",
                                    "Window",   "Pool",      "CompactRuns", "Compact"};
  static_assert(names.size() == std::variant_size_v<Step>);
  return names[step.index()];
}

bool is_elementwise(const Step& step) {
  const Copy* copy = std::get_if<Copy>(&step);
  return copy != nullptr ? copy->reversed.none() : std::holds_alternative<Map>(step);
}

}  // namespace foothill
