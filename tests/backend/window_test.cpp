#include <algorithm>
#include <cstring>

#include "support/kernels.h"

namespace foothill::test {
namespace {

using enum ElementType;
using Unfolding = KernelTest;

TEST_P(Unfolding, TakesEveryTapFromTheImageOrThePadding) {
  for (int trial = 0; trial < 500; ++trial) {
    restart();
    Shape image{pick(1, 2), pick(1, 3)};
    // Many planes share a table.
    if (trial % 16 == 1) image[1] += 15;
    Shape columns = image;
    std::array<WindowAxis, 2> axes{};
    for (int axis = 0; axis < 2; ++axis) {
      const int64_t scale = pick(0, 15) == 0 ? 50 : 1;
      WindowAxis window{pick(1, 4), pick(1, 2) * scale, pick(0, 3) * scale,
                        pick(0, 1) == 0 ? scale : pick(1, 5) * scale};
      if (const int64_t arm = pick(0, 2); trial % 4 == 0) {
        // One that keeps the image's size.
        window = {2 * arm + 1, window.dilation, arm * window.dilation, 1};
      }
      const bool makes_patches = trial % 16 == 2;
      if (makes_patches) window = {window.size + 1, 1, 0, window.size + 1};
      const int64_t least = std::max<int64_t>(window.reach() - 2 * window.padding, 1);
      image.push_back(least + pick(0, makes_patches ? 50 : axis == 0 || pick(0, 1) == 0 ? 6 : 90));
      columns.insert(2 + axis, window.size);
      columns.push_back((image.back() + 2 * window.padding - window.reach()) / window.stride + 1);
      axes[axis] = window;
    }
    const View from = tensor(Buffer::Role::input, pick({uint8, float16, float32, int64}), image);
    const View to = pick(0, 2) == 0 ? tensor(Buffer::Role::output, from.type, columns)
                                    : tensor(Buffer::Role::output, from.type, columns,
                                             row_major_strides(columns), pick(0, 9));
    plan.add(Window{axes[0], axes[1], from, to});

    ASSERT_TRUE(matches([&] {
      for_each_index(columns, [&](const Dims& index) {
        Dims source{index[0], index[1]};
        bool inside = true;
        for (int axis = 0; axis < 2; ++axis) {
          source.push_back(index[4 + axis] * axes[axis].stride - axes[axis].padding +
                           index[2 + axis] * axes[axis].dilation);
          inside &= 0 <= source.back() && source.back() < image[2 + axis];
        }
        std::memset(element(to, index), 0, size_of(to.type));
        if (inside) std::memcpy(element(to, index), element(from, source), size_of(to.type));
      });
    }));
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Unfolding, each_instruction_set());

}  // namespace
}  // namespace foothill::test
