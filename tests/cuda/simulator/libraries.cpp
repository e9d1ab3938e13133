// cuBLAS and CUB, as their documentation describes them.

#include <cublas_v2.h>

#include <algorithm>
#include <numeric>

#include "backend/cuda/device_wide.h"
#include "gpu.h"

struct cublasContext {
  cudaStream_t stream = nullptr;
};

namespace foothill::cuda {
namespace {

double element_of(const void* elements, cudaDataType type, int64_t index) {
  switch (type) {
    case CUDA_R_16F: return static_cast<const Float16*>(elements)[index].to_float();
    case CUDA_R_16BF: return static_cast<const BFloat16*>(elements)[index].to_float();
    case CUDA_R_32F: return static_cast<const float*>(elements)[index];
    default: return static_cast<const double*>(elements)[index];
  }
}

/// One of a batch, column by column.
std::vector<double> columns_of(const void* elements, cudaDataType type, int64_t first,
                               bool is_transposed, int64_t leading, int64_t rows, int64_t columns) {
  simulator::insist(leading >= (is_transposed ? columns : rows),
                    "a leading dimension covers a column");
  std::vector<double> values;
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row)
      values.push_back(
          element_of(elements, type,
                     first + (is_transposed ? column + row * leading : row + column * leading)));
  }
  return values;
}

}  // namespace

Pairs sort_stably(Stream& stream, const Pairs& pairs, uint64_t key_limit) {
  const Pairs sorted = temporary_pairs(stream, pairs.count);
  simulator::enqueue(stream.handle(), [=] {
    std::vector<int64_t> order(pairs.count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t k) { return pairs.keys[k]; });
    simulator::insist(pairs.keys[order.back()] < key_limit, "the keys are below their limit");
    for (int64_t k = 0; k < pairs.count; ++k) {
      sorted.keys[k] = pairs.keys[order[k]];
      sorted.values[k] = pairs.values[order[k]];
    }
  });
  return sorted;
}

void add_up(Stream& stream, int64_t* numbers, int64_t count) {
  simulator::enqueue(stream.handle(), [=] { std::partial_sum(numbers, numbers + count, numbers); });
}

}  // namespace foothill::cuda

const char* cublasGetStatusString(cublasStatus_t) { return "failed"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  handle->stream = streamId;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx_64(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int64_t m, int64_t n,
    int64_t k, const void* alpha, const void* A, cudaDataType Atype, int64_t lda, long long strideA,
    const void* B, cudaDataType Btype, int64_t ldb, long long strideB, const void* beta, void* C,
    cudaDataType Ctype, int64_t ldc, long long strideC, int64_t batchCount,
    cublasComputeType_t computeType, cublasGemmAlgo_t) {
  using namespace foothill::cuda;
  const bool is_double = computeType == CUBLAS_COMPUTE_64F;
  simulator::insist(Atype == Btype && (Atype == CUDA_R_64F) == is_double &&
                        Ctype == (is_double ? CUDA_R_64F : CUDA_R_32F),
                    "cuBLAS has this combination of types");
  simulator::insist(element_of(alpha, Ctype, 0) == 1 && element_of(beta, Ctype, 0) == 0,
                    "the product is not scaled");
  simulator::enqueue(handle->stream, [=] {
    for (int64_t batch = 0; batch < batchCount; ++batch) {
      const auto rows = columns_of(A, Atype, batch * strideA, transa == CUBLAS_OP_N, lda, k, m);
      const auto columns = columns_of(B, Btype, batch * strideB, transb == CUBLAS_OP_T, ldb, k, n);
      for (int64_t entry = 0; entry < m * n; ++entry) {
        const double* row = &rows[entry % m * k];
        const double sum = std::transform_reduce(row, row + k, &columns[entry / m * k], 0.0);
        const int64_t place = batch * strideC + entry % m + entry / m * ldc;
        if (is_double) static_cast<double*>(C)[place] = sum;
        if (!is_double) static_cast<float*>(C)[place] = static_cast<float>(sum);
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}
