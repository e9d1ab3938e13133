// Lines are laid out as columns, so that neighbouring threads have neighbouring lines. A thread
// scans a chunk of one; the chunks' last results are then scanned in the same way, and carried in.

#include "backend/cuda/kernel.h"
#include "core/promotion.h"
#include "plan/functions/arithmetic.h"

namespace foothill::cuda {
namespace {

constexpr int64_t chunk_steps = 32;

/// A matrix of steps by lines. There are positions only for an extreme.
template <typename T>
struct Columns {
  struct Entry {
    T value;
    int64_t position;
  };

  Reduction reduction;
  T* values;
  int64_t* positions;
  int64_t steps;
  Divisor lines;

  FOOTHILL_PORTABLE Entry get(int64_t step, int64_t line) const {
    const int64_t k = step * lines.value() + line;
    return {values[k], positions != nullptr ? positions[k] : 0};
  }

  FOOTHILL_PORTABLE void set(int64_t step, int64_t line, Entry entry) const {
    const int64_t k = step * lines.value() + line;
    values[k] = entry.value;
    if (positions != nullptr) positions[k] = entry.position;
  }

  FOOTHILL_PORTABLE Entry join(Entry earlier, Entry later) const {
    if (reduction == Reduction::sum) return {function::Add::apply(earlier.value, later.value), 0};
    if (reduction == Reduction::product)
      return {function::Multiply::apply(earlier.value, later.value), 0};
    const bool is_level_or_beyond = reduction == Reduction::maximum ? later.value >= earlier.value
                                                                    : later.value <= earlier.value;
    return is_level_or_beyond || function::is_nan(later.value) ? later : earlier;
  }
};

template <typename T>
struct ScanChunk {
  Columns<T> columns;
  /// A step for each chunk, unless there is only one.
  Columns<T> ends;
  /// Whether each element's position is its own step, and not yet stored.
  bool is_first_level;

  FOOTHILL_PORTABLE void operator()(int64_t thread) const {
    const auto [chunk, line] = columns.lines.divide(thread);
    const int64_t first = chunk * chunk_steps;
    typename Columns<T>::Entry running{};
    for (int64_t step = first; step < first + chunk_steps && step < columns.steps; ++step) {
      const auto entry =
          is_first_level
              ? decltype(running){columns.values[step * columns.lines.value() + line], step}
              : columns.get(step, line);
      running = step == first ? entry : columns.join(running, entry);
      columns.set(step, line, running);
    }
    if (ends.steps > 1) ends.set(chunk, line, running);
  }
};

template <typename T>
struct CarryIn {
  Columns<T> columns;
  Columns<T> ends;

  FOOTHILL_PORTABLE void operator()(int64_t thread) const {
    const auto [earlier, line] = columns.lines.divide(thread);
    const int64_t step = earlier + chunk_steps;
    columns.set(step, line,
                columns.join(ends.get(earlier / chunk_steps, line), columns.get(step, line)));
  }
};

template <typename T>
void scan_columns(Stream& stream, const Columns<T>& columns, bool is_first_level) {
  Columns<T> ends = columns;
  ends.steps = ceil_divide(columns.steps, chunk_steps);
  const int64_t chunks = ends.steps * columns.lines.value();
  if (ends.steps > 1) {
    ends.values = reinterpret_cast<T*>(stream.temporary(chunks * sizeof(T)));
    if (ends.positions != nullptr)
      ends.positions = reinterpret_cast<int64_t*>(stream.temporary(chunks * sizeof(int64_t)));
  }
  launch_threads(stream, chunks, ScanChunk<T>{columns, ends, is_first_level});
  if (ends.steps == 1) return;
  scan_columns(stream, ends, false);
  launch_threads(stream, (columns.steps - chunk_steps) * columns.lines.value(),
                 CarryIn<T>{columns, ends});
}

}  // namespace

bool run(Stream& stream, const Scan& step, const Plan& plan) {
  if (is_complex(step.input.type)) return false;
  const auto steps_first = [&](const View& view) {
    return Array::of(view.moved(view.rank() - 1, 0), plan);
  };
  const Array input = steps_first(step.input);
  const Array values = stream.temporary(
      input.type == ElementType::uint64 ? input.type : widest_of(input.type), input.shape);
  const Array positions =
      step.positions ? stream.temporary(ElementType::int64, input.shape) : Array{};
  copy(stream, input, values);

  const auto scan = [&](auto* typed) {
    const int64_t steps = input.shape[0];
    scan_columns<std::remove_pointer_t<decltype(typed)>>(
        stream,
        {step.reduction, typed, reinterpret_cast<int64_t*>(positions.data), steps,
         Divisor(input.count() / steps)},
        true);
  };
  if (values.type == ElementType::float64) scan(reinterpret_cast<double*>(values.data));
  if (values.type == ElementType::int64) scan(reinterpret_cast<int64_t*>(values.data));
  if (values.type == ElementType::uint64) scan(reinterpret_cast<uint64_t*>(values.data));

  copy(stream, values, steps_first(step.output));
  if (step.positions) copy(stream, positions, steps_first(*step.positions));
  return true;
}

}  // namespace foothill::cuda
