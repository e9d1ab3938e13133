#include "ops/norms.h"

#include <cmath>

#include "ops/formulas.h"
#include "ops/reductions.h"
#include "ops/temporaries.h"

namespace foothill::ops {

void add_norm(Plan& plan, const View& input, ElementType type, double order, const View& out) {
  const Scalar zero = Scalar::of(0);
  if (std::isinf(order)) {
    return reduce(plan, order > 0 ? Reduction::maximum : Reduction::minimum,
                  formula<function::Abs>(type, {input}), out);
  }
  if (order == 0)
    return reduce(plan, Reduction::sum, formula<function::NotEqual>(type, {input, zero}), out);
  if (order == 1) return reduce(plan, Reduction::sum, formula<function::Abs>(type, {input}), out);
  if (order == 2) {
    return reduce(plan, Reduction::sum, formula<function::SquaredDistance>(type, {input, zero}),
                  out, {{function_id<function::RootOfQuotient>, Scalar::of(1.0)}});
  }
  const View sizes = mapped<function::Abs>(plan, working_type(type), {input});
  reduce(plan, Reduction::sum, formula<function::Power>(sizes.type, {sizes, Scalar::of(order)}),
         out, {{function_id<function::Power>, Scalar::of(1 / order)}});
}

}  // namespace foothill::ops
