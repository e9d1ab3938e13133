// A scan works on tiles of some lines by some steps along them, converted to a wide type if they
// do not have it. A tile is laid out as its memory runs, unless its lines are too short for that.

#include <algorithm>
#include <optional>

#include "backend/cpu/elementwise/pipeline.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/simd/running_sums.h"
#include "backend/cpu/threads.h"
#include "backend/loop_nest.h"
#include "core/promotion.h"
#include "plan/functions.h"

namespace foothill::cpu {
namespace {

using simd::Block;
using simd::BlockSize;

constexpr int64_t tile_elements = 2048;

/// With fewer lines than this, they are not worth regrouping.
constexpr int64_t many_lines = 32;

struct Tile {
  /// Their rows are contiguous, and they may be the same.
  Block terms;
  Block results;
  BlockSize size;
  /// Laid out densely.
  int64_t* positions;
  /// The last result of each line, and its position.
  std::byte* carried;
  int64_t* carried_positions;
  int64_t first_step;
  /// Whether each row is a line, or each column.
  bool steps_adjoin;
  simd::RunningSums sums;

  int64_t lines() const { return steps_adjoin ? size.rows : size.columns; }
};

template <typename Function, typename T>
void accumulate(const Tile& given) {
  const Tile tile = given;
  constexpr bool adds = std::same_as<Function, function::Add>;
  auto* __restrict totals = reinterpret_cast<T*>(tile.carried);
  if (tile.first_step == 0) std::fill_n(totals, tile.lines(), cast<T>(adds ? 0 : 1));

  for (int64_t row = 0; row < tile.size.rows; ++row) {
    const auto* terms = reinterpret_cast<const T*>(tile.terms.at(row, 0));
    auto* results = reinterpret_cast<T*>(tile.results.at(row, 0));
    if (tile.steps_adjoin) {
      T total = totals[row];
      for (int64_t k = 0; k < tile.size.columns; ++k)
        results[k] = total = OnElements<Function>::apply(total, terms[k]);
      totals[row] = total;
    } else {
      for (int64_t k = 0; k < tile.size.columns; ++k)
        results[k] = totals[k] = OnElements<Function>::apply(totals[k], terms[k]);
    }
  }
}

void add_up(const Tile& tile) {
  const auto kernel = tile.steps_adjoin ? tile.sums.along_rows : tile.sums.down_columns;
  kernel(tile.results, tile.terms, tile.size, tile.carried, tile.first_step > 0);
}

template <typename T, bool Highest>
void track_extreme(const Tile& tile) {
  const auto by_lines = [&](auto matrix) {
    return tile.steps_adjoin ? matrix : matrix.transposed();
  };
  const Block terms = by_lines(tile.terms);
  const Block results = by_lines(tile.results);
  const Block positions = by_lines(
      Block::dense(reinterpret_cast<std::byte*>(tile.positions), tile.size, sizeof(int64_t)));
  const auto [lines, steps] = by_lines(tile.size);
  for (int64_t line = 0; line < lines; ++line) {
    T& extreme = reinterpret_cast<T*>(tile.carried)[line];
    int64_t& position = tile.carried_positions[line];
    for (int64_t step = 0; step < steps; ++step) {
      const T value = *reinterpret_cast<const T*>(terms.at(line, step));
      if (tile.first_step + step == 0 || function::is_nan(value) ||
          (Highest ? value >= extreme : value <= extreme)) {
        extreme = value;
        position = tile.first_step + step;
      }
      *reinterpret_cast<T*>(results.at(line, step)) = extreme;
      *reinterpret_cast<int64_t*>(positions.at(line, step)) = position;
    }
  }
}

using ScanKernel = void (*)(const Tile&);

template <typename T>
ScanKernel kernel_for(Reduction reduction) {
  if constexpr (ComplexNumber<T>) {
    if (reduction == Reduction::sum) return accumulate<function::Add, T>;
  } else {
    if (reduction == Reduction::sum) return add_up;
    if (reduction == Reduction::minimum) return track_extreme<T, false>;
    if (reduction == Reduction::maximum) return track_extreme<T, true>;
  }
  return accumulate<function::Multiply, T>;
}

ScanKernel kernel_for(Reduction reduction, ElementType type) {
  switch (type) {
    case ElementType::int64: return kernel_for<int64_t>(reduction);
    case ElementType::uint64: return kernel_for<uint64_t>(reduction);
    case ElementType::float32: return add_up;
    case ElementType::float64: return kernel_for<double>(reduction);
    default: return kernel_for<Complex<double>>(reduction);
  }
}

ElementType tile_type(const Scan& step) {
  const auto fits_float = [](const View& view) {
    return widest_of(view.type) == ElementType::float64 && view.type != ElementType::float64;
  };
  // That kernel widens as it reads, and narrows as it writes.
  if (step.reduction == Reduction::sum && fits_float(step.input) && fits_float(step.output))
    return ElementType::float32;
  return step.input.type == ElementType::uint64 ? step.input.type : widest_of(step.input.type);
}

class Scanner {
 public:
  Scanner(const Scan& step, const Plan& plan)
      : type_(tile_type(step)),
        kernel_(kernel_for(step.reduction, type_)),
        length_(step.input.shape.back()) {
    arrays_ = {Array::of(step.input, plan), Array::of(step.output, plan)};
    pipelines_ = {Pipeline::converting(step.input.type, type_),
                  Pipeline::converting(type_, step.output.type)};
    if (step.positions) {
      arrays_.push_back(Array::of(*step.positions, plan));
      pipelines_.push_back(Pipeline::converting(ElementType::int64, step.positions->type));
    }
    InlineVector<const Array*, 3> operands;
    for (int k = 0; k < arrays_.size(); ++k) {
      step_strides_[k] = arrays_[k].drop_last_axis();
      operands.push_back(&arrays_[k]);
    }

    tiles_ = loops_over(arrays_[0].shape, operands);
    simplify(tiles_);
    lines_.whole = take_innermost(tiles_);
    const int64_t lines = lines_.whole.extent;
    const bool regroups = type_ == ElementType::float32 && lines >= many_lines;
    const bool transposes = regroups && length_ < simd::summed_together;
    steps_adjoin_ = lines == 1 || (step_strides_[0] < lines_.whole.strides[0] && !transposes);
    if (steps_adjoin_) {
      const int64_t group = regroups ? simd::summed_together : 1;
      step_piece_ = std::min(length_, tile_elements / group);
      lines_.piece = tile_elements / step_piece_ / group * group;
    } else {
      // A line's sums do not depend on which lines are beside it, so threads may share those.
      const int64_t shared = ceil_divide(lines * iteration_count(tiles_), thread_count());
      const int64_t room = tile_elements / std::min<int64_t>(length_, 4);
      lines_.piece = std::min(even_piece(lines, std::clamp(shared, many_lines, room), 16), lines);
      step_piece_ = std::min(length_, ceil_divide(tile_elements, lines_.piece));
    }
    cut(tiles_, {&lines_});
  }

