#include "ops/results.h"

#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {

void require_like(const Tensor& out, const Tensor& model) {
  require_same_shape(out, model);
  require_castable(model.type, out);
}

View in_shape(Plan& plan, const Tensor& tensor, const Shape& shape) {
  require(tensor.count() == element_count(shape), "`{}` is {}; expected {}", tensor.name,
          tensor.shape, shape);
  return flattened(plan, tensor).split(0, shape);
}

void report(Plan& plan, const View& statistic, const std::optional<Tensor>& out) {
  if (!out) return;
  require(out->count() == statistic.count(), "`{}` is {}; expected {}", out->name, out->shape,
          statistic.shape);
  require_castable(statistic.type, *out);
  plan.copy(flattened(plan, statistic).split(0, out->shape), *out);
}

std::optional<Tensor> if_wanted(const std::vector<bool>& mask, size_t k, size_t count,
                                const std::optional<Tensor>& out) {
  require(mask.size() == count, "`outputMask` has {} values; expected {}", mask.size(), count);
  if (!mask[k]) return std::nullopt;
  if (!out) fail(Status::null_operand, "output {} is null, and its flag asks for it", k);
  return out;
}

View workplace(Plan& plan, ElementType type, const View& out) {
  return out.type == type && !out.may_overlap_itself() ? out : plan.temporary(type, out.shape);
}

}  // namespace foothill::ops
