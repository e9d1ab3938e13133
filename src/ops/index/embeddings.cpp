#include "ops/formulas.h"
#include "ops/index/planners.h"
#include "ops/lookups.h"
#include "ops/norms.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

using enum ElementType;

enum Mode : int64_t { sum, mean, maximum };

/// The bag of each index. Those in none get the spare one after the last.
View bags_of(Plan& plan, const Tensor& indices, const Tensor& offsets) {
  const int64_t count = offsets.shape[0];
  const View starts = converted(plan, offsets, int64);
  plan.add(Check{offsets, 0, indices.shape[0], "`offsets`"});
  if (count > 0) {
    plan.add(Check{offsets.slice(0, 0, 1), 0, 0, "`offsets`"});
    const View lengths = mapped<function::Subtract>(
        plan, int64, {starts.slice(0, 1, count - 1), starts.slice(0, 0, count - 1)});
    plan.add(Check{lengths, 0, indices.shape[0], "the step in `offsets`"});
  }
  const View bags = count_below(plan, starts, counting(plan, indices.shape[0]), true);
  if (count > 0) map<function::Subtract>(plan, int64, {bags, Scalar::of(1)}, bags);
  return bags;
}

/// For each bag and column, the first of its indices whose row has the maximum. It is 0 if none
/// has.
void find_maxima(Plan& plan, const View& rows, const View& totals, const View& bags,
                 const Tensor& indices, const Tensor& max_indices) {
  const int64_t count = indices.shape[0];
  const View best = plan.temporary(totals.type, rows.shape);
  plan.add(Gather{slices_along(totals, 0, bags), best});
  const View candidates = plan.temporary(int64, rows.shape);
  select(plan, mapped<function::Equal>(plan, rows.type, {rows, best}),
         counting(plan, count).with_unit_axis(1), Scalar::of(count), candidates);
  const View first = filled(plan, Scalar::of(count), int64, totals.shape);
  plan.add(Scatter{Combine::minimum, candidates, slices_along(first, 0, bags)});

  const View padded = filled(plan, Scalar::of(0), int64, {count + 1});
  plan.copy(indices, padded.slice(0, 0, count));
  gather_into(plan, slices_along(padded, 0, first.slice(0, 0, totals.shape[0] - 1)), max_indices);
}

}  // namespace

void embedding_bag(Plan& plan, const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                   bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                   const std::optional<Tensor>& per_sample_weights, bool include_last_offset,
                   int64_t padding_idx, const Tensor& output, const Tensor& offset2bag,
                   const Tensor& bag_size, const Tensor& max_indices) {
  require_rank(weight, 2, 2);
  require_rank(indices, 1, 1);
  require_rank(offsets, 1, 1);
  require_between("mode", mode, sum, maximum);
  require(!include_last_offset || !offsets.empty(),
          "`offsets` is empty; expected a last offset, as `includeLastOffset` is set");
  const int64_t bag_count = offsets.shape[0] - (include_last_offset ? 1 : 0);
  require_shape(output, {bag_count, weight.shape[1]});
  require_castable(weight.type, output);
  if (bag_size.shape != offsets.shape) require_shape(bag_size, {bag_count});
  if (!offset2bag.empty()) require_same_shape(offset2bag, indices);
  require_castable(int64, bag_size);
  require_castable(int64, offset2bag);

  check_index(plan, indices, weight.shape[0]);
  const View members = bags_of(plan, indices, offsets);
  const View bags = plan.temporary(int64, indices.shape);
  select(plan, mapped<function::Equal>(plan, int64, {indices, Scalar::of(padding_idx)}),
         Scalar::of(bag_count), members, bags);
  const View sizes = filled(plan, Scalar::of(0), int64, {bag_count + 1});
  plan.add(Scatter{Combine::add, repeated(plan, Scalar::of(1), int64, indices.shape),
                   slices_along(sizes, 0, bags)});

  const ElementType type = working_type(weight.type);
  View rows = plan.temporary(weight.type, {indices.shape[0], weight.shape[1]});
  plan.add(Gather{slices_along(weight, 0, indices), rows});
  rows = converted(plan, rows, type);
  if (per_sample_weights) {
    require(mode == sum, "`perSampleWeights` is given with `mode` {}; expected 0, the sum", mode);
    require_same_shape(*per_sample_weights, indices);
    map<function::Multiply>(plan, type, {rows, per_sample_weights->with_unit_axis(1)}, rows);
  }
  const View totals = filled(plan, Scalar::of(0), type, {bag_count + 1, weight.shape[1]});
  if (mode == maximum) plan.add(Scatter{Combine::replace, rows, slices_along(totals, 0, bags)});
  plan.add(Scatter{mode == maximum ? Combine::maximum : Combine::add, rows,
                   slices_along(totals, 0, bags)});
  if (mode == mean) {
    const View divisors = mapped<function::Maximum>(plan, int64, {sizes, Scalar::of(1)});
    map<function::Divide>(plan, type, {totals, divisors.with_unit_axis(1)}, totals);
  }

  if (mode == maximum) {
    find_maxima(plan, rows, totals, bags, indices, max_indices);
  } else {
    plan.fill(Scalar::of(0), max_indices);
  }
  plan.copy(totals.slice(0, 0, bag_count), output);
  plan.copy(members, offset2bag);
  plan.fill(Scalar::of(0), sizes.slice(0, bag_count, 1));
  plan.copy(sizes.slice(0, 0, bag_size.shape[0]), bag_size);
}

void embedding_renorm(Plan& plan, const Tensor& self, const Tensor& indices, double max_norm,
                      double norm_type) {
  require_rank(self, 2, 2);
  check_index(plan, indices, self.shape[0], Negatives::count_from_end);
  const Lookup places = slices_along(self, 0, flattened(plan, indices));
  const View rows = plan.temporary(self.type, places.index.shape);
  plan.add(Gather{places, rows});

  const ElementType type = working_type(self.type);
  const View norms = plan.temporary(type, {rows.shape[0], 1});
  add_norm(plan, rows, type, norm_type, norms);
  const View too_long = mapped<function::Less>(plan, float64, {Scalar::of(max_norm), norms});
  map<function::Add>(plan, type, {norms, Scalar::of(1e-7)}, norms);
  map<function::Divide>(plan, type, {Scalar::of(max_norm), norms}, norms);
  select(plan, too_long, norms, Scalar::of(1), norms);
  map<function::Multiply>(plan, type, {rows, norms}, rows);
  plan.add(Scatter{Combine::replace, rows, places});
}

}  // namespace foothill::ops
