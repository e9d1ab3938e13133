#pragma once

#include "plan/plan.h"

namespace foothill::ops {

/// How the terms of a loss become its result, as the API numbers the ways.
enum class Total : uint8_t { none, mean, sum, batch_mean };

Total total_of(int64_t reduction, Total last = Total::sum);

/// Checks `out`, and stores the terms or their total there.
void store_loss(Plan& plan, const Formula& terms, Total total, const Tensor& out);

/// The gradient of each term of that shape, times `factor`.
View term_gradients(Plan& plan, const Tensor& gradient, const Shape& shape, Total total,
                    ElementType type, double factor = 1);

}  // namespace foothill::ops
