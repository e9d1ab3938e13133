#pragma once

#include "check/allocations.h"

namespace foothill::check {

/// Reports the fault that the host meets at a device address, and ends the process there. Other
/// faults go to the handler that was set before.
void catch_host_accesses(Findings& findings, const Allocations& allocations);

}  // namespace foothill::check
