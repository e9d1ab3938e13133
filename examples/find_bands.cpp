// Finds the lines of text on a scanned page, with five operators.
//
//   foothill run examples/find_bands.cpp
//
// It uses only the vendor's headers and calls, and is valid C++11.

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_amin.h"
#include "aclnnop/aclnn_flatten.h"
#include "aclnnop/aclnn_im2col.h"
#include "aclnnop/aclnn_logical_not.h"
#include "aclnnop/aclnn_unique_consecutive.h"
#include "device.h"

namespace {

// clang-format off
const std::vector<std::string> page = {
    "                                 ",
    "                                 ",
    "  ####             #   #    #    ",
    "  #               ###  #         ",
    "  ###   ###  ###   #   ###  #    ",
    "  #     # #  # #   #   # #  #    ",
    "  #     ###  ###   ##  # #  #    ",
    "                                 ",
    "                                 ",
    "                                 ",
    "                                 ",
    "   #        #        #           ",
    "                                 ",
    "   #  ###   #  ###   #  # #      ",
    "   #  # #   #  # #   #   #       ",
    "   #  # #   #  # #   #  # #      ",
    "                                 ",
    "                                 ",
    "                                 ",
};
// clang-format on

}  // namespace

int main() {
  const auto height = static_cast<int64_t>(page.size());
  const auto width = static_cast<int64_t>(page[0].size());
  std::vector<float> brightness;
  for (const std::string& row : page) {
    for (const char pixel : row) brightness.push_back(pixel == '#' ? 0 : 1);
  }

  Device npu;
  const size_t bytes = brightness.size() * sizeof(float);
  void* scan = npu.upload(brightness);

  // The darkest pixel of each 2 x 2 window thickens the ink, which joins a dot to its letter.
  const int64_t rows = height - 1;
  const int64_t columns = width - 1;
  aclTensor* windows = npu.tensor({4, rows * columns}, ACL_FLOAT);
  aclIntArray* ones = npu.array({1, 1});
  npu.run(aclnnIm2colGetWorkspaceSize, aclnnIm2col, npu.tensor({1, height, width}, ACL_FLOAT, scan),
          npu.array({2, 2}), ones, npu.array({0, 0}), ones, windows);
  void* thickened = npu.allocate(bytes);
  npu.run(aclnnAminGetWorkspaceSize, aclnnAmin, windows, npu.array({0}), false,
          npu.tensor({rows * columns}, ACL_FLOAT, thickened));

  // A row has ink if its darkest pixel is 0.
  aclTensor* matrix = npu.tensor({rows, columns}, ACL_FLOAT);
  npu.run(aclnnFlattenGetWorkspaceSize, aclnnFlatten,
          npu.tensor({1, rows, columns}, ACL_FLOAT, thickened), 2, matrix);
  aclTensor* darkest = npu.tensor({rows}, ACL_FLOAT);
  npu.run(aclnnAminGetWorkspaceSize, aclnnAmin, matrix, npu.array({1}), false, darkest);
  aclTensor* has_ink = npu.tensor({rows}, ACL_BOOL);
  npu.run(aclnnLogicalNotGetWorkspaceSize, aclnnLogicalNot, darkest, has_ink);

  // Each run of equal rows is a band: a line of text, or a gap.
  void* kind_data = npu.allocate(rows);
  void* length_data = npu.allocate(rows * sizeof(int64_t));
  aclTensor* kinds = npu.tensor({rows}, ACL_BOOL, kind_data);
  aclTensor* lengths = npu.tensor({rows}, ACL_INT64, length_data);
  npu.run(aclnnUniqueConsecutiveGetWorkspaceSize, aclnnUniqueConsecutive, has_ink, false, true, 0,
          kinds, npu.tensor({rows}, ACL_INT64), lengths);

  const std::vector<uint8_t> is_text = npu.read<uint8_t>(kinds, kind_data);
  const std::vector<int64_t> band_rows = npu.read<int64_t>(lengths, length_data);
  int lines = 0;
  for (size_t band = 0, top = 0; band < is_text.size(); top += band_rows[band++]) {
    if (is_text[band] == 0) continue;
    // Thickening added a row above.
    const size_t last = top + band_rows[band] - 1;
    std::printf("Line %d: rows %zu to %zu\n", ++lines, top + 1, last);
    for (size_t row = top + 1; row <= last; ++row) std::printf("%s\n", page[row].c_str());
  }
  std::printf("Found %d lines of text on %s.\n", lines, aclrtGetSocName());
}
