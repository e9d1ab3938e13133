// A box of the output is made in the cache, an axis at a time. The one kernel adds up whole rows,
// so a box is turned first if an axis runs along those.

#include <algorithm>
#include <cmath>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/elementwise/routine.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/map.h"
#include "backend/cpu/threads.h"
#include "backend/cpu/window/boxes.h"
#include "backend/cpu/window/tap_table.h"
#include "backend/loop_nest.h"
#include "plan/functions.h"

namespace foothill::cpu {
namespace {

constexpr int64_t most_box_elements = 24576;
constexpr int most_changed_axes = 3;

/// Turning a box pays only while most of it is used.
constexpr int64_t most_turned_per_tap = 3;

/// Outermost first.
using AxisOrder = InlineVector<int, max_axes>;

AxisOrder memory_order(const Array& array) {
  // An axis that does not move goes outside all that do.
  const auto depth = [&](int axis) { return static_cast<uint64_t>(array.strides[axis]) - 1; };
  AxisOrder order;
  for (int axis = 0; axis < array.shape.size(); ++axis) {
    int place = order.size();
    while (place > 0 && depth(order[place - 1]) < depth(axis)) --place;
    order.insert(place, axis);
  }
  return order;
}

/// A box of FLOAT in scratch memory.
class HeldBox {
 public:
  HeldBox(const Shape& shape, const AxisOrder& order)
      : array_{nullptr, ElementType::float32, shape, shape}, memory_(lay_out(order)) {
    array_.data = memory_.data();
  }

  const Array& array() const { return array_; }

 private:
  int64_t lay_out(const AxisOrder& order) {
    int64_t bytes = sizeof(float);
    for (int place = order.size() - 1; place >= 0; --place) {
      array_.strides[order[place]] = array_.shape[order[place]] > 1 ? bytes : 0;
      bytes *= array_.shape[order[place]];
    }
    return bytes;
  }

  Array array_;
  Scratch memory_;
};

/// The loops over all axes but one, and the length of the rows that are contiguous on both sides.
struct RowLoops {
  RowLoops(const Array& target, const Array& source, int axis) {
    Shape shape = target.shape;
    shape[axis] = 1;
    outer = loops_over(shape, std::array{&target, &source});
    simplify(outer);
    if (!outer.empty() && outer.back().strides[0] == target.width() &&
        outer.back().strides[1] == source.width())
      length = take_innermost(outer).extent;
  }

  LoopNest outer;
  int64_t length = 1;
};

/// One axis that changes.
struct AxisChange {
  const Weighting* weighting;
  int axis;
  double inputs_per_output;
  double taps_per_output;
  /// About how many more inputs a run of outputs needs, for its ends.
  double margin;

  AxisChange() = default;
  AxisChange(const Weighting& how, bool transposed, int place) : weighting(&how), axis(place) {
    const auto sources = static_cast<double>(how.sources);
    const auto targets = static_cast<double>(how.targets);
    const double pairs = how.pairs();
    inputs_per_output = transposed ? targets / sources : sources / targets;
    taps_per_output = pairs / (transposed ? sources : targets);
    margin = taps_per_output + 1;
    if (const auto* extension = std::get_if<Extension>(&how.kind)) {
      const auto before = static_cast<double>(extension->before);
      margin = 2 * std::max(std::abs(before), std::abs(targets - sources - before));
    }
  }

