#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/element_type.h"

namespace foothill::api {

/// The element type behind an aclDataType, if operators can compute with it.
std::optional<ElementType> element_type(int32_t data_type);

/// Whether an aclFormat only names the axes. The others store elements in blocks.
bool is_plain_format(int32_t format);

/// The name of any aclDataType, even a wrong one.
std::string describe_data_type(int32_t data_type);

}  // namespace foothill::api
