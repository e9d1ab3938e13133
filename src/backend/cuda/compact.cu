// Compact and CompactRuns. Both list the positions of their marks, and gather by those.

#include "backend/cuda/kernel.h"
#include "backend/cuda/marks.h"

namespace foothill::cuda {
namespace {

constexpr int index_lanes = lanes_of<int64_t>;

struct ListMarked {
  Marks marks;
  int64_t* positions;
  int64_t room;
  /// If not null, it gets the number of each element's last mark.
  std::byte* inverse;

  FOOTHILL_PORTABLE void operator()(int64_t pack) const {
    const int64_t first = pack * index_lanes;
    const int count = marks.length - first < index_lanes ? marks.length - first : index_lanes;
    Pack<int64_t, index_lanes> numbers{};
    FOOTHILL_UNROLL
    for (int k = 0; k < index_lanes; ++k) {
      if (k >= count) continue;
      numbers.lane[k] = marks.up_to(first + k) - 1;
      if (marks.has(first + k) && numbers.lane[k] < room) positions[numbers.lane[k]] = first + k;
    }
    if (inverse != nullptr)
      store(numbers, inverse + first * sizeof(int64_t), sizeof(int64_t), count);
  }
};

struct MeasureRun {
  const int64_t* starts;
  int64_t runs;
  int64_t slices;
  int64_t* lengths;

  FOOTHILL_PORTABLE void operator()(int64_t run) const {
    lengths[run] = (run + 1 < runs ? starts[run + 1] : slices) - starts[run];
  }
};

struct WriteCoordinate {
  const int64_t* positions;
  Divisor rank;
  /// For each axis: the elements that one step along it passes, and its extent.
  Divisor steps[max_axes];
  Divisor extents[max_axes];
  int64_t* coordinates;

  FOOTHILL_PORTABLE void operator()(int64_t thread) const {
    const auto [entry, axis] = rank.divide(thread);
    coordinates[thread] =
        extents[axis].divide(steps[axis].divide(positions[entry]).quotient).remainder;
  }
};

int64_t* as_indices(const Array& array) { return reinterpret_cast<int64_t*>(array.data); }

/// The positions of the first `room` marks.
Array list_marked(Stream& stream, const Marks& marks, int64_t room, std::byte* inverse = nullptr) {
  const Array positions = stream.temporary(ElementType::int64, {room});
  launch_threads(stream, ceil_divide(marks.length, index_lanes),
                 ListMarked{marks, as_indices(positions), room, inverse});
  return positions;
}

void gather_elements(Stream& stream, Array input, const Array& positions, const Array& output) {
  if (input.is_contiguous()) input = Array::dense(input.data, input.type, {input.count()});
  const int axes = input.shape.size();
  input.shape.push_back(1);
  input.strides.push_back(0);
  gather(stream, input, axes, positions, output);
}

void gather_slices(Stream& stream, Array input, int axis, const Array& positions,
                   const Array& output) {
  Array index{positions.data, positions.type, output.shape, Dims::filled(output.shape.size(), 0)};
  index.strides[axis] = positions.strides[0];
  const int64_t slices = std::exchange(input.shape[axis], 1);
  const int64_t stride = std::exchange(input.strides[axis], 0);
  input.shape.insert(0, slices);
  input.strides.insert(0, stride);
  gather(stream, input, 1, index, output);
}

void store_count(Stream& stream, std::byte* found, int64_t count) {
  if (is_on_gpu(found)) return stream.copy(found, &count, sizeof count);
  std::memcpy(found, &count, sizeof count);
}

}  // namespace

bool run(Stream& stream, const CompactRuns& step, const Plan& plan) {
  const Array input = Array::of(step.input, plan);
  const Marks marks = mark_run_starts(stream, input, step.axis);
  const int64_t runs = marks.count;
  store_count(stream, plan.address(step.found), runs);

  Array starts{};
  if (step.inverse) {
    produce_dense(
        stream, Array::of(*step.inverse, plan), ElementType::int64,
        [&](const Array& inverse) { starts = list_marked(stream, marks, runs, inverse.data); });
  } else {
    starts = list_marked(stream, marks, runs);
  }
  if (step.lengths) {
    produce_dense(stream, Array::of(step.lengths->result(runs), plan), ElementType::int64,
                  [&](const Array& lengths) {
                    launch_threads(
                        stream, runs,
                        MeasureRun{as_indices(starts), runs, marks.length, as_indices(lengths)});
                  });
  }
  const Array values = Array::of(step.values.result(runs), plan);
  if (step.axis) {
    gather_slices(stream, input, *step.axis, starts, values);
  } else {
    gather_elements(stream, input, starts, values);
  }
  return true;
}

bool run(Stream& stream, const Compact& step, const Plan& plan) {
  const Marks marks = mark_nonzero(stream, Array::of(step.mask, plan));
  store_count(stream, plan.address(step.found), marks.count);
  if (step.output.empty() || marks.count == 0) return true;

  const int64_t kept = std::min(marks.count, step.output.shape[0]);
  const Array positions = list_marked(stream, marks, kept);
  const Array output = Array::of(step.output.slice(0, 0, kept), plan);
  if (step.input) {
    gather_elements(stream, Array::of(*step.input, plan), positions, output);
    return true;
  }
  const Shape& shape = step.mask.shape;
  WriteCoordinate body{as_indices(positions), Divisor(shape.size()), {}, {}, nullptr};
  const Dims steps = row_major_strides(shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    body.steps[axis] = Divisor(steps[axis]);
    body.extents[axis] = Divisor(shape[axis]);
  }
  produce_dense(stream, output, ElementType::int64, [&](const Array& coordinates) {
    body.coordinates = as_indices(coordinates);
    launch_threads(stream, coordinates.count(), body);
  });
  return true;
}

}  // namespace foothill::cuda
