#include <algorithm>

#include "ops/common/indices.h"
#include "ops/common/outputs.h"
#include "ops/common/requirements.h"
#include "ops/index/planners.h"
#include "plan/build/formulas.h"

namespace foothill::ops {
namespace {

/// The API's numbers are those of `Combine`, and then this.
constexpr int64_t mean_reduction = static_cast<int64_t>(Combine::minimum) + 1;

/// The part of `src` that lies under the index, or a scalar at each place, as `type`.
View updates_for(Plan& plan, const Operand& src, const Tensor& index, ElementType type) {
  const Shape shape = lifted(index).shape;
  if (src.view() == nullptr) return repeated(plan, src.scalar(), type, shape);
  const Tensor source{*src.view(), "src"};
  require_index_within(index, source, std::nullopt);
  View updates = lifted(source);
  for (int axis = 0; axis < shape.size(); ++axis) updates = updates.slice(axis, 0, shape[axis]);
  return converted(plan, updates, type);
}

void require_fits(const Tensor& source, const Tensor& self) {
  require(can_cast(source.type, self.type), "`{}` is {}, which `{}` cannot hold, as it is {}",
          source.name, source.type, self.name, self.type);
}

/// `reduction` is a `Combine`, or the mean.
void scatter_elements(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
                      const Operand& src, int64_t reduction, bool include_self, const Tensor& out) {
  const int axis = resolve_axis("dim", dim, self);
  const Combine combine =
      reduction == mean_reduction ? Combine::add : static_cast<Combine>(reduction);
  const bool is_extreme = combine == Combine::maximum || combine == Combine::minimum;
  require(!is_extreme || !is_complex(self.type), "`reduction` is {}, but {} has no order",
          reduction, self.type);
  if (src.view() != nullptr) require_fits({*src.view(), "src"}, self);
  if (index.empty()) return plan.copy(staging_copy(plan, self, out), out);
  require_index_within(index, self, axis);
  check_index(plan, index, lifted(self).shape[axis]);
  const View updates = updates_for(plan, src, index, self.type);
  const View staged = staging_copy(plan, self, out);
  // The sum of some halves can overflow where their mean does not. Widening only the places that
  // are named pays if those are few.
  const bool widens =
      reduction == mean_reduction || ((combine == Combine::add || combine == Combine::multiply) &&
                                      out.type == self.type && self.count() / 8 <= index.count());
  const View results = widens ? converted(plan, staged, working_type(self.type)) : staged;
  const auto scatter = [&](Combine how, const View& values, const View& target) {
    scatter_into(plan, how, values, elements_along(lifted(target), axis, lifted(index)));
  };
  const auto all = [&](int value, ElementType type) {
    return repeated(plan, Scalar::of(value), type, updates.shape);
  };

  if (!include_self) {
    scatter(Combine::replace,
            is_extreme ? updates : all(combine == Combine::add ? 0 : 1, self.type), results);
  }
  scatter(combine, updates, results);

  if (reduction == mean_reduction) {
    const View counts = filled(plan, Scalar::of(1), ElementType::int64, self.shape);
    if (!include_self) scatter(Combine::replace, all(0, counts.type), counts);
    scatter(Combine::add, all(1, counts.type), counts);
    const FunctionId divide =
        is_integral(self.type) ? function_id<function::FloorDivide> : function_id<function::Divide>;
    const ElementType type =
        is_integral(self.type) && self.type != ElementType::uint64 ? counts.type : self.type;
    plan.add(Map{formula(divide, type, {results, counts}, self.shape), results});
  }
  plan.copy(results, out);
}

/// `updates` gives the values, for their shape.
void scatter_slices(Plan& plan, Combine combine, const Tensor& self, int64_t dim,
                    const Tensor& index, Negatives negatives,
                    FunctionRef<View(const Shape&)> updates, const Tensor& out) {
  require_rank(index, 0, 1);
  const int axis = resolve_axis("dim", dim, self);
  check_index(plan, index, lifted(self).shape[axis], negatives);
  const View values = updates(slices_along(lifted(self), axis, lifted(index)).index.shape);
  const View results = staging_copy(plan, self, out);
  scatter_into(plan, combine, values, slices_along(lifted(results), axis, lifted(index)));
  plan.copy(results, out);
}

View source_slices(Plan& plan, const Tensor& source, const Shape& shape, const Tensor& self) {
  require_fits(source, self);
  require_shape(lifted(source), shape);
  return converted(plan, lifted(source), self.type);
}

}  // namespace

void scatter(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index, const Operand& src,
             int64_t reduction, const Tensor& out) {
  require_between("reduction", reduction, 0, 2);
  scatter_elements(plan, self, dim, index, src, reduction, true, out);
}

void scatter_add(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
                 const Tensor& src, const Tensor& out) {
  scatter_elements(plan, self, dim, index, src, static_cast<int64_t>(Combine::add), true, out);
}

void scatter_reduce(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
                    const Tensor& src, int64_t reduction, bool include_self, const Tensor& out) {
  require_between("reduction", reduction, 0, mean_reduction);
  scatter_elements(plan, self, dim, index, src, reduction, include_self, out);
}

void index_add(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
               const Tensor& source, const Scalar& alpha, const Tensor& out) {
  require_factor("alpha", alpha, self.type);
  const auto scaled = [&](const Shape& shape) {
    const View slices = source_slices(plan, source, shape, self);
    if (alpha.equals(1)) return slices;
    return mapped<function::Multiply>(plan, working_type(self.type), {slices, alpha});
  };
  scatter_slices(plan, Combine::add, self, dim, index, Negatives::refused, scaled, out);
}

void index_copy(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
                const Tensor& source, const Tensor& out) {
  const auto slices = [&](const Shape& shape) { return source_slices(plan, source, shape, self); };
  scatter_slices(plan, Combine::replace, self, dim, index, Negatives::refused, slices, out);
}

void index_fill(Plan& plan, const Tensor& self, int64_t dim, const Tensor& index,
                const Scalar& value, const Tensor& out) {
  const auto everywhere = [&](const Shape& shape) {
    return repeated(plan, value, self.type, shape);
  };
  scatter_slices(plan, Combine::replace, self, dim, index, Negatives::count_from_end, everywhere,
                 out);
}

void index_fill_tensor(Plan& plan, const Tensor& self, int64_t dim, IntArray index,
                       const Scalar& value, const Tensor& out) {
  const int64_t extent = lifted(self).shape[resolve_axis("dim", dim, self)];
  for (const int64_t listed : index) require_between("index", listed, -extent, extent - 1);
  const Tensor list{plan.temporary(ElementType::int64, {std::ssize(index)}), "index"};
  plan.add(Literal{{index.begin(), index.end()}, list});
  index_fill(plan, self, dim, list, value, out);
}

void put(Plan& plan, const Tensor& self, const Tensor& index, const Tensor& source,
         bool accumulate) {
  require_fits(source, self);
  require(source.count() == index.count(),
          "`source` is {}; expected as many elements as `index`, which is {}", source.shape,
          index.shape);
  check_index(plan, index, self.count(), Negatives::count_from_end);
  const View values = flattened(plan, converted(plan, source, self.type));
  scatter_into(plan, accumulate ? Combine::add : Combine::replace, values,
               elements_of(self, flattened(plan, index)));
}

}  // namespace foothill::ops
