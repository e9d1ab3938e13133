#include <cstring>

#include "plan/functions.h"
#include "support/kernels.h"

namespace foothill::test {
namespace {

using enum ElementType;
using enum Buffer::Role;

class Elementwise : public KernelTest {
 protected:
  testing::AssertionResult copies(const View& from, const View& to) {
    plan.copy(from, to);
    return matches([&] {
      for_each_index(to.shape, [&](const Dims& index) {
        std::memcpy(element(to, index), element(from, index), size_of(to.type));
      });
    });
  }
};

TEST_P(Elementwise, CopiesBetweenAnyLayouts) {
  for (int trial = 0; trial < 1200; ++trial) {
    restart();
    const ElementType type = pick({uint8, float16, int32, float64, complex128});
    const Shape shape = pick_shape(trial % 100 == 0 ? 100'000 : 2000);
    const View from = tensor(input, type, shape);
    ASSERT_TRUE(copies(from, tensor(output, type, shape)));
  }
}

TEST_P(Elementwise, TransposesEverySizeAroundAVector) {
  for (const ElementType type : {uint8, int16, int32, int64}) {
    for (const int64_t rows : {2, 3, 4, 5, 7, 8, 15, 16, 17, 33, 64, 65}) {
      for (const int64_t columns : {2, 3, 4, 5, 7, 8, 15, 16, 17, 33, 64, 65}) {
        restart();
        const View from = tensor(input, type, {rows, columns}, {1, rows});
        ASSERT_TRUE(copies(from, tensor(output, type, {rows, columns}, {columns, 1})));
      }
    }
  }
}

TEST_P(Elementwise, FillsAnyLayout) {
  for (int trial = 0; trial < 200; ++trial) {
    restart();
    const View value = tensor(input, pick({uint8, float16, int32, float64, complex128}), {});
    const View to = tensor(output, value.type, pick_shape(2000));
    plan.fill(Scalar(value.type, element(value, {})), to);
    ASSERT_TRUE(matches([&] {
      for_each_index(to.shape, [&](const Dims& index) {
        std::memcpy(element(to, index), element(value, {}), size_of(to.type));
      });
    }));
  }
}

TEST_P(Elementwise, MapsThroughConversionsOnBothSides) {
  for (int trial = 0; trial < 400; ++trial) {
    restart();
    const Shape shape = pick_shape(trial % 100 == 0 ? 100'000 : 2000);
    const View from = tensor(input, pick({uint8, int16, int32, int64}), shape);
    const View to = tensor(output, pick({boolean, int16, int32, int64}), shape);
    const auto is_cleared = [&](const Dims& index) {
      return (std::to_integer<int>(*element(from, index)) & 1) == 0;
    };
    for_each_index(shape, [&](const Dims& index) {
      if (is_cleared(index)) std::memset(element(from, index), 0, size_of(from.type));
    });
    plan.add(Map{{function_id<function::LogicalNot>, pick({from.type, float64}), {from}}, to});
    ASSERT_TRUE(matches([&] {
      for_each_index(shape, [&](const Dims& index) {
        const int64_t result = is_cleared(index) ? 1 : 0;
        std::memcpy(element(to, index), &result, size_of(to.type));
      });
    }));
  }
}

TEST_P(Elementwise, ReadsAnInputAsItWasWhereverTheOutputLies) {
  for (int trial = 0; trial < 200; ++trial) {
    restart();
    const int64_t side = pick(1, 40);
    const View whole = tensor(output, int32, {side * side + 9}, {1});
    const auto square = [&](Buffer::Role role) {
      const BufferId buffer = plan.add_buffer({.role = role, .address = plan.address(whole)});
      return View{buffer,
                  int32,
                  pick(0, 1) * pick(0, 9),
                  {side, side},
                  pick(0, 1) == 0 ? Dims{side, 1} : Dims{1, side}};
    };
    const View from = square(input);
    const View to = square(output);
    plan.copy(from, to);
    ASSERT_TRUE(matches([&] {
      std::vector<int32_t> values;
      for_each_index(to.shape, [&](const Dims& index) {
        std::memcpy(&values.emplace_back(), element(from, index), 4);
      });
      for_each_index(to.shape, [&](const Dims& index) {
        std::memcpy(element(to, index), &values[index[0] * side + index[1]], 4);
      });
    }));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Elementwise, each_instruction_set());

}  // namespace
}  // namespace foothill::test
