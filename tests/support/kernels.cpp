#include "support/kernels.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backend/cpu/cache.h"
#include "backend/cpu/cpu_backend.h"
#include "backend/cpu/simd/targets.h"
#include "lower/lower.h"

namespace foothill::test {

void for_each_index(const Shape& shape, const std::function<void(const Dims&)>& visit) {
  Dims index = Dims::filled(shape.size(), 0);
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(index);
    for (int axis = shape.size() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

KernelTest::KernelTest() { cpu::configure(3, GetParam()); }

KernelTest::~KernelTest() { cpu::configure(1, ""); }

int64_t KernelTest::pick(int64_t lowest, int64_t highest) {
  return lowest + static_cast<int64_t>(random_() % (highest - lowest + 1));
}

ElementType KernelTest::pick(std::initializer_list<ElementType> types) {
  return types.begin()[random_() % types.size()];
}

Shape KernelTest::pick_shape(int64_t most_elements) {
  Shape shape;
  for (int64_t axes = pick(1, 4); axes > 0; --axes) {
    const int64_t extent = pick(1, std::array{4, 9, 70, 600}[pick(0, 3)]);
    shape.insert(static_cast<int>(pick(0, shape.size())),
                 std::min(extent, most_elements / element_count(shape)));
  }
  return shape;
}

void KernelTest::restart() {
  plan = Plan("test");
  buffers_.clear();
  description_.clear();
}

View KernelTest::tensor(Buffer::Role role, ElementType type, const Shape& shape) {
  std::vector<int> fastest_first(shape.size());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (pick(0, 1) == 0) std::ranges::shuffle(fastest_first, random_);

  const bool dense = pick(0, 1) == 0;
  Dims strides = shape;
  int64_t stride = dense ? 1 : pick(1, 5);
  for (const int axis : fastest_first) {
    const bool broadcast = role == Buffer::Role::input && pick(0, 11) == 0;
    strides[axis] = broadcast ? 0 : stride;
    if (!broadcast) stride = stride * shape[axis] + (dense ? 0 : pick(0, 1));
  }
  return tensor(role, type, shape, strides, pick(0, 1) * pick(0, 9));
}

View KernelTest::tensor(Buffer::Role role, ElementType type, const Shape& shape,
                        const Dims& strides, int64_t offset) {
  View view{{}, type, offset, shape, strides};
  std::vector<std::byte>& bytes = buffers_.emplace_back(view.end_byte());
  for (size_t done = 0; done < bytes.size(); done += 8) {
    const uint64_t word = random_();
    std::memcpy(&bytes[done], &word, std::min<size_t>(8, bytes.size() - done));
  }
  view.buffer = plan.add_buffer({.role = role, .address = bytes.data()});
  description_ += fmt::format("\n{} {} with strides {} at {}", type, shape, strides, offset);
  return view;
}

std::byte* KernelTest::element(const View& view, const Dims& index) const {
  const int64_t position =
      std::inner_product(index.begin(), index.end(), view.strides.begin(), int64_t{0});
  return plan.address(view) + position * size_of(view.type);
}

testing::AssertionResult KernelTest::matches(const std::function<void()>& reference) {
  const std::list<std::vector<std::byte>> before = buffers_;
  reference();
  const std::list<std::vector<std::byte>> expected = buffers_;

  for (const int64_t cached_traffic : {int64_t{0}, cpu::usual_cached_traffic}) {
    auto saved = before.begin();
    for (std::vector<std::byte>& bytes : buffers_) std::ranges::copy(*saved++, bytes.begin());
    cpu::set_cached_traffic(cached_traffic);
    Plan launched = plan;
    lower::schedule(launched, cpu::backend().grain());
    execute(launched, cpu::backend());

    auto wanted = expected.begin();
    for (const std::vector<std::byte>& bytes : buffers_) {
      if (!bytes.empty() && std::memcmp(bytes.data(), wanted->data(), bytes.size()) != 0) {
        return testing::AssertionFailure()
               << "byte " << std::ranges::mismatch(bytes, *wanted).in1 - bytes.begin()
               << " of tensor " << std::distance(expected.begin(), wanted) << " differs when "
               << (cached_traffic == 0 ? "streamed" : "cached") << description_;
      }
      ++wanted;
    }
  }
  return testing::AssertionSuccess();
}

testing::internal::ParamGenerator<std::string_view> each_instruction_set() {
  return testing::ValuesIn(cpu::simd::available_targets());
}

}  // namespace foothill::test
