// A task takes as many queries as one panel holds, from the heads that share their keys, and
// passes over those keys a few at a time. Each query is a column of every matrix on the way.

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/cpu/elementwise.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/product/matrix.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/gemm.h"
#include "backend/cpu/simd/scores.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// Their scores stay in the first-level cache.
constexpr int64_t keys_at_once = 66;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr int64_t float_bytes = sizeof(float);

enum Axis : int { batch_axis, key_head_axis, head_axis, query_axis, last_axis };

/// Where a task starts on each of the first four axes, and how many heads and queries it has.
struct Task {
  std::array<int64_t, last_axis> first;
  int64_t heads;
  int64_t queries;
};

class Attention {
 public:
  Attention(const Attend& step, const Plan& plan, const Task& task, const simd::GemmKernel& gemm)
      : step_(step),
        plan_(plan),
        task_(task),
        gemm_(gemm),
        columns_(round_up(task.heads * task.queries, gemm.lanes)),
        key_features_(step.key.shape.back()),
        value_features_(step.value.shape.back()),
        row_stride_(round_up(std::max(key_features_, value_features_), simd::chunk_length)),
        queries_(key_features_ * columns_ * float_bytes),
        sums_((value_features_ + 2) * columns_ * float_bytes),
        tiles_(3 * keys_at_once * columns_ * float_bytes),
        rows_(keys_at_once * row_stride_ * float_bytes),
        keys_(matrix_of(step.key)),
        values_(matrix_of(step.value)) {
    float* sums = sums_.as<float>();
    state_ = {sums + (value_features_ + 1) * columns_, sums + value_features_ * columns_, sums,
              value_features_};
    std::fill(sums, state_.peaks, 0.0F);
    std::fill_n(state_.peaks, columns_, -infinity);
    std::fill_n(queries_.as<float>(), key_features_ * columns_, 0.0F);
    // The spare columns must not keep a tile from being all hidden.
    std::fill_n(bias(), keys_at_once * columns_, step.bias ? -infinity : 0.0F);
    if (step.mask) std::fill_n(mask(), keys_at_once * columns_, 1.0F);
    load(queries_.as<float>(), step.query, 0, key_features_);
  }

  void run() {
    const int64_t first_query = task_.first[query_axis];
    const int64_t first = std::max<int64_t>(first_query - step_.band.before, 0);
    const int64_t end =
        std::min(first_query + task_.queries + step_.band.after, step_.key.shape[2]);
    for (int64_t key = first; key < end; key += keys_at_once)
      absorb(key, std::min(keys_at_once, end - key));

    kernels_.finish(state_, columns_);
    copy(part_of(step_.output, 0, value_features_), tile_of(state_.sums, value_features_));
    if (!step_.log_total) return;
    for (int64_t k = 0; k < columns_; ++k) {
      const float total = state_.totals[k];
      state_.totals[k] = total == 0 ? infinity : state_.peaks[k] + std::log(total);
    }
    copy(part_of(*step_.log_total, 0, 1), tile_of(state_.totals, 1));
  }

 private:
  float* scores() const { return tiles_.as<float>(); }
  float* bias() const { return scores() + keys_at_once * columns_; }
  float* mask() const { return bias() + keys_at_once * columns_; }

  Block block_of(float* tile) const { return Matrix::of({tile, columns_, 0}).block; }

  Matrix matrix_of(const View& view) const {
    Array array = Array::of(view, plan_);
    for (const int axis : {batch_axis, key_head_axis})
      array.data += task_.first[axis] * array.strides[axis];
    return Matrix::of(array);
  }

  /// The task's heads and queries, with part of the last axis.
  Array part_of(const View& view, int64_t first, int64_t count) const {
    Array array = Array::of(view, plan_);
    for (int axis = 0; axis < last_axis; ++axis)
      array.data += task_.first[axis] * array.strides[axis];
    array.data += first * array.strides[last_axis];
    array.shape = {1, 1, task_.heads, task_.queries, count};
    return array;
  }

  /// The same axes over a matrix of ours.
  Array tile_of(float* tile, int64_t count) const {
    return {reinterpret_cast<std::byte*>(tile),
            ElementType::float32,
            {1, 1, task_.heads, task_.queries, count},
            {0, 0, task_.queries * float_bytes, float_bytes, columns_ * float_bytes}};
  }

