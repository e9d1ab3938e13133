// Lines are cut into chunks, and each is scanned. The chunks' last results are then scanned in the
// same way, and carried in.

#include "backend/cuda/kernel.h"
#include "plan/functions/arithmetic.h"

namespace foothill::cuda {
namespace {

/// Every type that is scanned is as wide as a position.
constexpr int scan_lanes = lanes_of<int64_t>;
constexpr int64_t column_chunk_steps = 32;

/// Fewer lines than this would leave a warp's accesses apart, so they are laid out as rows.
constexpr int64_t least_columns = 32;

/// The rows of a matrix, or its columns. There are positions only for an extreme.
template <typename T>
struct Lines {
  struct Entry {
    T value;
    int64_t position;
  };
  using Entries = Pack<Entry, scan_lanes>;

  Reduction reduction;
  bool are_rows;
  int64_t count;
  int64_t steps;
  /// A whole number of packs.
  int64_t pitch = 0;
  T* values = nullptr;
  int64_t* positions = nullptr;
  /// Whether each entry's position is its own step, and not yet stored.
  bool are_unscanned = false;

  void allocate(Stream& stream, bool with_positions) {
    pitch = round_up(are_rows ? steps : count, scan_lanes);
    const Shape shape{are_rows ? count : steps, pitch};
    const auto matrix = [&] { return stream.temporary(ElementType::int64, shape).data; };
    values = reinterpret_cast<T*>(matrix());
    if (with_positions) positions = reinterpret_cast<int64_t*>(matrix());
  }

  /// The values or the positions, in a shape whose last axis is the steps.
  template <typename Stored>
  Array as_array(Stored* data, Shape shape) const {
    shape.back() = 1;
    Array array = Array::dense(bytes_at(data), element_type_of<Stored>, shape);
    for (int64_t& stride : array.strides) stride *= place(1, 0);
    array.shape.back() = steps;
    if (steps > 1) array.strides.back() = place(0, 1) * array.width();
    return array;
  }

  FOOTHILL_PORTABLE int64_t place(int64_t line, int64_t step) const {
    return are_rows ? line * pitch + step : step * pitch + line;
  }

  /// How many entries the pack that starts here has.
  FOOTHILL_PORTABLE int lanes_at(int64_t line, int64_t step) const {
    const int64_t rest = are_rows ? steps - step : count - line;
    return rest < scan_lanes ? rest : scan_lanes;
  }

  /// One entry in every lane.
  FOOTHILL_PORTABLE Entries repeated(int64_t line, int64_t step) const {
    const int64_t k = place(line, step);
    const Entry entry{values[k], positions != nullptr ? positions[k] : 0};
    return {{entry, entry}};
  }

  FOOTHILL_PORTABLE void set(int64_t line, int64_t step, Entry entry) const {
    values[place(line, step)] = entry.value;
    if (positions != nullptr) positions[place(line, step)] = entry.position;
  }

  FOOTHILL_PORTABLE Entries get_pack(int64_t line, int64_t step) const {
    const int64_t first = place(line, step);
    const int lanes = lanes_at(line, step);
    const auto own = load<T, scan_lanes>(bytes_at(values + first), sizeof(T), lanes);
    Pack<int64_t, scan_lanes> where{};
    if (positions != nullptr && !are_unscanned)
      where = load<int64_t, scan_lanes>(bytes_at(positions + first), sizeof(int64_t), lanes);
    Entries entries;
    FOOTHILL_UNROLL
    for (int k = 0; k < scan_lanes; ++k)
      entries.lane[k] = {own.lane[k], are_unscanned ? step + (are_rows ? k : 0) : where.lane[k]};
    return entries;
  }

  FOOTHILL_PORTABLE void set_pack(int64_t line, int64_t step, const Entries& entries) const {
    Pack<T, scan_lanes> own;
    Pack<int64_t, scan_lanes> where;
    FOOTHILL_UNROLL
    for (int k = 0; k < scan_lanes; ++k) {
      own.lane[k] = entries.lane[k].value;
      where.lane[k] = entries.lane[k].position;
    }
    const int64_t first = place(line, step);
    const int lanes = lanes_at(line, step);
    store(own, bytes_at(values + first), sizeof(T), lanes);
    if (positions != nullptr) store(where, bytes_at(positions + first), sizeof(int64_t), lanes);
  }

  FOOTHILL_PORTABLE Entry join(Entry earlier, Entry later) const {
    if (reduction == Reduction::sum) return {function::Add::apply(earlier.value, later.value), 0};
    if (reduction == Reduction::product)
      return {function::Multiply::apply(earlier.value, later.value), 0};
    const bool is_level_or_beyond = reduction == Reduction::maximum ? later.value >= earlier.value
                                                                    : later.value <= earlier.value;
    return is_level_or_beyond || function::is_nan(later.value) ? later : earlier;
  }

 private:
  FOOTHILL_PORTABLE static std::byte* bytes_at(void* address) {
    return static_cast<std::byte*>(address);
  }
};

/// A team of neighbouring threads shares a chunk of a row, and each has a pack.
template <typename T>
struct ScanAlong {
  using Entry = typename Lines<T>::Entry;
  static constexpr int phases = 3;
  /// How many packs' last results a thread scans in the second phase.
  static constexpr int group = 16;
  struct Shared {
    Entry lasts[block_threads];
  };

  Lines<T> rows;
  Lines<T> ends;
  Divisor chunks;
  int team_bits;

