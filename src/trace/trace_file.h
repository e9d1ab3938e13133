#pragma once

#include <memory>
#include <string>

#include "runtime/observer.h"

namespace foothill::trace {

/// Writes calls and work in Chrome's trace format, as they end. "%p" in the path stands for the
/// number of the process.
std::unique_ptr<runtime::Observer> make_trace_file(std::string path);

}  // namespace foothill::trace
