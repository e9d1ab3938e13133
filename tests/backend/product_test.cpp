#include <numeric>

#include "support/kernels.h"

namespace foothill::test {
namespace {

class NarrowProducts : public KernelTest {
 protected:
  /// The floats are small whole numbers, so that every order of a sum is exact.
  View operand(ElementType type, const Shape& shape) {
    const View view = tensor(Buffer::Role::input, type, shape);
    if (is_integral(type)) return view;
    for_each_index(shape, [&](const Dims& index) {
      const Scalar value = Scalar::of(pick(-9, 9)).to(type);
      std::copy_n(value.data(), size_of(type), element(view, index));
    });
    return view;
  }

  std::vector<int64_t> numbers(const View& view) const {
    std::vector<int64_t> all;
    for_each_index(view.shape, [&](const Dims& index) {
      all.push_back(Scalar(view.type, element(view, index)).as<int64_t>());
    });
    return all;
  }
};

TEST_P(NarrowProducts, AreExactAtEveryEdgeOfTheKernels) {
  using enum ElementType;
  for (int trial = 0; trial < 120; ++trial) {
    restart();
    const ElementType type = pick({int8, int8, bfloat16, bfloat16, int16, uint8});
    const ElementType sums = is_integral(type) ? int32 : float32;
    const int64_t rows = pick(1, trial % 8 == 1 ? 140 : 40);
    const int64_t columns = pick(1, trial % 8 == 2 ? 300 : trial % 4 == 3 ? 4 : 70);
    const int64_t depth = trial % 24 == 0 ? pick(1500, 1700) : trial % 3 == 0 ? 64 : pick(1, 140);
    const View left = operand(type, {rows, depth});
    const View right = operand(type, {depth, columns});
    const View bias =
        operand(is_integral(type) ? int16 : type, {1, columns}).broadcast({rows, columns});
    const View out = tensor(Buffer::Role::output, sums, {rows, columns});
    const bool has_bias = trial % 2 == 0;
    plan.add(Matmul{sums, left, right, out, Rounding::none,
                    has_bias ? std::optional(bias) : std::nullopt});

    ASSERT_TRUE(matches([&] {
      const std::vector<int64_t> a = numbers(left);
      const std::vector<int64_t> b = numbers(right.moved(0, 1));
      const std::vector<int64_t> c = numbers(bias);
      for_each_index(out.shape, [&](const Dims& index) {
        const int64_t* row = &a[index[0] * depth];
        const Scalar sum = Scalar::of(
            std::inner_product(row, row + depth, &b[index[1] * depth], has_bias ? c[index[1]] : 0));
        std::copy_n(sum.to(sums).data(), size_of(sums), element(out, index));
      });
    }));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, NarrowProducts, each_instruction_set());

}  // namespace
}  // namespace foothill::test
