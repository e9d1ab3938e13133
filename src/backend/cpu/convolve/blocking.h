#pragma once

// Cuts a convolution into tasks for the register kernel: a region of cells and a chunk of output
// channels each. A task passes over the input channels in slabs, and over its chunk in panels.
// Either a thread keeps a chunk's filters for many small regions, or it prepares them as it goes,
// for large ones. No sum's order depends on that, or on the number of threads.

#include "backend/cpu/convolve/claims.h"
#include "backend/cpu/convolve/regions.h"
#include "backend/cpu/simd/gemm.h"

namespace foothill::cpu::convolve {

/// What a method needs and costs.
struct Demands {
  Triple cells;
  /// Input channels at a time.
  int64_t slab;
  /// Floats for each pair of channels in the filters, and for each cell and output in the sums.
  int64_t filter_floats;
  int64_t sum_floats;
  /// The best size of a region if the filters are kept, and the largest otherwise.
  int64_t usual_cells;
  int64_t most_cells;
  /// Preparing a region takes as long as multiplying it for this many output channels.
  double input_cost;
  /// The method's own working memory for regions of some size.
  FunctionRef<int64_t(const Triple&)> bytes;
};

/// One slab of a task meets one panel.
struct Meeting {
  int64_t group;
  Region region;
  Span inputs;
  Span outputs;
  /// Room for the prepared filters, and for the sums. Both have rows of `stride` bytes, and a
  /// spare one for each of the floats in `Demands`.
  std::byte* filters;
  std::byte* sums;
  int64_t stride;
};

/// One thread's part in a method.
class Multiplier {
 public:
  virtual void prepare_input(int64_t group, const Region& region, Span inputs) = 0;
  virtual void prepare_filters(const Meeting& meeting) = 0;
  virtual void multiply(const Meeting& meeting) = 0;
  virtual void store(const Meeting& meeting, const float* bias) = 0;

 protected:
  ~Multiplier() = default;
};

class Blocking {
 public:
  Blocking(const Layer& layer, const simd::GemmKernel& kernel, const Demands& demands);

  const Triple& region_size() const { return cut_.regions.size(); }

  void share(FunctionRef<void(Claims&)> work) const;
  void run(Claims& claims, Multiplier& multiplier) const;

 private:
  struct Cut {
    Regions regions;
    int64_t chunk;
    bool keeps_filters;
  };

  Cut cheaper_cut(const Demands& demands) const;
  std::optional<Cut> keeping_cut(const Demands& demands) const;
  Cut streaming_cut(const Demands& demands) const;
  bool fits(const Demands& demands, const Triple& size, int64_t chunk, bool keeps_filters) const;
  /// Of at most so many panels.
  int64_t even_chunk(int64_t panels) const;
  int64_t chunks(const Cut& cut) const { return ceil_divide(layer_.output.count, cut.chunk); }
  int64_t tasks(const Cut& cut) const { return layer_.groups * chunks(cut) * cut.regions.count(); }
  int64_t filter_bytes(int64_t chunk, bool keeps_filters) const;
  int64_t sum_bytes(const Triple& size, int64_t chunk) const;

  const Layer& layer_;
  simd::GemmKernel kernel_;
  int64_t slab_;
  int64_t filter_floats_;
  int64_t sum_floats_;
  double products_;
  Cut cut_;
};

}  // namespace foothill::cpu::convolve
