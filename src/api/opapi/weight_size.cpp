#include <vector>

#include "aclnnop/aclnn_trans_matmul_weight.h"
#include "api/boundary.h"
#include "api/data_types.h"
#include "core/arithmetic.h"
#include "runtime/descriptors.h"

using namespace foothill;
using namespace foothill::api;

namespace {

/// Foothill needs no padding. Programs are told what a card would need, so that they run on both.
void count_padded_elements(const aclIntArray* shape, aclDataType data_type, uint64_t* count) {
  const std::vector<int64_t> extents = runtime::descriptors().int_arrays.get("tensorShape", shape);
  require_pointer("weightTensorSize", count);
  require(data_type == ACL_FLOAT16 || data_type == ACL_BF16 || data_type == ACL_FLOAT ||
              data_type == ACL_INT8,
          "`dataType` is {}; expected one of INT8, FLOAT16, BF16, FLOAT",
          describe_data_type(data_type));
  require(extents.size() >= 2 && extents.size() <= max_rank &&
              std::ranges::all_of(extents, [](int64_t extent) { return extent > 0; }),
          "`tensorShape` is {}; expected 2 to {} positive extents", describe(extents), max_rank);

  Shape blocks(extents.begin(), extents.end());
  const int64_t block_rows = 16;
  const int64_t block_columns = data_type == ACL_INT8 ? 32 : 16;
  blocks[blocks.size() - 2] = ceil_divide(blocks[blocks.size() - 2], block_rows);
  blocks.back() = ceil_divide(blocks.back(), block_columns);
  *count = checked_multiply(element_count(blocks), block_rows * block_columns);
}

}  // namespace

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray* tensorShape,
                                           uint64_t* weightTensorSize) {
  return aclnn_call([&] { count_padded_elements(tensorShape, ACL_FLOAT16, weightTensorSize); });
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray* tensorShape, aclDataType dataType,
                                             uint64_t* weightTensorSize) {
  return aclnn_call([&] { count_padded_elements(tensorShape, dataType, weightTensorSize); });
}
