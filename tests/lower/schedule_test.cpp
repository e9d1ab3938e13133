#include <gmock/gmock.h>

#include <random>

#include "backend/cpu/cpu_backend.h"
#include "lower/lower.h"
#include "plan/build/formulas.h"
#include "plan/build/lookups.h"
#include "plan/build/reductions.h"
#include "plan/build/temporaries.h"

namespace foothill {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr ElementType whole_number = ElementType::int64;
constexpr int64_t no_tiles = INT64_MAX;

View argument(Plan& plan, std::string_view name, Buffer::Role role, const Shape& shape,
              void* address, ElementType type = ElementType::float32) {
  const BufferId buffer =
      plan.add_buffer({.role = role, .address = static_cast<std::byte*>(address), .name = name});
  return {buffer, type, 0, shape, row_major_strides(shape)};
}

/// A plan that is only printed. Its two arguments are far apart.
class Schedule : public testing::Test {
 protected:
  std::string scheduled(int64_t tile_bytes) {
    lower::schedule(plan, {.tile_bytes = tile_bytes});
    return describe(plan);
  }

  View squares(const View& view) { return mapped<function::Square>(plan, view.type, {view}); }

  Plan plan{"test"};
  std::vector<float> memory = std::vector<float>(2 * 64 * 1024);
  const View x = argument(plan, "x", Buffer::Role::input, {64, 1024}, memory.data());
  const View y = argument(plan, "y", Buffer::Role::output, {64, 1024}, &memory[memory.size() / 2]);
};

TEST_F(Schedule, TemporariesShareTheArenaByTheirLifetimes) {
  View last = x;
  for (int k = 0; k < 10; ++k) last = squares(last);
  plan.copy(last, y);
  scheduled(no_tiles);
  EXPECT_EQ(plan.arena_bytes(), 2 * 64 * 1024 * 4);
}

TEST_F(Schedule, ANormRunsAFewRowsAtATime) {
  const View squared = squares(x);
  const View sums = reduced(plan, Reduction::sum, Formula::of(squared), AxisSet().set(1), x.type);
  map<function::Divide>(plan, x.type, {squared, sums}, y);
  EXPECT_EQ(scheduled(17 * 1024),
            "for each 4 of 64:\n"
            "  Map(x FLOAT[64,1024]) -> t2 FLOAT[4,1024]\n"
            "  Reduce(t2 FLOAT[4,1024]) -> t3 FLOAT[4,1]\n"
            "  Map(t2 FLOAT[4,1024], t3 FLOAT[4,1024]/[1,0]) -> y FLOAT[64,1024]\n");
  EXPECT_EQ(plan.arena_bytes(), 4 * 1024 * 4 + 256);
}

TEST_F(Schedule, AFusedNormNeedsNoArena) {
  const View squared = squares(x);
  const View sums = reduced(plan, Reduction::sum, Formula::of(squared), AxisSet().set(1), x.type);
  map<function::Divide>(plan, x.type, {squared, sums}, y);
  lower::schedule(plan, {.least_fused = 1});
  EXPECT_EQ(describe(plan), "Fused(x FLOAT[64,1024]) -> y FLOAT[64,1024]\n");
  EXPECT_EQ(plan.arena_bytes(), 0);
}

TEST_F(Schedule, ASumOverTheTilesIsKeptInDouble) {
  reduce(plan, Reduction::sum, Formula::of(squares(x)), y.slice(0, 0, 1).slice(1, 0, 1));
  EXPECT_EQ(scheduled(16 * 1024),
            "Fill() -> t3 DOUBLE[1,1]\n"
            "for each 4 of 64:\n"
            "  Map(x FLOAT[64,1024]) -> t2 FLOAT[4,1024]\n"
            "  Reduce(t2 FLOAT[4,1024]) -> t4 DOUBLE[1,1]\n"
            "  Map(t3 DOUBLE[1,1], t4 DOUBLE[1,1]) -> t3 DOUBLE[1,1]\n"
            "Reduce(t3 DOUBLE[1,1]) -> y FLOAT[1,1]\n");
}

TEST_F(Schedule, NothingIsWrittenAheadOfACheck) {
  const View numbers = converted(plan, x, whole_number);
  plan.add(Check{numbers, 0, 9, "x"});
  plan.copy(numbers, y);
  EXPECT_THAT(scheduled(16 * 1024), Not(HasSubstr("for each")));
}

/// Steps on whole numbers, whose results are the same in any order, with arguments that overlap.
class RandomPlan {
 public:
  explicit RandomPlan(uint64_t seed) : random_(seed) {
    for (int64_t rank = pick(1, 4); rank > 0; --rank)
      shape_.push_back(pick(0, 2) == 0 ? 6 : pick(1, 9));
    memory_.resize(8 * element_count(shape_) + 8);
    std::ranges::generate(memory_, [&] { return pick(-9, 9); });
    for (int k = 0; k < 2; ++k) known_.push_back(placed(Buffer::Role::input));
    for (int64_t steps = pick(2, 12); steps > 0; --steps) add_step();
    plan_.copy(known_.back(), placed(Buffer::Role::output));
  }

