#pragma once

#include <memory>

#include "runtime/observer.h"

namespace foothill::trace {

/// Prints time, calls and throughput by operator, and peak device memory, when the process exits.
std::unique_ptr<runtime::Observer> make_profile();

}  // namespace foothill::trace
