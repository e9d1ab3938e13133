#include <gtest/gtest.h>

#include <random>

#include "backend/cuda/geometry.h"
#include "backend/cuda/indexing.h"

namespace foothill::cuda {
namespace {

constexpr int64_t most = std::numeric_limits<int64_t>::max();

TEST(GpuIndexing, ADivisorIsExactForAnyNumber) {
  std::mt19937_64 random(1);
  const auto any = [&] { return static_cast<int64_t>(random() >> (1 + random() % 63)); };
  std::vector<int64_t> values{1, 3, most};
  for (int bit = 1; bit < 63; ++bit) {
    for (const int64_t step : {-1, 0, 1}) values.push_back((int64_t{1} << bit) + step);
    values.push_back(any() | 1);
  }
  for (const int64_t value : values) {
    const int64_t multiple = most / value * value;
    for (const int64_t number :
         {int64_t{0}, value - 1, value, multiple - 1, multiple, most, any(), any()}) {
      const auto [quotient, remainder] = Divisor(value).divide(number);
      ASSERT_EQ(quotient, number / value) << number << " / " << value;
      ASSERT_EQ(remainder, number % value);
    }
  }
}

TEST(GpuIndexing, PacksCoverWhatTheCpuStepsThrough) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 300; ++trial) {
    LoopNest nest;
    for (auto depth = random() % 5; depth > 0; --depth) {
      Loop loop{1 + static_cast<int64_t>(random() % (depth == 1 ? 40 : 5)), {}};
      for (int64_t& stride : loop.strides) stride = static_cast<int64_t>(random() % 200) - 50;
      nest.push_back(loop);
    }
    const PackWalk walk(nest, 1 << (trial % 5));
    Odometer odometer(nest, 0);
    int64_t seen = 0;
    for (int64_t pack = 0; pack < walk.count(); ++pack) {
      const PackWalk::Place place = walk.at(pack);
      ASSERT_EQ(place.first, seen);
      for (int lane = 0; lane < place.count; ++lane, ++seen, odometer.advance()) {
        for (int k = 0; k < max_operands; ++k)
          ASSERT_EQ(place.offsets[k] + lane * walk.stride(k), odometer.offsets()[k]);
      }
    }
    ASSERT_EQ(seen, iteration_count(nest));
  }
}

TEST(GpuIndexing, PlacesPast32BitsAreRight) {
  const LoopNest nest{{70'001, {int64_t{1} << 40, 3}}, {5'000'000'011, {4, 70'001}}};
  const PackWalk walk(nest, 4);
  for (const int64_t pack : {int64_t{1} << 31, (int64_t{1} << 45) + 1, walk.count() - 1}) {
    const PackWalk::Place place = walk.at(pack);
    EXPECT_EQ(place.offsets, Odometer(nest, place.first).offsets());
  }
  const PackWalk::Place last = walk.at(walk.count() - 1);
  EXPECT_EQ(last.first + last.count, iteration_count(nest));
}

TEST(GpuGeometry, TheLastBlockOfAVastGridStopsAtTheCount) {
  constexpr int64_t count = (int64_t{1} << 42) + 3;
  constexpr int64_t blocks = ceil_divide(count, block_threads);
  EXPECT_EQ(grid_for(blocks), (1U << 31) - 1);
  EXPECT_EQ(grid_for(7), 7U);

  std::vector<int64_t> threads;
  const auto note = [&](int64_t thread) { threads.push_back(thread); };
  char shared = 0;
  for (int member = 0; member < block_threads; ++member)
    EachThread<decltype(note)>{count, note}(0, blocks - 1, member, shared);
  EXPECT_EQ(threads, (std::vector{count - 3, count - 2, count - 1}));
}

}  // namespace
}  // namespace foothill::cuda
