#include "ops/operand.h"

#include "core/promotion.h"
#include "ops/requirements.h"

namespace foothill::ops {

Operand Operand::setting(const Scalar& scalar) {
  Operand operand(scalar);
  operand.is_setting_ = true;
  return operand;
}

Operand Operand::number(const Tensor& element) {
  Operand operand(element);
  operand.is_number_ = true;
  return operand;
}

std::string Operand::name() const {
  return name_.empty() ? "an operand" : fmt::format("`{}`", name_);
}

ElementType common_type(Operands operands) {
  std::optional<ElementType> common;
  for (const Operand& operand : operands) {
    if (operand.is_number()) continue;
    const ElementType before = common.value_or(operand.type());
    common = promote(before, operand.type());
    if (!common) {
      fail(Status::invalid_operand, "{} is {}, which has no common type with {}", operand.name(),
           operand.type(), before);
    }
  }
  for (const Operand& operand : operands) {
    if (operand.is_number() && !operand.is_setting())
      common = promote_with_scalar(*common, operand.type());
  }
  return *common;
}

Shape common_shape(Operands operands) {
  Shape common;
  for (const Operand& operand : operands) {
    if (operand.view() == nullptr) continue;
    if (common.empty() || common == operand.view()->shape) {
      common = operand.view()->shape;
      continue;
    }
    const std::optional<Shape> wider = broadcast_shapes(common, operand.view()->shape);
    if (!wider) {
      fail(Status::invalid_operand, "{} is {}, which does not broadcast with {}", operand.name(),
           operand.view()->shape, common);
    }
    common = *wider;
  }
  return common;
}

}  // namespace foothill::ops
