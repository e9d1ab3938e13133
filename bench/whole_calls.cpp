// Repeats a whole call as a C++ program would make it. From Python, the cost of three foreign calls
// would be counted too. Each function takes the operator's arguments as 64-bit words, and returns 0
// or the first code that was not.

#include <cstdint>
#include <tuple>
#include <utility>

#include "acl/acl.h"
#include "aclnnop/aclnn_ops_math.h"

namespace {

template <typename T>
T from_word(int64_t word) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<T>(word);  // NOLINT(performance-no-int-to-ptr)
  } else {
    return static_cast<T>(word);
  }
}

template <typename... Parameters>
int repeat(int count, const int64_t* words, aclnnStatus (*phase_one)(Parameters...),
           auto phase_two) {
  uint64_t workspace_size = 0;
  aclOpExecutor* executor = nullptr;
  const auto prepare = [&]<size_t... K>(std::index_sequence<K...>) {
    return phase_one(from_word<std::tuple_element_t<K, std::tuple<Parameters...>>>(words[K])...,
                     &workspace_size, &executor);
  };
  int status = 0;
  for (int done = 0; done < count && status == 0; ++done) {
    status = prepare(std::make_index_sequence<sizeof...(Parameters) - 2>());
    if (status == 0) status = phase_two(nullptr, workspace_size, executor, nullptr);
    if (status == 0) status = aclrtSynchronizeStream(nullptr);
  }
  return status;
}

}  // namespace

#define FOOTHILL_REPEAT(Name)                                                \
  extern "C" int repeat##Name(int count, const int64_t* words) {             \
    return repeat(count, words, aclnn##Name##GetWorkspaceSize, aclnn##Name); \
  }

FOOTHILL_REPEAT(Add)
FOOTHILL_REPEAT(Amin)
FOOTHILL_REPEAT(ArgMax)
FOOTHILL_REPEAT(Cast)
FOOTHILL_REPEAT(Cat)
FOOTHILL_REPEAT(Convolution)
FOOTHILL_REPEAT(Cumsum)
FOOTHILL_REPEAT(Div)
FOOTHILL_REPEAT(Erf)
FOOTHILL_REPEAT(Exp)
FOOTHILL_REPEAT(Flatten)
FOOTHILL_REPEAT(Gather)
FOOTHILL_REPEAT(GeluV2)
FOOTHILL_REPEAT(GtTensor)
FOOTHILL_REPEAT(Im2col)
FOOTHILL_REPEAT(IndexAdd)
FOOTHILL_REPEAT(IndexSelect)
FOOTHILL_REPEAT(Log)
FOOTHILL_REPEAT(LogicalNot)
FOOTHILL_REPEAT(MaskedSelect)
FOOTHILL_REPEAT(Mean)
FOOTHILL_REPEAT(Matmul)
FOOTHILL_REPEAT(Mul)
FOOTHILL_REPEAT(Muls)
FOOTHILL_REPEAT(Nonzero)
FOOTHILL_REPEAT(Permute)
FOOTHILL_REPEAT(ReduceSum)
FOOTHILL_REPEAT(Scatter)
FOOTHILL_REPEAT(ScatterAdd)
FOOTHILL_REPEAT(Sigmoid)
FOOTHILL_REPEAT(Silu)
FOOTHILL_REPEAT(Sin)
FOOTHILL_REPEAT(Softmax)
FOOTHILL_REPEAT(Sort)
FOOTHILL_REPEAT(Stack)
FOOTHILL_REPEAT(Tanh)
FOOTHILL_REPEAT(Topk)
FOOTHILL_REPEAT(UniqueConsecutive)
FOOTHILL_REPEAT(WeightQuantBatchMatmulV2)
