#include <cstring>

#include "support/kernels.h"

namespace foothill::test {
namespace {

using enum ElementType;
using enum Buffer::Role;

class Compacting : public KernelTest {
 protected:
  /// Calls `visit` with the addresses of matching elements in a slice of each view.
  void pair_slices(const View& a, int64_t in_a, const View& b, int64_t in_b, int axis,
                   const std::function<void(std::byte*, std::byte*)>& visit) {
    Shape slice = a.shape;
    slice[axis] = 1;
    for_each_index(slice, [&](Dims index) {
      index[axis] = in_a;
      std::byte* first = element(a, index);
      index[axis] = in_b;
      visit(first, element(b, index));
    });
  }

  void write_expected(const CompactRuns& step) {
    const View& x = step.input;
    const int axis = *step.axis;
    const auto index_at = [&](const View& view, const Dims& index) -> int64_t& {
      return *reinterpret_cast<int64_t*>(element(view, index));
    };
    std::vector<int64_t> starts;
    for (int64_t slice = 0; slice < x.shape[axis]; ++slice) {
      bool differs = slice == 0;
      if (!differs) {
        pair_slices(x, slice, x, slice - 1, axis, [&](std::byte* a, std::byte* b) {
          differs |= std::memcmp(a, b, size_of(x.type)) != 0;
        });
      }
      if (differs) starts.push_back(slice);
      index_at(*step.inverse, {slice}) = std::ssize(starts) - 1;
    }
    const int64_t runs = index_at(step.found, {}) = std::ssize(starts);
    starts.push_back(x.shape[axis]);
    for (int64_t run = 0; run < runs; ++run) {
      index_at(step.lengths->capacity, {run}) = starts[run + 1] - starts[run];
      pair_slices(step.values.result(runs), run, x, starts[run], axis,
                  [&](std::byte* to, std::byte* from) { std::memcpy(to, from, size_of(x.type)); });
    }
  }
};

TEST_P(Compacting, KeepsTheFirstSliceOfEachRun) {
  for (int trial = 0; trial < 400; ++trial) {
    restart();
    const int64_t most_elements = trial % 40 == 0 ? 100'000 : 2000;
    const Shape shape = trial % 3 == 0 ? Shape{pick(1, most_elements)} : pick_shape(most_elements);
    const auto axis = static_cast<int>(pick(0, shape.size() - 1));
    const View x = tensor(input, pick({uint8, int16, int32, int64}), shape);
    const int64_t mean_run = std::array{1, 2, 10, 1000}[pick(0, 3)];
    for (int64_t slice = 1; slice < shape[axis]; ++slice) {
      if (pick(1, mean_run) == 1) continue;
      pair_slices(x, slice, x, slice - 1, axis,
                  [&](std::byte* to, std::byte* from) { std::memmove(to, from, size_of(x.type)); });
    }

    const bool packed = pick(0, 2) > 0;
    const CompactRuns step{
        .input = x,
        .axis = axis,
        .values = packed
                      ? FoundView{tensor(output, x.type, shape, row_major_strides(shape)), axis, 1}
                      : FoundView{tensor(output, x.type, shape), axis},
        .inverse = tensor(output, int64, {shape[axis]}),
        .lengths = FoundView{tensor(output, int64, {shape[axis]})},
        .found = tensor(output, int64, {})};
    plan.add(step);
    ASSERT_TRUE(matches([&] { write_expected(step); })) << "along axis " << axis;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Compacting, each_instruction_set());

}  // namespace
}  // namespace foothill::test