  void load(float* tile, const View& view, int64_t first, int64_t count) const {
    copy(tile_of(tile, count), part_of(view, first, count));
  }

  /// Returns null if nothing is added to these keys' scores.
  const float* bias_for(int64_t first, int64_t count) const {
    const int64_t offset = first - task_.first[query_axis];
    const auto [before, after] = step_.band;
    const bool leaves_band = offset + count - 1 > after || offset - (task_.queries - 1) < -before;
    if (!step_.bias && !step_.mask && !leaves_band) return nullptr;
    if (step_.bias) {
      load(bias(), *step_.bias, first, count);
    } else {
      std::fill_n(bias(), count * columns_, 0.0F);
    }
    if (step_.mask) {
      load(mask(), *step_.mask, first, count);
      kernels_.hide(bias(), mask(), count * columns_);
    }
    for (int64_t key = 0; leaves_band && key < count; ++key) {
      const int64_t first_seer = std::clamp<int64_t>(offset + key - after, 0, task_.queries);
      const int64_t last_seer = std::clamp<int64_t>(offset + key + before + 1, 0, task_.queries);
      for (int64_t head = 0; head < task_.heads; ++head) {
        float* row = bias() + key * columns_ + head * task_.queries;
        std::fill(row, row + first_seer, -infinity);
        std::fill(row + last_seer, row + task_.queries, -infinity);
      }
    }
    return bias();
  }

  void absorb(int64_t first, int64_t count) const {
    const float* added = bias_for(first, count);
    if (added != nullptr && kernels_.is_all_hidden(added, count * columns_)) return;

    const simd::Lines rows{rows_.as<float>(), row_stride_, count};
    widen(rows, keys_.from(first, 0), key_features_);
    gemm_.multiply(block_of(scores()), Matrix::of(rows).block, queries_.data(), {count, columns_},
                   key_features_, false);
    kernels_.weigh(scores(), added, {count, columns_}, step_.scale, state_);
    widen(rows, values_.from(first, 0), value_features_);
    gemm_.multiply(block_of(state_.sums), Matrix::of(rows).block.transposed(), tiles_.data(),
                   {value_features_, columns_}, count, true);
  }

  const Attend& step_;
  const Plan& plan_;
  Task task_;
  const simd::GemmKernel& gemm_;
  const simd::ScoreKernels& kernels_ = simd::score_kernels();
  int64_t columns_;
  int64_t key_features_;
  int64_t value_features_;
  int64_t row_stride_;
  Scratch queries_;
  /// The totals and the peaks follow them.
  Scratch sums_;
  /// The scores, the bias and the mask.
  Scratch tiles_;
  /// Keys or values, as FLOAT.
  Scratch rows_;
  Matrix keys_;
  Matrix values_;
  simd::RunningSoftmax state_{};
};

}  // namespace

void run(const Attend& step, const Plan& plan) {
  const simd::GemmKernel gemm = simd::gemm_kernel(ElementType::float32);
  const Shape& shape = step.query.shape;
  const int64_t queries = std::min(shape[query_axis], gemm.columns);
  const int64_t heads = std::min(shape[head_axis], gemm.columns / queries);
  const std::array<int64_t, last_axis> pieces{1, 1, heads, queries};
  int64_t tasks = 1;
  for (int axis = 0; axis < last_axis; ++axis) tasks *= ceil_divide(shape[axis], pieces[axis]);

  const int64_t cost = std::min(step.key.shape[2], mebibyte) * shape[last_axis] *
                       round_up(heads * queries, gemm.lanes);
  parallel_for(tasks, cost, [&](int64_t first, int64_t last) {
    const SerialSection copies_are_not_shared;
    for (int64_t number = first; number < last; ++number) {
      Task task{};
      for (int64_t axis = last_axis - 1, rest = number; axis >= 0; --axis) {
        const int64_t count = ceil_divide(shape[static_cast<int>(axis)], pieces[axis]);
        task.first[axis] = rest % count * pieces[axis];
        rest /= count;
      }
      task.heads = std::min(heads, shape[head_axis] - task.first[head_axis]);
      task.queries = std::min(queries, shape[query_axis] - task.first[query_axis]);
      Attention(step, plan, task, gemm).run();
    }
  });
}

}  // namespace foothill::cpu
