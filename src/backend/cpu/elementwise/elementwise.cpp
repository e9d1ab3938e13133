#include "backend/cpu/elementwise/elementwise.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "backend/cpu/elementwise/line_writer.h"
#include "backend/cpu/elementwise/pipeline.h"
#include "backend/cpu/elementwise/tiling.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

using simd::Block;
using simd::BlockSize;

/// The output, then the inputs.
using Operands = InlineVector<const Array*, max_operands>;
using Blocks = std::array<Block, max_operands>;

/// One thread's pass over some tiles.
class Pass {
 public:
  Pass(const Pipeline& pipeline, const Operands& operands, const Tiling& tiling)
      : pipeline_(pipeline),
        operands_(operands),
        tiling_(tiling),
        maker_(pipeline, tiling.strip_rows * tiling.columns.piece) {
    if (tiling.stores == Stores::cached) return;
    writer_.emplace(
        round_up(tiling.strip_rows * tiling.columns.piece * pipeline.widest, cache_line),
        tiling.rows.piece);
  }

  void run(int64_t first, int64_t last) {
    Blocks blocks;
    for (int k = 0; k < operands_.size(); ++k) {
      blocks[k] = {nullptr, tiling_.rows.whole.strides[k], tiling_.columns.whole.strides[k]};
    }
    Odometer odometer(tiling_.tiles, first);
    for (int64_t tile = first; tile < last; ++tile, odometer.advance()) {
      const BlockSize size{tiling_.rows.length(odometer), tiling_.columns.length(odometer)};
      for (int64_t row = 0; row < size.rows; row += tiling_.strip_rows) {
        for (int k = 0; k < operands_.size(); ++k) {
          blocks[k].data = operands_[k]->data + odometer.offsets()[k] + row * blocks[k].row_stride;
        }
        const BlockSize strip{std::min(tiling_.strip_rows, size.rows - row), size.columns};
        if (writer_) {
          stream_strip(blocks[0], &blocks[1], strip, row);
        } else {
          maker_.produce(blocks[0], &blocks[1], strip);
        }
      }
    }
  }

 private:
  void stream_strip(const Block& target, const Block* inputs, BlockSize size, int64_t first_row) {
    const int width = pipeline_.result_width;
    const int64_t row_bytes = size.columns * width;
    if (pipeline_.only_moves() && inputs->column_stride == width && row_bytes >= long_run_bytes) {
      for (int64_t row = 0; row < size.rows; ++row) {
        writer_->copy(target.at(row, 0), inputs->at(row, 0), row_bytes);
      }
      return;
    }
    if (!pipeline_.only_moves() && place_in_line(target.data) == 0 &&
        target.is_dense(size, width) && size.count() % simd::kernel_group == 0) {
      return maker_.produce(target.data, inputs, size, Stores::streamed);
    }
    maker_.produce(writer_->stage(), inputs, size);
    if (target.row_stride == row_bytes) {
      writer_->send(target, {1, size.rows * row_bytes});
    } else {
      writer_->send(target, {size.rows, row_bytes}, first_row);
    }
  }

  const Pipeline& pipeline_;
  const Operands& operands_;
  const Tiling& tiling_;
  StripMaker maker_;
  std::optional<LineWriter> writer_;
};

void run_pipeline(const Pipeline& pipeline, const Operands& operands, const LoopNest& nest,
                  Stores stores) {
  Tiling::Work work{
      {pipeline.result_width}, pipeline.widest, pipeline.only_moves(), pipeline.needs_buffers()};
  int64_t bytes_per_element = pipeline.result_width;
  for (int k = 0; k < pipeline.inputs.size(); ++k) {
    bytes_per_element += work.widths[k + 1] = pipeline.inputs[k].width;
  }
  const Tiling tiling(nest, work, stores);
  int64_t tile_bytes = tiling.rows.piece * tiling.columns.piece * bytes_per_element * pipeline.cost;
  // Streaming starts and ends each row with a partial line, so a share is many tiles wide.
  if (tiling.stores == Stores::streamed && tiling.rows.piece > tiling.strip_rows) {
    tile_bytes = std::min(tile_bytes, 4 * kibibyte);
  }
  parallel_for(tiling.tile_count(), tile_bytes, [&](int64_t first, int64_t last) {
    Pass(pipeline, operands, tiling).run(first, last);
  });
}

/// Treats a short run that is contiguous on both sides as one wider element. Returns its width.
int widen_elements(LoopNest& nest, int width) {
  simplify(nest);
  if (nest.size() < 2) return width;
  const Loop& inner = nest.back();
  const int64_t run = inner.extent * width;
  const bool contiguous = inner.strides[0] == width && inner.strides[1] == width;
  if (!contiguous || run > simd::max_width || !std::has_single_bit<uint64_t>(run)) return width;
  take_innermost(nest);
  return static_cast<int>(run);
}

