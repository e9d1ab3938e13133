#pragma once

// The ways in which an index can name places in a tensor.

#include <optional>

#include "plan/plan.h"

namespace foothill::ops {

/// As torch.gather: the index has the tensor's rank, and replaces the coordinate along one axis.
Lookup elements_along(const View& tensor, int axis, const View& index);

/// As torch.index_select: the index's axes take the place of one of the tensor's.
Lookup slices_along(const View& tensor, int axis, const View& index);

/// As torch.take: the index counts elements in row-major order.
Lookup elements_of(const View& tensor, const View& index);

/// For `elements_along`: the index has the tensor's rank, and is no longer on any axis but `axis`.
void require_index_within(const Tensor& index, const Tensor& tensor, std::optional<int> axis);

enum class Negatives : bool { refused, count_from_end };

/// Adds the step that faults unless each value of `index` chooses one of `choices` things.
void check_index(Plan& plan, const Tensor& index, int64_t choices,
                 Negatives negatives = Negatives::refused);

/// Checks the shape and type of `out`.
void gather_into(Plan& plan, const Lookup& source, const Tensor& out);

/// Converts the updates to the table's type. Sums and products of halves are rounded only once.
void scatter_into(Plan& plan, Combine combine, const View& updates, const Lookup& target);

/// For each number below `total`, how many of the `marks` are not above it. They are 0 to `total`.
View marks_reached(Plan& plan, const View& marks, int64_t total);

/// For each value, the number of entries of `sorted` below it, as a Search step finds it.
View count_below(Plan& plan, const View& sorted, const View& values, bool or_equal);

}  // namespace foothill::ops
