#pragma once

// The softmax of attention, taken a few keys at a time. Each column belongs to one query. The
// matrices are dense, and their rows are whole vectors.

#include "backend/cpu/simd/block.h"

namespace foothill::cpu::simd {

/// What the keys so far add up to.
struct RunningSoftmax {
  float* peaks;
  /// Of the weights, and of the weighted values, both measured from the peaks.
  float* totals;
  float* sums;
  int64_t features;
};

/// Of finished softmaxes, and the mean of each one's gradient under its weights.
struct SoftmaxStatistics {
  float* peaks;
  float* totals;
  float* means;
};

struct ScoreKernels {
  /// Makes the bias -infinity wherever the mask is not 0.
  void (*hide)(float* bias, const float* mask, int64_t count);
  bool (*is_all_hidden)(const float* bias, int64_t count);

  /// Turns products into weights and counts them in. It leaves the sums ready for those weights'
  /// values to be added. `bias` may be null.
  void (*weigh)(float* products, const float* bias, BlockSize size, float scale,
                RunningSoftmax state);

  /// The same for one query, whose products are a row of whole vectors. It needs a bias.
  void (*weigh_row)(float* products, const float* bias, int64_t count, float scale,
                    RunningSoftmax state);

  /// Divides the sums by the totals.
  void (*finish)(RunningSoftmax state, int64_t columns);

  /// Multiplies by `factor` where `kept` is 1, and by 0 where it is 0.
  void (*drop)(float* values, const float* kept, int64_t count, float factor);

  void (*dot_columns)(float* dots, const float* a, const float* b, BlockSize size);

  /// Turns products into their weights, and the gradients of the weights into those of the
  /// products. `bias` may be null.
  void (*differentiate)(float* products, float* slopes, const float* bias, BlockSize size,
                        float scale, SoftmaxStatistics statistics);
};

const ScoreKernels& score_kernels();

}  // namespace foothill::cpu::simd