  double inputs_for(int64_t outputs) const {
    return static_cast<double>(outputs) * inputs_per_output + margin;
  }
};

using AxisChanges = InlineVector<AxisChange, most_changed_axes>;

/// Axes that shrink come first and the outermost of them first, and the others the other way round.
/// So an inner axis, for which a box is turned, changes while the box is smallest.
AxisChanges changes_of(const Resize& step, int rank) {
  AxisChanges changes;
  for (int k = static_cast<int>(step.axes.size()) - 1, axis = rank - 1; k >= 0; --k, --axis) {
    if (step.axes[k].is_identity()) continue;
    const AxisChange change(step.axes[k], step.transposed, axis);
    changes.insert(change.inputs_per_output >= 1 ? 0 : changes.size(), change);
  }
  return changes;
}

struct AxisPass {
  int axis;
  const TapTable* table;
};

void weigh_along(const Array& target, const Array& source, const AxisPass& pass) {
  RowLoops loops(target, source, pass.axis);
  const Loop matrices = take_innermost(loops.outer);
  const auto weigh = simd::row_weigher(source.type, target.type).weigh;
  Odometer odometer(loops.outer, 0);
  for (int64_t left = iteration_count(loops.outer); left > 0; --left, odometer.advance()) {
    weigh({target.data + odometer.offsets()[0], target.strides[pass.axis], matrices.strides[0]},
          {source.data + odometer.offsets()[1], source.strides[pass.axis], matrices.strides[1]},
          matrices.extent, loops.length, pass.table->lists());
  }
}

/// Averages are divided once, at the end, so that they round as a sum of the whole window would.
void divide_sums(const Array& sums, std::span<const AxisPass> passes) {
  const AxisOrder order = memory_order(sums);
  // The product of the axes' divisors, with extent 1 along those where they are all alike.
  const Scratch products(sums.bytes());
  Array shared{products.data(), sums.type, sums.shape, Dims::filled(sums.shape.size(), 0)};
  auto* product = products.as<float>();
  product[0] = 1;
  int64_t count = 1;
  for (int place = order.size() - 1; place >= 0; --place) {
    const auto pass = std::ranges::find(passes, order[place], &AxisPass::axis);
    if (pass == passes.end()) continue;
    std::span<const float> own = pass->table->divisors();
    if (std::ranges::count(own, own[0]) == std::ssize(own)) own = own.first(1);
    if (own.size() > 1) shared.strides[pass->axis] = count * sums.width();
    for (int64_t k = std::ssize(own) - 1; k >= 0; --k) {
      for (int64_t inner = 0; inner < count; ++inner)
        product[k * count + inner] = product[inner] * own[k];
    }
    count *= std::ssize(own);
  }
  const HeldBox divisors(sums.shape, order);
  copy(divisors.array(), shared);
  const Routine divide{simd::exact_kernel(function_id<function::Divide>, sums.type), {4, 4}, 4};
  divide(sums.data, std::array<const std::byte*, 2>{sums.data, divisors.array().data},
         sums.count());
}

/// Runs the passes from `next` on.
void resize_box(const Array& output, const Array& input, std::span<const AxisPass> passes,
                size_t next = 0, bool may_turn = true) {
  const bool divides = !passes[0].table->divisors().empty();
  if (next == passes.size()) {
    if (divides) divide_sums(input, passes);
    return copy(output, input);
  }
  const AxisPass& pass = passes[next];
  const int axis = pass.axis;
  const int64_t least = simd::row_weigher(input.type, ElementType::float32).least_length;
  const auto has_rows = [&](const Array& a, const Array& b) {
    return RowLoops(a, b, axis).length >= least;
  };
  const bool is_last = next + 1 == passes.size() && !divides;
  const bool turning_pays = input.count() <= 3 * most_box_elements &&
                            input.count() >= least * input.shape[axis] &&
                            input.shape[axis] <= most_turned_per_tap * pass.table->tap_count();
  if (is_last && !(is_half(input.type) && is_half(output.type)) &&
      (has_rows(output, input) || (!turning_pays && !has_rows(input, input))))
    return weigh_along(output, input, pass);

  AxisOrder order = memory_order(input);
  const bool ends_in_rows = is_last && has_rows(output, output);
  if (may_turn && turning_pays &&
      (!has_rows(input, input) || (ends_in_rows && output.shape[axis] > input.shape[axis]))) {
    std::ranges::rotate(order, std::ranges::find(order, axis));
    const HeldBox turned(input.shape, ends_in_rows ? memory_order(output) : order);
    copy(turned.array(), input);
    return resize_box(output, turned.array(), passes, next, false);
  }

  Shape shape = input.shape;
  shape[axis] = output.shape[axis];
  const HeldBox changed(shape, order);
  weigh_along(changed.array(), input, pass);
  resize_box(output, changed.array(), passes, next + 1);
}

/// The most that a box holds at any stage. The first change reads its inputs where they lie if they
/// are in rows, or if it skips most of them.
double stage_elements(const Shape& piece, const Shape& inputs, const AxisChanges& changes,
                      bool starts_in_rows) {
  auto elements = static_cast<double>(element_count(piece));
  for (const AxisChange& change : changes) {
    const auto outputs = static_cast<double>(piece[change.axis]);
    double held =
        std::min(change.inputs_for(piece[change.axis]), static_cast<double>(inputs[change.axis]));
    if (&change == changes.begin() && change.inputs_per_output > 1 &&
        (starts_in_rows || change.inputs_per_output > most_turned_per_tap * change.taps_per_output))
      held = outputs;
    // What the last change makes goes straight to the output, as a rule.
    elements *= std::max(held / outputs, &change == &changes.back() ? 0.25 : 1.0);
  }
  return elements;
}

/// Outer axes are cut first, but none is cut very short while another is long. Planes stay together
/// if they share cache lines, or are all that rows can be made of.
Boxes resized_boxes(const Array& output, const Array& input, const AxisChanges& changes) {
  Boxes boxes{output.shape};
  const int inner_input = memory_order(input).back();
  const bool starts_in_rows =
      inner_input != changes[0].axis && input.strides[inner_input] == input.width();
  const auto is_too_large = [&] {
    return stage_elements(boxes.piece, input.shape, changes, starts_in_rows) > most_box_elements;
  };
  const AxisOrder order = memory_order(output);
  for (const int64_t least : {24, 6, 2, 0}) {
    for (const int axis : order) {
      const AxisChange* change = std::ranges::find(changes, axis, &AxisChange::axis);
      const bool makes_rows = changes.size() == 1 && changes[0].axis == order.back() &&
                              order.size() > 1 && axis == order[order.size() - 2];
      double kept = makes_rows ? std::min<int64_t>(3 * least, 16) : 1;
      if (axis == order.back() || axis == inner_input) {
        kept = change != changes.end() ? 8 * least : std::min<int64_t>(8 * least, 48);
      } else if (change != changes.end()) {
        // Its inputs are what the rows of a turned box are made of.
        kept = least / std::clamp(2 * change->inputs_per_output, 0.25, 1.0);
      }
      boxes.shrink(axis, static_cast<int64_t>(kept), is_too_large);
    }
  }
  return boxes;
}

}  // namespace

bool suits_kernel(const Resize& step) {
  // Longer sums need DOUBLE.
  constexpr double most_taps = 64;
  if (!is_held_as_float(step.input.type) || !is_held_as_float(step.output.type) ||
      step.input.empty() || step.axes.size() > most_changed_axes)
    return false;
  // The transpose of a whole image's average is a broadcast.
  const auto is_global = [](const Weighting& how) {
    return how.targets == 1 && std::holds_alternative<Averaging>(how.kind);
  };
  if (step.transposed && std::ranges::all_of(step.axes, is_global)) return false;

  const AxisChanges changes = changes_of(step, step.input.rank());
  double least_box = 1;
  for (const AxisChange& change : changes) {
    const Weighting& how = *change.weighting;
    // A scale that is at odds with the extents says nothing of how many inputs a box needs.
    const auto* interpolation = std::get_if<Interpolation>(&how.kind);
    if (interpolation != nullptr && interpolation->scale > 0 &&
        !(std::abs(interpolation->scale * how.sources - how.targets) <= 1))
      return false;
    if (change.margin > most_taps + 1) return false;
    // Strided views are quicker than a table that serves only a few lines.
    const auto* averaging = std::get_if<Averaging>(&how.kind);
    if (averaging != nullptr && averaging->slide && !step.transposed &&
        step.input.count() / how.sources < 4)
      return false;
    least_box *= change.inputs_for(1);
  }
  return !changes.empty() && least_box <= most_box_elements;
}

void run(const Resize& step, const Plan& plan) {
  const int plane_axes = step.input.rank() - static_cast<int>(step.axes.size());
  const std::optional<View> flat_input = step.input.merged(0, plane_axes);
  const std::optional<View> flat_output = step.output.merged(0, plane_axes);
  const bool is_flat = flat_input && flat_output;
  const Array input = Array::of(is_flat ? *flat_input : step.input, plan);
  const Array output = Array::of(is_flat ? *flat_output : step.output, plan);
  const AxisChanges changes = changes_of(step, input.shape.size());
  const Boxes boxes = resized_boxes(output, input, changes);

  using Tables = std::array<TapTable, most_changed_axes>;
  const auto is_cut = [&](int axis) { return boxes.piece[axis] < boxes.shape[axis]; };
  Tables whole;
  for (int k = 0; k < changes.size(); ++k) {
    const int axis = changes[k].axis;
    if (!is_cut(axis))
      whole[k].tabulate(*changes[k].weighting, step.transposed, {0, boxes.shape[axis]});
  }

  const int64_t count = boxes.count();
  parallel_for(
      count, 8 * (input.count() + output.count()) / count, [&](int64_t first, int64_t last) {
        Tables own;
        for (int64_t number = first; number < last; ++number) {
          const Box box = boxes.at(number);
          Box needed = box;
          InlineVector<AxisPass, most_changed_axes> passes;
          for (int k = 0; k < changes.size(); ++k) {
            const int axis = changes[k].axis;
            if (is_cut(axis) && (number == first || own[k].outputs().first != box[axis].first))
              own[k].tabulate(*changes[k].weighting, step.transposed, box[axis]);
            passes.push_back({axis, is_cut(axis) ? &own[k] : &whole[k]});
            needed[axis] = passes[k].table->inputs();
          }
          if (std::ranges::count(needed, 0, &Span::count) > 0) {
            fill_with_zeros(cropped(output, box));
          } else {
            resize_box(cropped(output, box), cropped(input, needed),
                       {passes.begin(), passes.end()});
          }
        }
      });
}

}  // namespace foothill::cpu
