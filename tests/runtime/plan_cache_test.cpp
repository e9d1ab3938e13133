#include <cmath>

#include "aclnnop/aclnn_rms_norm.h"
#include "support/api.h"

namespace foothill::test {
namespace {

/// The call has several steps, and is large enough for them to be fused.
class RepeatedCall : public ApiTest {
 protected:
  static constexpr int64_t rows = 80;
  static constexpr int64_t width = 512;
  static constexpr int64_t count = rows * width;

  /// The places are in elements.
  void expect_right_norm(int64_t input, int64_t output, double epsilon) {
    auto* floats = reinterpret_cast<float*>(memory_.data());
    float* weights = floats + 3 * count;
    std::fill_n(weights, width, 2.0F);
    std::vector<float> expected(count);
    for (int64_t k = 0; k < count; ++k) {
      const int64_t row = k / width;
      const auto size = static_cast<float>(row + 1);
      floats[input + k] = k % 3 == 0 ? size : -size;
      expected[k] = 2 * floats[input + k] / std::sqrt(size * size + epsilon);
    }

    const std::array tensors{create_tensor({rows, width}, ACL_FLOAT, floats + input),
                             create_tensor({width}, ACL_FLOAT, weights),
                             create_tensor({rows, width}, ACL_FLOAT, floats + output),
                             create_tensor({rows, 1}, ACL_FLOAT, weights + width)};
    uint64_t workspace = 0;
    aclOpExecutor* executor = nullptr;
    ASSERT_OK(aclnnRmsNormGetWorkspaceSize(tensors[0], tensors[1], epsilon, tensors[2], tensors[3],
                                           &workspace, &executor));
    EXPECT_OK(aclnnRmsNorm(nullptr, 0, executor, stream));
    EXPECT_OK(aclrtSynchronizeStream(stream));
    for (aclTensor* tensor : tensors) EXPECT_OK(aclDestroyTensor(tensor));
    const auto is_near = [](float a, float b) { return std::abs(a - b) < 1e-5; };
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), floats + output, is_near))
        << "from " << input << " to " << output;
  }

 private:
  const ByteTensor memory_{Bytes(4 * count * sizeof(float))};
};

TEST_F(RepeatedCall, FollowsItsAddressesHoweverTheyOverlap) {
  for (const int64_t output : {2 * count, int64_t{0}, count, count + width, count - 1, 2 * count})
    expect_right_norm(count, output, 1e-6);
}

TEST_F(RepeatedCall, FollowsItsSettings) {
  for (const double epsilon : {1e-6, 50.0, 1e-6}) expect_right_norm(0, count, epsilon);
}

}  // namespace
}  // namespace foothill::test
