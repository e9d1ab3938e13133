#pragma once

// A stand-in for a GPU, as unforgiving as CUDA allows. Queued work runs only when something waits
// for it, and the host faults if it touches device memory or a kernel runs past the end of that.

#include <functional>

struct CUstream_st;

namespace foothill::cuda::simulator {

constexpr int poison = 0xa5;

/// Ends the process if one of CUDA's rules is broken.
void insist(bool kept, const char* rule);

void enqueue(CUstream_st* stream, std::function<void()> work);

}  // namespace foothill::cuda::simulator
