#pragma once

#include "backend/cuda/stream.h"

namespace foothill::cuda {

/// Runs a step on the CPU back end, over host copies of those of its views that are on the GPU.
void stage(Stream& stream, Step step, const Plan& plan);

}  // namespace foothill::cuda
