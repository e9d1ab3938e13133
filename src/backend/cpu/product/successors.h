#pragma once

#include "backend/cpu/threads.h"

namespace foothill::cpu {

/// Decoding reads each weight once for every token, in the same order, and leaves the helpers idle
/// between calls. So this notes that these weights were read, and has those fetched that came next
/// last time.
void prefetch_successor_of(const ByteRanges& weights);

}  // namespace foothill::cpu
