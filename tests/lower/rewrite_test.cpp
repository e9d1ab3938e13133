#include <gmock/gmock.h>

#include <cmath>

#include "backend/cpu/cpu_backend.h"
#include "lower/lower.h"

namespace foothill {
namespace {

class Rewriting : public testing::Test {
 protected:
  View tensor(std::string_view name, Buffer::Role role, const Shape& shape) {
    std::vector<float>& values = memory.emplace_back(element_count(shape));
    for (size_t k = 0; k < values.size(); ++k) values[k] = std::sin(static_cast<float>(k));
    const BufferId buffer = plan.add_buffer(
        {.role = role, .address = reinterpret_cast<std::byte*>(values.data()), .name = name});
    return {buffer, ElementType::float32, 0, shape, row_major_strides(shape)};
  }
  View input(std::string_view name, const Shape& shape) {
    return tensor(name, Buffer::Role::input, shape);
  }
  View output(const Shape& shape) { return tensor("out", Buffer::Role::output, shape); }

  /// For a back end that has a kernel for every primitive, or for as few as it can.
  Plan lowered(bool has_every_kernel) const {
    Plan result = plan;
    lower::rewrite_steps(result,
                         [&](const Step& step) { return has_every_kernel && !is_composite(step); });
    return result;
  }

  /// Its output is the last tensor that was made.
  void expect_the_same_from_its_parts() {
    std::array<std::vector<float>, 2> results;
    for (const bool has_every_kernel : {false, true}) {
      Plan run = lowered(has_every_kernel);
      lower::schedule(run, cpu::backend().grain());
      execute(run, cpu::backend());
      results[has_every_kernel ? 1 : 0] = memory.back();
      std::ranges::fill(memory.back(), NAN);
    }
    EXPECT_THAT(results[0], testing::Pointwise(testing::FloatNear(1e-5), results[1]));
  }

  Plan plan{"test"};
  std::vector<std::vector<float>> memory;
};

TEST_F(Rewriting, ATinyProductIsAReduction) {
  plan.add(
      MatrixProduct{ElementType::float32, input("a", {2, 3}), input("b", {3, 1}), output({2, 1})});
  EXPECT_EQ(describe(lowered(true)),
            "Reduce(a FLOAT[2,1,3], b FLOAT[2,1,3]/[0,0,1]) -> out FLOAT[2,1,1]\n");
}

TEST_F(Rewriting, BatchesThatShareAMatrixAreOneProduct) {
  plan.add(MatrixProduct{ElementType::float32, input("a", {4, 8, 32}), input("b", {32, 16}),
                         output({4, 8, 16})});
  EXPECT_EQ(describe(lowered(true)),
            "Matmul(a FLOAT[32,32], b FLOAT[32,16]) -> out FLOAT[32,16]\n");
}

TEST_F(Rewriting, AStepThatTheBackEndRunsWholeIsLeftAlone) {
  const Slide slide{3, 1, 6, 1, 0, 8};
  plan.add(Convolution{ElementType::float32,
                       input("x", {1, 1, 2, 8}),
                       input("w", {1, 4, 2, 3}),
                       {},
                       {slide},
                       output({1, 1, 4, 6})});
  EXPECT_THAT(describe(lowered(true)), testing::HasSubstr("Convolve("));
  lower::rewrite_steps(plan, [](const Step&) { return true; });
  EXPECT_EQ(describe(plan),
            "Convolution(x FLOAT[1,1,2,8], w FLOAT[1,4,2,3]) -> out FLOAT[1,1,4,6]\n");
}

TEST_F(Rewriting, SoftmaxHasParts) {
  plan.add(Softmax{ElementType::float32, input("x", {3, 50}), output({3, 50})});
  EXPECT_THAT(describe(lowered(false)), testing::StartsWith("Reduce("));
  expect_the_same_from_its_parts();
}

TEST_F(Rewriting, ResampleHasParts) {
  const Weighting cubic{5, 9001, Interpolation{Filter::cubic, false, 0}};
  const Weighting average{40, 7, Averaging{}};
  for (const bool transposed : {false, true}) {
    const Shape sources{2, 40, 5};
    const Shape targets{2, 7, 9001};
    plan = Plan("test");
    const View from = input("x", transposed ? targets : sources);
    plan.add(Resize{{average, cubic}, transposed, from, output(transposed ? sources : targets)});
    EXPECT_THAT(describe(lowered(true)), testing::StartsWith("Resample("));
    EXPECT_THAT(describe(lowered(false)), testing::HasSubstr("Scatter("));
    expect_the_same_from_its_parts();
  }
}

}  // namespace
}  // namespace foothill
