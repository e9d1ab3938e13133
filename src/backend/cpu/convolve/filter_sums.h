#pragma once

// Cuts the gradient of the filters into tasks: some input and output channels each. If that leaves
// few, the regions are shared out in parts too, whose sums are added at the end. The cuts depend on
// the shapes alone.

#include <memory>

#include "backend/cpu/convolve/claims.h"
#include "backend/cpu/convolve/regions.h"

namespace foothill::cpu::convolve {

class FilterSums {
 public:
  struct Limits {
    /// Input channels of a task.
    int64_t slab;
    /// Its output channels are at most so many, and a multiple of a panel.
    int64_t most_chunk;
    int64_t panel;
  };

  struct Task {
    int64_t group;
    Span inputs;
    Span outputs;
    Span regions;
    int64_t part;
  };

  FilterSums(const Layer& layer, const Regions& regions, const Limits& limits);

  int64_t chunk() const { return chunk_; }

  /// Calls `work` on each thread, which stores the sums of each task that it claims.
  void compute(FunctionRef<void(Claims&)> work) const;
  std::optional<Task> next(Claims& claims) const;
  void store(const Task& task, const Pixels& sums) const;

 private:
  int64_t slabs() const { return ceil_divide(layer_.filters.shape[0], slab_); }
  int64_t chunks() const { return ceil_divide(layer_.filters.count, chunk_); }
  int64_t blocks() const { return layer_.groups * slabs() * chunks(); }
  /// The sums of one part, which are dense and have their channels innermost.
  Channels partial(int64_t part) const;
  void add_parts() const;

  const Layer& layer_;
  int64_t regions_;
  int64_t slab_;
  int64_t chunk_;
  int64_t part_floats_;
  int64_t parts_ = 1;
  std::unique_ptr<float[]> partials_;
};

}  // namespace foothill::cpu::convolve
