#include <cmath>
#include <numbers>

#include "ops/formulas.h"
#include "ops/random/planners.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// A complex view has each part drawn on its own.
void draw(Plan& plan, Generate::Kind kind, double start, double scale, int64_t seed, int64_t offset,
          const View& out) {
  const View numbers = out.components();
  const bool fits_float = std::abs(start) + std::abs(scale) <= std::numeric_limits<float>::max();
  const ElementType type = fits_float ? working_type(numbers.type) : ElementType::float64;
  plan.add(Generate{kind, Scalar::of(start).to(type), Scalar::of(scale).to(type), offset, seed,
                    numbers});
}

}  // namespace

void uniform(Plan& plan, const Tensor& self, double from, double to, uint64_t seed,
             uint64_t offset) {
  require(from <= to && std::isfinite(to - from),
          "`from` is {} and `to` is {}; expected a finite range that is not reversed", from, to);
  const View drawn =
      is_integral(self.type) ? plan.temporary(ElementType::float64, self.shape) : View(self);
  draw(plan, Generate::Kind::uniform, from, to - from, seed, offset, drawn);

  const View parts = drawn.components();
  map<function::WrapBelow>(plan, parts.type,
                           {parts, Scalar::of(from), Scalar::of(to).to(parts.type)}, parts);
  if (is_integral(self.type)) map<function::Floor>(plan, drawn.type, {drawn}, self);
}

void normal(Plan& plan, const Tensor& self, float mean, float deviation, int64_t seed,
            int64_t offset) {
  require(deviation >= 0, "`std` is {}; expected at least 0", deviation);
  // The two parts of a complex number share the variance.
  const double scale = is_complex(self.type) ? deviation / std::numbers::sqrt2 : deviation;
  draw(plan, Generate::Kind::normal, mean, scale, seed, offset, self);
}

void normal_float_float(Plan& plan, float mean, float deviation, int64_t seed, int64_t offset,
                        const Tensor& out) {
  normal(plan, out, mean, deviation, seed, offset);
}

void bernoulli_tensor(Plan& plan, const Tensor& self, const Tensor& prob, int64_t seed,
                      int64_t offset, const Tensor& out) {
  require_same_shape(out, self);
  require_broadcastable(prob, self.shape, "`self`");
  const View drawn = plan.temporary(working_type(prob.type), self.shape);
  draw(plan, Generate::Kind::uniform, 0, 1, seed, offset, drawn);
  map<function::Less>(plan, drawn.type, {drawn, prob}, out);
}

}  // namespace foothill::ops
