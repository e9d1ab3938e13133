#pragma once

#include <optional>
#include <span>

#include "fuzz/program.h"

namespace foothill::fuzz {

/// The most elements that a tensor gets memory for.
constexpr int64_t most_elements = 1 << 15;

/// Nothing if there are more than `most_elements`, or an extent is negative.
std::optional<int64_t> modest_count(std::span<const int64_t> shape);

/// Any layout, over memory of its own with values in it, or over another's.
AnyHandle make_tensor(Program& program, const std::vector<int64_t>& shape, aclDataType type);

AnyHandle make_scalar(Program& program, aclDataType type);

}  // namespace foothill::fuzz
