// Finds the main colours of a picture with k-means. Every round is done on the device.
//
//   foothill run examples/k_means.cpp
//
// It uses only the vendor's headers and calls, and is valid C++11.

#include <cstdint>
#include <cstdio>
#include <vector>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_argmax.h"
#include "aclnnop/aclnn_bincount.h"
#include "aclnnop/aclnn_clamp.h"
#include "aclnnop/aclnn_div.h"
#include "aclnnop/aclnn_index_add.h"
#include "aclnnop/aclnn_index_select.h"
#include "aclnnop/aclnn_min_dim.h"
#include "aclnnop/aclnn_norm.h"
#include "aclnnop/aclnn_normal.h"
#include "aclnnop/aclnn_sub.h"
#include "aclnnop/aclnn_zero.h"
#include "device.h"

namespace {

const int64_t side = 200;
const int64_t pixels = side * side;
const int64_t colours = 3;
const int rounds = 10;

/// A sun in the sky over a field, as rows of red, green and blue.
std::vector<float> landscape() {
  const std::vector<float> sky{90, 160, 240};
  const std::vector<float> sun{250, 210, 40};
  const std::vector<float> field{60, 140, 50};
  std::vector<float> picture;
  for (int y = 0; y < side; ++y) {
    for (int x = 0; x < side; ++x) {
      const bool in_sun = (x - 140) * (x - 140) + (y - 50) * (y - 50) < 36 * 36;
      const std::vector<float>& colour = in_sun ? sun : y < 140 ? sky : field;
      picture.insert(picture.end(), colour.begin(), colour.end());
    }
  }
  return picture;
}

}  // namespace

int main() {
  Device npu;
  aclScalar* one = npu.scalar(1);

  // The picture is the landscape with a camera's noise.
  void* picture_data = npu.upload(landscape());
  aclTensor* picture = npu.tensor({pixels, 3}, ACL_FLOAT, picture_data);
  aclTensor* noise = npu.tensor({pixels, 3}, ACL_FLOAT);
  npu.run(aclnnInplaceNormalGetWorkspaceSize, aclnnInplaceNormal, noise, 0.0F, 8.0F, 1, 0);
  npu.run(aclnnInplaceAddGetWorkspaceSize, aclnnInplaceAdd, picture, noise, one);

  // For each pixel, the nearest of the first `count` centres, and how far it is.
  auto* centre_data = static_cast<float*>(npu.upload(std::vector<float>(3 * colours, 128)));
  aclTensor* nearest = npu.tensor({pixels}, ACL_INT64);
  aclTensor* distance = npu.tensor({pixels}, ACL_FLOAT);
  void* offset_data = npu.allocate(pixels * colours * 3 * sizeof(float));
  void* length_data = npu.allocate(pixels * colours * sizeof(float));
  const auto assign = [&](int64_t count) {
    aclTensor* offsets = npu.tensor({pixels, count, 3}, ACL_FLOAT, offset_data);
    aclTensor* lengths = npu.tensor({pixels, count}, ACL_FLOAT, length_data);
    npu.run(aclnnSubGetWorkspaceSize, aclnnSub, npu.tensor({pixels, 1, 3}, ACL_FLOAT, picture_data),
            npu.tensor({count, 3}, ACL_FLOAT, centre_data), one, offsets);
    npu.run(aclnnNormGetWorkspaceSize, aclnnNorm, offsets, npu.scalar(2), npu.array({2}), false,
            lengths);
    npu.run(aclnnMinDimGetWorkspaceSize, aclnnMinDim, lengths, 1, false, distance, nearest);
  };

  // Each centre starts at the pixel that is furthest from those before it, or at first from grey.
  aclTensor* furthest = npu.tensor({1}, ACL_INT64);
  for (int64_t k = 0; k < colours; ++k) {
    assign(k > 0 ? k : 1);
    npu.run(aclnnArgMaxGetWorkspaceSize, aclnnArgMax, distance, 0, true, furthest);
    npu.run(aclnnIndexSelectGetWorkspaceSize, aclnnIndexSelect, picture, 0, furthest,
            npu.tensor({1, 3}, ACL_FLOAT, centre_data + 3 * k));
  }

  // Then each moves to the mean of its pixels, again and again.
  void* size_data = npu.allocate(colours * sizeof(float));
  aclTensor* sizes = npu.tensor({colours}, ACL_FLOAT, size_data);
  aclTensor* divisors = npu.tensor({colours, 1}, ACL_FLOAT);
  aclTensor* sums = npu.tensor({colours, 3}, ACL_FLOAT);
  for (int round = 0; round < rounds; ++round) {
    assign(colours);
    npu.run(aclnnInplaceZeroGetWorkspaceSize, aclnnInplaceZero, sums);
    npu.run(aclnnIndexAddGetWorkspaceSize, aclnnIndexAdd, sums, 0, nearest, picture, one, sums);
    npu.run(aclnnBincountGetWorkspaceSize, aclnnBincount, nearest, nullptr, colours, sizes);
    npu.run(aclnnClampMinGetWorkspaceSize, aclnnClampMin,
            npu.tensor({colours, 1}, ACL_FLOAT, size_data), one, divisors);
    npu.run(aclnnDivGetWorkspaceSize, aclnnDiv, sums, divisors,
            npu.tensor({colours, 3}, ACL_FLOAT, centre_data));
  }

  const std::vector<float> centres =
      npu.read<float>(npu.tensor({3 * colours}, ACL_FLOAT, centre_data), centre_data);
  const std::vector<float> counts = npu.read<float>(sizes, size_data);
  for (int64_t k = 0; k < colours; ++k) {
    std::printf("%2.0f%% of the picture is (%.0f, %.0f, %.0f)\n", 100 * counts[k] / pixels,
                centres[3 * k], centres[3 * k + 1], centres[3 * k + 2]);
  }
}