/// Copies one matrix, for which tiling would take longer than moving.
bool try_move_whole(const Array& output, const Array& input, LoopNest& nest) {
  simplify(nest);
  if (nest.size() > 2) return false;
  const Loop columns = take_innermost(nest);
  const Loop rows = take_innermost(nest);
  simd::block_mover(output.width())({output.data, rows.strides[0], columns.strides[0]},
                                    {input.data, rows.strides[1], columns.strides[1]},
                                    {rows.extent, columns.extent});
  return true;
}

/// Large copies that fill one result between them crowd the cache as one copy would.
int64_t joint_traffic(const Plan& plan, BufferId result, int64_t own) {
  if (own < mebibyte || plan.buffer(result).role != Buffer::Role::output) return own;
  int64_t joint = 0;
  for (const Step& step :
       std::span(plan.steps()).first(std::min<size_t>(plan.steps().size(), 64))) {
    const auto* part = step_as<Copy>(step);
    if (part != nullptr && part->output.buffer == result)
      joint += part->output.count() * (size_of(part->input.type) + size_of(part->output.type));
  }
  return std::max(own, joint);
}

/// Calls `visit` on the few boxes that make up a range of `array` in row-major order.
void for_each_box(const Array& array, int axis, int64_t first, int64_t count,
                  FunctionRef<void(const Array&)> visit) {
  if (axis == array.shape.size()) return visit(array);
  const int64_t inner = element_count(IntArray(array.shape).subspan(axis + 1));
  while (count > 0) {
    const int64_t within = first % inner;
    const bool whole = within == 0 && count >= inner;
    const int64_t taken = whole ? count / inner * inner : std::min(count, inner - within);
    if (whole) {
      visit(array.slice(axis, first / inner, taken / inner));
    } else {
      for_each_box(array.slice(axis, first / inner, 1), axis + 1, within, taken, visit);
    }
    first += taken;
    count -= taken;
  }
}

}  // namespace

void copy(const Array& output, const Array& input, Stores stores) {
  if (output.count() == 0) return;
  const Operands operands{&output, &input};
  LoopNest nest = loops_over(output.shape, operands);
  if (input.type == output.type && stores == Stores::cached && output.bytes() <= long_run_bytes &&
      try_move_whole(output, input, nest)) {
    return;
  }
  const Pipeline pipeline = input.type == output.type
                                ? Pipeline::moving(widen_elements(nest, output.width()))
                                : Pipeline::converting(input.type, output.type);
  run_pipeline(pipeline, operands, nest, stores);
}

void fill_with_zeros(const Array& output, Stores stores) {
  const Complex<double> zeros{};
  copy(output, Array::broadcast(Scalar(output.type, &zeros), output.shape), stores);
}

void gather_range(std::byte* dense, const Array& array, int64_t first, int64_t count) {
  for_each_box(array, 0, first, count, [&](const Array& box) {
    copy(Array::dense(dense, box.type, box.shape), box);
    dense += box.bytes();
  });
}

void scatter_range(const Array& array, int64_t first, int64_t count, const std::byte* dense) {
  for_each_box(array, 0, first, count, [&](const Array& box) {
    copy(box, Array::dense(const_cast<std::byte*>(dense), box.type, box.shape));
    dense += box.bytes();
  });
}

void run(const Copy& step, const Plan& plan) {
  Array input = Array::of(step.input, plan);
  const Array output = Array::of(step.output, plan);
  if (input.data == output.data && input.type == output.type && step.reversed.none()) return;
  for (int axis = 0; step.reversed.any() && axis < input.shape.size(); ++axis) {
    if (step.reversed[axis]) input = input.reversed(axis);
  }
  copy(output, input,
       stores_for(joint_traffic(plan, step.output.buffer, input.bytes() + output.bytes())));
}

void run(const Fill& step, const Plan& plan) {
  const Array output = Array::of(step.output, plan);
  copy(output, Array::broadcast(step.value, output.shape), stores_for(output.bytes()));
}

void run(const Map& step, const Plan& plan) {
  const Array output = Array::of(step.output, plan);
  const InlineVector<Array, max_inputs> inputs = inputs_of(step.formula, plan);
  Operands operands{&output};
  int64_t traffic = output.bytes();
  bool in_place = false;
  for (const Array& input : inputs) {
    operands.push_back(&input);
    traffic += input.distinct_bytes();
    in_place |= input.data == output.data;
  }
  // In place, each line is in the cache already, so streaming would save nothing.
  run_pipeline(Pipeline::computing(step.formula, output.type), operands,
               loops_over(output.shape, operands), in_place ? Stores::cached : stores_for(traffic));
}

void run(const Saturate& step, const Plan& plan) {
  if (*plan.address(step.is_finite) != std::byte{0}) return;
  run(step.repair, plan);
  if (step.status != nullptr) *step.status = 1;
}

}  // namespace foothill::cpu
