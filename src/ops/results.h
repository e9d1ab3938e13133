#pragma once

// For operators with several outputs, of which the caller may want only some.

#include <array>
#include <optional>

#include "plan/plan.h"

namespace foothill::ops {

/// `out` has the shape of `model`, and can hold its type.
void require_like(const Tensor& out, const Tensor& model);

/// For a statistic or a parameter, in which clients keep different axes of one element: any shape
/// with the right number of elements will do.
View in_shape(Plan& plan, const Tensor& tensor, const Shape& shape);

/// Stores such a statistic, if it is wanted.
void report(Plan& plan, const View& statistic, const std::optional<Tensor>& out);

/// The output that entry `k` of a mask of `count` asks for, which must then be given.
std::optional<Tensor> if_wanted(const std::vector<bool>& mask, size_t k, size_t count,
                                const std::optional<Tensor>& out);

template <size_t Count>
std::array<std::optional<Tensor>, Count> wanted(const std::vector<bool>& mask,
                                                std::array<std::optional<Tensor>, Count> outputs) {
  for (size_t k = 0; k < Count; ++k) outputs[k] = if_wanted(mask, k, Count, outputs[k]);
  return outputs;
}

/// Where to build up results of `type` for `out` over several steps: in `out`, if that will do.
View workplace(Plan& plan, ElementType type, const View& out);

}  // namespace foothill::ops