  FOOTHILL_PORTABLE void operator()(int phase, int64_t block, int member, Shared& shared) const {
    const int team = 1 << team_bits;
    const int rank = member & (team - 1);
    const auto [line, chunk] = chunks.divide((block * block_threads + member) >> team_bits);
    const int64_t step = (chunk * team + rank) * scan_lanes;
    if (line >= rows.count || step >= rows.steps) return;

    Entry* lasts = shared.lasts + member - rank;
    if (phase == 1) {
      if (rank % group != 0) return;
      for (int k = 1; k < group && k < team && step + k * scan_lanes < rows.steps; ++k)
        lasts[rank + k] = rows.join(lasts[rank + k - 1], lasts[rank + k]);
      return;
    }
    auto entries = rows.get_pack(line, step);
    auto& [first, second] = entries.lane;
    if (phase == 0) {
      lasts[rank] = rows.join(first, second);
      return;
    }
    for (int last = rank - 1; last >= 0; last = last / group * group - 1)
      first = rows.join(lasts[last], first);
    second = rows.join(first, second);
    rows.set_pack(line, step, entries);
    if (rank == team - 1 && chunk < ends.steps) ends.set(line, chunk, second);
  }
};

/// A thread has a chunk of a pack of neighbouring columns.
template <typename T>
struct ScanAcross {
  Lines<T> columns;
  Lines<T> ends;
  Divisor packs;

  FOOTHILL_PORTABLE void operator()(int64_t thread) const {
    const auto [chunk, pack] = packs.divide(thread);
    const int64_t line = pack * scan_lanes;
    const int64_t first = chunk * column_chunk_steps;
    typename Lines<T>::Entries running{};
    for (int64_t step = first; step < first + column_chunk_steps && step < columns.steps; ++step) {
      const auto entries = columns.get_pack(line, step);
      FOOTHILL_UNROLL
      for (int k = 0; k < scan_lanes; ++k) {
        running.lane[k] =
            step == first ? entries.lane[k] : columns.join(running.lane[k], entries.lane[k]);
      }
      columns.set_pack(line, step, running);
    }
    if (chunk < ends.steps) ends.set_pack(line, chunk, running);
  }
};

template <typename T>
struct CarryIn {
  Lines<T> lines;
  Lines<T> ends;
  Divisor packs;
  Divisor chunk_steps;

  FOOTHILL_PORTABLE void operator()(int64_t thread) const {
    const auto [row, pack] = packs.divide(thread);
    const int64_t line = lines.are_rows ? row : pack * scan_lanes;
    const int64_t step = lines.are_rows ? pack * scan_lanes : row;
    const int64_t earlier = chunk_steps.divide(step).quotient - 1;
    if (earlier < 0) return;
    auto entries = lines.get_pack(line, step);
    const auto carried =
        lines.are_rows ? ends.repeated(line, earlier) : ends.get_pack(line, earlier);
    FOOTHILL_UNROLL
    for (int k = 0; k < scan_lanes; ++k)
      entries.lane[k] = lines.join(carried.lane[k], entries.lane[k]);
    lines.set_pack(line, step, entries);
  }
};

template <typename T>
void scan_lines(Stream& stream, Lines<T> lines) {
  const int64_t packs = lines.pitch / scan_lanes;
  const auto team = std::bit_ceil<uint64_t>(std::min<int64_t>(packs, block_threads));
  const int64_t chunk_steps = lines.are_rows ? team * scan_lanes : column_chunk_steps;
  const int64_t chunks = ceil_divide(lines.steps, chunk_steps);

  // Nothing follows the last chunk.
  Lines<T> ends{lines.reduction, lines.are_rows, lines.count, chunks - 1};
  if (chunks > 1) ends.allocate(stream, lines.positions != nullptr);
  if (lines.are_rows) {
    launch_blocks(stream, ceil_divide(lines.count * chunks, block_threads / team),
                  ScanAlong<T>{lines, ends, Divisor(chunks), std::countr_zero(team)});
  } else {
    launch_threads(stream, chunks * packs, ScanAcross<T>{lines, ends, Divisor(packs)});
  }
  if (chunks == 1) return;
  if (ends.steps > 1) scan_lines(stream, ends);
  lines.are_unscanned = false;
  launch_threads(stream, (lines.are_rows ? lines.count : lines.steps) * packs,
                 CarryIn<T>{lines, ends, Divisor(packs), Divisor(chunk_steps)});
}

template <typename T>
void scan_as(Stream& stream, const Scan& step, const Plan& plan) {
  const Array input = Array::of(step.input, plan);
  const int64_t steps = input.shape.back();
  const int64_t count = input.count() / steps;
  const bool are_rows = input.strides.back() <= input.width() || count < least_columns;
  Lines<T> lines{step.reduction, are_rows, count, steps};
  lines.allocate(stream, step.positions.has_value());
  lines.are_unscanned = true;

  const Array values = lines.as_array(lines.values, input.shape);
  copy(stream, input, values);
  scan_lines(stream, lines);
  copy(stream, values, Array::of(step.output, plan));
  if (step.positions)
    copy(stream, lines.as_array(lines.positions, input.shape), Array::of(*step.positions, plan));
}

}  // namespace

bool run(Stream& stream, const Scan& step, const Plan& plan) {
  const ElementType type = step.input.type;
  if (is_complex(type)) return false;
  if (type == ElementType::uint64) {
    scan_as<uint64_t>(stream, step, plan);
  } else if (is_integral(type)) {
    scan_as<int64_t>(stream, step, plan);
  } else {
    scan_as<double>(stream, step, plan);
  }
  return true;
}

}  // namespace foothill::cuda
