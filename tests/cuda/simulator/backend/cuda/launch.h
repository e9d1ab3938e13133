#pragma once

// Takes the place of the plug-in's header, and runs each thread of a kernel on the host.

#include <cstring>

#include "backend/cuda/geometry.h"
#include "backend/cuda/stream.h"
#include "gpu.h"

namespace foothill::cuda {

template <typename Kernel>
void launch_blocks(Stream& stream, int64_t blocks, const Kernel& kernel) {
  static_assert(std::is_trivially_copyable_v<Kernel> && sizeof kernel + sizeof blocks <= 4096);
  static_assert(sizeof(typename Kernel::Shared) <= 48 * 1024);
  simulator::insist(blocks > 0, "a grid has a block");
  simulator::enqueue(stream.handle(), [=] {
    // A GPU promises no order, so this is not the obvious one.
    for (int64_t block = blocks - 1; block >= 0; --block) {
      typename Kernel::Shared shared;
      std::memset(&shared, simulator::poison, sizeof shared);
      for (int phase = 0; phase < Kernel::phases; ++phase) {
        for (int turn = 0; turn < block_threads; ++turn)
          kernel(phase, block, turn * 77 % block_threads, shared);
      }
    }
  });
}

}  // namespace foothill::cuda