  void run() const {
    parallel_for(iteration_count(tiles_), lines_.piece * length_ * 2 * size_of(type_),
                 [&](int64_t first, int64_t last) { scan_lines(first, last); });
  }

 private:
  enum Operand : int { input, output, positions };

  /// Whether the kernel can work on an operand's own memory.
  bool is_ready(Operand k) const {
    const int64_t stride = steps_adjoin_ ? step_strides_[k] : lines_.whole.strides[k];
    return arrays_[k].type == type_ && stride == size_of(type_);
  }

  void scan_lines(int64_t first, int64_t last) const {
    const int64_t elements = lines_.piece * step_piece_;
    const int width = size_of(type_);
    const Scratch values(elements * width);
    const Scratch places(elements * sizeof(int64_t));
    const Scratch carried(lines_.piece * size_of(widest_of(type_)));
    const Scratch carried_places(lines_.piece * sizeof(int64_t));
    StripMaker loader(pipelines_[input], elements);
    StripMaker value_storer(pipelines_[output], elements);
    std::optional<StripMaker> place_storer;
    if (arrays_.size() > positions) place_storer.emplace(pipelines_[positions], elements);
    const simd::RunningSums sums = simd::running_sums(type_);
    const bool loads = !is_ready(input);
    const bool stores = !is_ready(output);

    Odometer odometer(tiles_, first);
    for (int64_t index = first; index < last; ++index, odometer.advance()) {
      for (int64_t step = 0; step < length_; step += step_piece_) {
        const BlockSize by_lines{lines_.length(odometer), std::min(step_piece_, length_ - step)};
        const BlockSize size = steps_adjoin_ ? by_lines : by_lines.transposed();
        const auto block_of = [&](Operand k) {
          const Block block{arrays_[k].data + odometer.offsets()[k] + step * step_strides_[k],
                            lines_.whole.strides[k], step_strides_[k]};
          return steps_adjoin_ ? block : block.transposed();
        };
        const auto store = [&](StripMaker& storer, Operand k, const Block& results) {
          storer.forget();
          storer.produce(block_of(k), &results, size);
        };

        const Block source = block_of(input);
        const Block buffer = Block::dense(values.data(), size, width);
        if (loads) {
          loader.produce(values.data(), &source, size);
          const int64_t bytes = size.count() * arrays_[input].width();
          if (source.is_dense(size, arrays_[input].width())) prefetch(source.data, bytes, bytes);
        }
        kernel_({loads ? buffer : source, stores ? buffer : block_of(output), size,
                 places.as<int64_t>(), carried.data(), carried_places.as<int64_t>(), step,
                 steps_adjoin_, sums});
        if (stores) store(value_storer, output, buffer);
        if (place_storer)
          store(*place_storer, positions, Block::dense(places.data(), size, sizeof(int64_t)));
      }
    }
  }

  ElementType type_;
  ScanKernel kernel_;
  int64_t length_;
  /// Without their last axis.
  InlineVector<Array, 3> arrays_;
  InlineVector<Pipeline, 3> pipelines_;
  Offsets step_strides_{};
  LoopNest tiles_;
  CutLoop lines_;
  int64_t step_piece_;
  bool steps_adjoin_;
};

}  // namespace

void run(const Scan& step, const Plan& plan) { Scanner(step, plan).run(); }

}  // namespace foothill::cpu
