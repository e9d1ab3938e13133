#pragma once

#include <vector>

#include "runtime/observer.h"
#include "runtime/settings.h"

namespace foothill::check {

/// Returns the checker's parts, which last for ever. The last may end the process when that exits.
std::vector<runtime::Observer*> start(const runtime::ToolSettings& settings);

}  // namespace foothill::check
