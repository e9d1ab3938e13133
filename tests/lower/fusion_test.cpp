#include <map>

#include "backend/cpu/cache.h"
#include "backend/cpu/cpu_backend.h"
#include "lower/lower.h"
#include "plan/build/formulas.h"
#include "plan/build/reductions.h"
#include "plan/build/temporaries.h"
#include "support/kernels.h"

namespace foothill::test {
namespace {

constexpr ElementType single = ElementType::float32;

/// Random plans on whole numbers that stay so small that every order of a sum is exact.
class Fusion : public KernelTest {
 protected:
  void make_plan() {
    restart();
    shape_ = pick_shape(pick(0, 5) == 0 ? 60000 : 3000);
    known_.clear();
    outputs_.clear();
    lines_ = AxisSet(pick(1, 15));
    for (int k = 0; k < 3; ++k) known_.push_back({input(k == 0 ? shape_ : some_axes()), 3});
    for (int64_t steps = pick(2, 10); steps > 0; --steps) add_step();
    give(known_.back().view);
    // In place, if the elements are apart.
    const View own = known_[0].view;
    if (pick(0, 2) > 0 || own.distinct().shape != shape_) return;
    outputs_.push_back(own);
    outputs_.back().buffer =
        plan.add_buffer({.role = Buffer::Role::output, .address = plan.buffer(own.buffer).address});
    plan.copy(any().view.broadcast(shape_), outputs_.back());
  }

  /// Leaves the memory as it was.
  std::vector<double> results(Grain grain, std::string& text) const {
    Plan run = plan;
    lower::schedule(run, grain);
    text = describe(run);
    std::map<std::byte*, std::vector<std::byte>> before;
    for (const View& view : outputs_) {
      std::byte* start = plan.buffer(view.buffer).address;
      before[start] = {start, start + view.end_byte()};
    }
    execute(run, cpu::backend());
    std::vector<double> values;
    for (const View& view : outputs_) {
      for_each_index(view.shape, [&](const Dims& index) {
        values.push_back(Scalar(view.type, element(view, index)).as<double>());
      });
    }
    for (const auto& [start, bytes] : before) std::ranges::copy(bytes, start);
    return values;
  }

 private:
  struct Bounded {
    View view;
    double bound;
  };

  ElementType any_type(double bound) {
    return bound > 1000 ? single
                        : pick({single, single, ElementType::float16, ElementType::bfloat16});
  }
  Shape some_axes() { return kept_shape(shape_, AxisSet(pick(0, 1) * pick(0, 15))); }
  Bounded any() {
    return known_[pick(pick(0, 1) * (std::ssize(known_) - 1), std::ssize(known_) - 1)];
  }

  View input(const Shape& shape) {
    const View view = tensor(Buffer::Role::input, any_type(3), shape);
    for_each_index(shape, [&](const Dims& index) {
      const Scalar value = Scalar::of(pick(-3, 3)).to(view.type);
      std::copy_n(value.data(), size_of(view.type), element(view, index));
    });
    return view;
  }

  void give(const View& view) {
    outputs_.push_back(
        tensor(Buffer::Role::output, pick(0, 1) == 0 ? view.type : single, view.shape));
    plan.copy(view, outputs_.back());
  }

  template <typename Function>
  void add_map(std::initializer_list<Operand> operands, const Shape& shape, double bound) {
    if (bound >= 1 << 22) return;
    // Rounding to a half may raise it a little.
    known_.push_back({plan.temporary(any_type(bound), shape), bound * 1.01});
    map<Function>(plan, single, operands, known_.back().view);
  }

  void add_step() {
    const auto [a, a_bound] = any();
    const auto [b, b_bound] = any();
    const double sum = a_bound + b_bound;
    switch (pick(0, 9)) {
      case 0: return add_map<function::Subtract>({a, b}, shape_, sum);
      case 1: return add_map<function::Multiply>({a, b}, shape_, a_bound * b_bound);
      case 2: return add_map<function::Maximum>({a, b}, shape_, sum);
      case 3: return add_map<function::AddScaled>({a, b, Scalar::of(2)}, shape_, 2 * sum);
      case 4: return add_map<function::SquaredDistance>({a, b}, shape_, sum * sum);
      case 5: return add_map<function::Abs>({a}, a.shape, a_bound);
      case 6: return give(a);
      default: break;
    }
    const AxisSet axes = pick(0, 2) == 0 ? AxisSet(pick(1, 15)) : lines_;
    const double total = a_bound * static_cast<double>(reduced_count(shape_, axes));
    const bool adds = total < 1 << 22 && pick(0, 3) > 0;
    known_.push_back({reduced(plan, adds ? Reduction::sum : Reduction::maximum,
                              Formula::of(a.broadcast(shape_)), axes, single),
                      adds ? total : a_bound});
  }

  Shape shape_;
  AxisSet lines_;
  std::vector<Bounded> known_;
  std::vector<View> outputs_;
};

TEST_P(Fusion, ChangesNoResultOfARandomPlan) {
  constexpr int plans = 250;
  int fused = 0;
  for (int number = 0; number < plans; ++number) {
    make_plan();
    std::string text;
    const std::vector<double> expected = results({}, text);
    cpu::set_cached_traffic(number % 2 == 0 ? 0 : cpu::usual_cached_traffic);
    const Grain grain{.tile_bytes = number % 3 == 0 ? 4096 : INT64_MAX, .least_fused = 1};
    ASSERT_TRUE(results(grain, text) == expected) << "plan " << number << ":\n" << text;
    fused += text.find("Fused") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(fused, plans / 2);
}

INSTANTIATE_TEST_SUITE_P(Cpu, Fusion, each_instruction_set());

}  // namespace
}  // namespace foothill::test
