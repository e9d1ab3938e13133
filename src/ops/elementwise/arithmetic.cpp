#include <cmath>

#include "core/promotion.h"
#include "ops/elementwise/planners.h"
#include "ops/formulas.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// A factor such as `alpha` must be a value of the type that it scales.
Operand factor(std::string_view name, const Scalar& value, ElementType type) {
  const auto [real, imaginary] = value.as<Complex<double>>();
  require(imaginary == 0 || is_complex(type),
          "`{}` is complex; expected a real number, as the operands are {}", name, type);
  require(real == std::trunc(real) || !is_integral(type),
          "`{}` is {}; expected a whole number, as the operands are {}", name, real, type);
  return Operand::setting(value);
}

Scalar negated(const Scalar& value) {
  if (is_integral(value.type())) return Scalar::of(function::Negate::apply(value.as<int64_t>()));
  const auto [real, imaginary] = value.as<Complex<double>>();
  return Scalar::of(Complex<double>{-real, -imaginary});
}

}  // namespace

void add(Plan& plan, const Operand& self, const Operand& other, const Scalar& alpha,
         const Tensor& out) {
  const ElementType type = common_type({self, other});
  if (alpha.equals(1)) return pointwise<function::Add>(plan, type, {self, other}, out);
  pointwise<function::AddScaled>(plan, type, {self, other, factor("alpha", alpha, type)}, out);
}

void add_relu(Plan& plan, const Tensor& self, const Tensor& other, const Scalar& alpha,
              const Tensor& out) {
  const Tensor sums{staging(plan, common_type({self, other}), out), out.name};
  add(plan, self, other, alpha, sums);
  map<function::Relu>(plan, sums.type, {sums}, out);
}

void sub(Plan& plan, const Tensor& self, const Operand& other, const Scalar& alpha,
         const Tensor& out) {
  if (alpha.equals(1)) return pointwise<function::Subtract>(plan, {self, other}, out);
  factor("alpha", alpha, common_type({self, other}));
  add(plan, self, other, negated(alpha), out);
}

void rsub(Plan& plan, const Tensor& self, const Operand& other, const Scalar& alpha,
          const Tensor& out) {
  if (alpha.equals(1)) return pointwise<function::Subtract>(plan, {other, self}, out);
  factor("alpha", alpha, common_type({self, other}));
  add(plan, other, self, negated(alpha), out);
}

void foreach_mul_scalar(Plan& plan, TensorList x, const Tensor& scalar, TensorList out) {
  require_one_element(scalar);
  require(out.size() == x.size(), "`out` has {} members; expected {}, as `x` has", out.size(),
          x.size());
  const View number = flattened(plan, scalar).at(0, 0);
  for (size_t k = 0; k < x.size(); ++k) {
    pointwise<function::Multiply>(plan, promote_with_scalar(x[k].type, scalar.type), {x[k], number},
                                  out[k]);
  }
}

void div_mod(Plan& plan, const Tensor& self, const Operand& other, int mode, const Tensor& out) {
  require_between("mode", mode, 0, 2);
  constexpr std::array functions{function_id<function::Divide>, function_id<function::TruncDivide>,
                                 function_id<function::FloorDivide>};
  pointwise(plan, functions[mode], common_type({self, other}), {self, other}, out);
}

void addcmul(Plan& plan, const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
             const Scalar& value, const Tensor& out) {
  const ElementType type = common_type({self, tensor1, tensor2});
  pointwise<function::AddProduct>(plan, type,
                                  {self, tensor1, tensor2, factor("value", value, type)}, out);
}

void addcdiv(Plan& plan, const Tensor& self, const Tensor& tensor1, const Tensor& tensor2,
             const Scalar& value, const Tensor& out) {
  const ElementType type = common_type({self, tensor1, tensor2});
  pointwise<function::AddQuotient>(plan, type,
                                   {self, tensor1, tensor2, factor("value", value, type)}, out);
}

void masked_scale(Plan& plan, const Tensor& self, const Tensor& mask, double scale,
                  const Tensor& out) {
  pointwise<function::ScaledProduct>(plan, self.type, {self, mask, Scalar::of(scale)}, out);
}

void pow_tensor_scalar(Plan& plan, const Tensor& self, const Scalar& exponent, const Tensor& out) {
  const ElementType type = common_type({self, exponent});
  require(!is_integral(type) || exponent.as<double>() >= 0,
          "`exponent` is {}; expected no negative integer, as `self` is {}", exponent.as<int64_t>(),
          self.type);
  require_in_range("exponent", exponent, type);

  constexpr std::array<std::pair<double, FunctionId>, 5> shortcuts{
      {{2, function_id<function::Square>},
       {3, function_id<function::Cube>},
       {0.5, function_id<function::Sqrt>},
       {-0.5, function_id<function::Rsqrt>},
       {-1, function_id<function::Reciprocal>}}};
  for (const auto& [power, shortcut] : shortcuts) {
    if (!is_integral(type) && exponent.equals(power))
      return pointwise(plan, shortcut, type, {self}, out);
  }
  pointwise<function::Power>(plan, type, {self, exponent}, out);
}

void complex_from_parts(Plan& plan, const Tensor& real, const Tensor& imag, const Tensor& out) {
  require_shape(out, common_shape({real, imag}));
  require_castable(complex_of(common_type({real, imag})), out);
  plan.copy(real.broadcast(out.shape), out.components().at(out.rank(), 0));
  plan.copy(imag.broadcast(out.shape), out.components().at(out.rank(), 1));
}

void real_part(Plan& plan, const Tensor& self, const Tensor& out) {
  require_same_shape(out, self);
  require_castable(component_of(self.type), out);
  plan.copy(self.components().at(self.rank(), 0), out);
}

}  // namespace foothill::ops