  /// Returns the memory afterwards, and leaves it as it was.
  std::vector<int64_t> results(int64_t tile_bytes, std::string& text) {
    Plan plan = plan_;
    const std::vector<int64_t> before = memory_;
    lower::schedule(plan, {.tile_bytes = tile_bytes});
    text = describe(plan);
    execute(plan, cpu::backend());
    std::vector<int64_t> after = memory_;
    std::ranges::copy(before, memory_.begin());
    return after;
  }

 private:
  int64_t pick(int64_t lowest, int64_t highest) {
    return std::uniform_int_distribution(lowest, highest)(random_);
  }
  int any_axis() { return static_cast<int>(pick(0, shape_.size() - 1)); }
  View any_known() {
    return known_[pick(pick(0, 1) * (std::ssize(known_) - 1), std::ssize(known_) - 1)];
  }

  View placed(Buffer::Role role) {
    const int64_t start =
        pick(0, 3) * 2 * element_count(shape_) + (pick(0, 5) == 0 ? pick(1, 7) : 0);
    Shape stored = shape_;
    const int axis = pick(0, 2) == 0 ? any_axis() : 0;
    stored.insert(0, stored.take(axis));
    const bool has_gaps = pick(0, 3) == 0;
    if (has_gaps) ++stored.back();
    View view = argument(plan_, "x", role, stored, &memory_[start], whole_number);
    if (has_gaps) --view.shape.back();
    return view.moved(0, axis);
  }

  View index_along(int axis) {
    const View any = mapped<function::Abs>(plan_, whole_number, {any_known()});
    return mapped<function::Remainder>(plan_, whole_number, {any, Scalar::of(shape_[axis])});
  }

  void add_step() {
    const View input = any_known();
    const int axis = any_axis();
    const int last = shape_.size() - 1;
    View result = plan_.temporary(whole_number, shape_);
    switch (pick(0, 11)) {
      case 0: plan_.add(Copy{input, result, AxisSet().set(axis)}); break;
      case 1:
        plan_.add(Scan{Reduction::sum, input.moved(axis, last), result.moved(axis, last)});
        break;
      case 2: plan_.add(Gather{elements_along(input, axis, index_along(axis)), result}); break;
      case 3:
        plan_.copy(any_known(), result);
        plan_.add(Scatter{pick(0, 1) == 0 ? Combine::add : Combine::replace, input,
                          elements_along(result, axis, index_along(axis))});
        break;
      case 4:
        result = reduced(plan_, pick(0, 3) == 0 ? Reduction::maximum : Reduction::sum,
                         Formula::of(input), AxisSet(pick(1, 15)), whole_number)
                     .broadcast(shape_);
        break;
      case 5:
        plan_.add(
            Generate{Generate::Kind::uniform, Scalar::of(0.0F), Scalar::of(999.0F), 3, 4, result});
        break;
      case 6:
        map<function::Negate>(plan_, whole_number, {flattened(plan_, input)},
                              flattened(plan_, result));
        break;
      case 7:
        result = shape_[0] == shape_[axis] && axis < 2 ? input.moved(0, axis)
                                                       : input.slice(axis, 0, 1).broadcast(shape_);
        break;
      case 8: return plan_.copy(input, placed(Buffer::Role::output));
      case 9:
        plan_.copy(input, result);
        update<function::Add>(plan_, result.slice(axis, 0, shape_[axis] / 2), Scalar::of(5));
        break;
      default:
        map<function::AddScaled>(plan_, whole_number, {input, any_known(), Scalar::of(3)}, result);
    }
    known_.push_back(result);
  }

  std::mt19937_64 random_;
  Plan plan_{"test"};
  Shape shape_;
  std::vector<int64_t> memory_;
  std::vector<View> known_;
};

TEST(Tiling, ChangesNoResultOfARandomPlan) {
  constexpr int plans = 3000;
  int tiled = 0;
  for (int seed = 0; seed < plans; ++seed) {
    RandomPlan plan(seed);
    std::string text;
    const std::vector<int64_t> expected = plan.results(no_tiles, text);
    ASSERT_EQ(plan.results(16 << seed % 7, text), expected) << "seed " << seed << ":\n" << text;
    tiled += text.find("for each") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(tiled, plans / 2);
}

}  // namespace
}  // namespace foothill
