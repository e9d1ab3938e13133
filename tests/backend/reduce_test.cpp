#include <algorithm>
#include <limits>

#include "support/kernels.h"

namespace foothill::test {
namespace {

class Reducing : public KernelTest {
 protected:
  template <typename T>
  void check_minimum() {
    for (int trial = 0; trial < 250; ++trial) {
      restart();
      const Shape shape = pick_shape(trial % 80 == 0 ? 400'000 : 3000);
      Shape kept = shape;
      for (int64_t& extent : kept) extent = pick(0, 1) == 0 ? 1 : extent;
      const View from = tensor(Buffer::Role::input, element_type_of<T>, shape);
      const View to = tensor(Buffer::Role::output, from.type, kept);
      plan.add(Reduce{Reduction::minimum, Formula::of(from), to});

      const auto at = [&](const View& view, const Dims& index) -> T& {
        return *reinterpret_cast<T*>(element(view, index));
      };
      View spread = to;
      for (int axis = 0; axis < kept.size(); ++axis) spread.strides[axis] *= kept[axis] > 1 ? 1 : 0;
      ASSERT_TRUE(matches([&] {
        for_each_index(kept, [&](const Dims& i) { at(to, i) = std::numeric_limits<T>::max(); });
        for_each_index(
            shape, [&](const Dims& i) { at(spread, i) = std::min(at(spread, i), at(from, i)); });
      }));
    }
  }
};

TEST_P(Reducing, FindsTheMinimumInAnyLayout) {
  check_minimum<uint8_t>();
  check_minimum<int16_t>();
  check_minimum<int32_t>();
  check_minimum<int64_t>();
}

INSTANTIATE_TEST_SUITE_P(Cpu, Reducing, each_instruction_set());

}  // namespace
}  // namespace foothill::test
