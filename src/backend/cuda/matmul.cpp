// cuBLAS's matrices are column-major, so it is asked for the transposed product: right' x left'.

#include "backend/cuda/indexing.h"
#include "backend/cuda/primitives.h"
#include "backend/cuda/status.h"

namespace foothill::cuda {
namespace {

cudaDataType blas_type(ElementType type) {
  switch (type) {
    case ElementType::float16: return CUDA_R_16F;
    case ElementType::bfloat16: return CUDA_R_16BF;
    case ElementType::float32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

/// Distances are in elements.
struct BlasMatrices {
  const void* data;
  cublasOperation_t operation;
  int64_t leading;
  int64_t batch_stride;
};

std::optional<BlasMatrices> as_they_lie(Array matrices) {
  const int64_t width = matrices.width();
  const int64_t columns = matrices.shape.back();
  const int64_t column_stride = matrices.drop_last_axis() / width;
  const int64_t rows = matrices.shape.back();
  const int64_t row_stride = matrices.drop_last_axis() / width;
  const LoopNest batches =
      simplified_loops(Array::dense(nullptr, ElementType::uint8, matrices.shape), matrices);
  if (batches.size() > 1) return std::nullopt;

  const int64_t batch_stride = batches.empty() ? 0 : batches[0].strides[1] / width;
  if ((columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns))
    return {{matrices.data, CUBLAS_OP_N, std::max(row_stride, columns), batch_stride}};
  if ((rows == 1 || row_stride == 1) && (columns == 1 || column_stride >= rows))
    return {{matrices.data, CUBLAS_OP_T, std::max(column_stride, rows), batch_stride}};
  return std::nullopt;
}

BlasMatrices for_blas(Stream& stream, const Array& matrices, ElementType type) {
  const Array converted = in_type(stream, matrices, type);
  if (const std::optional<BlasMatrices> direct = as_they_lie(converted)) return *direct;
  return as_they_lie(made_dense(stream, converted, type)).value();
}

}  // namespace

bool run(Stream& stream, const Matmul& step, const Plan& plan) {
  const bool is_double = step.compute_type == ElementType::float64;
  const bool takes_halves =
      !is_double && is_half(step.left.type) && step.left.type == step.right.type;
  const ElementType type = takes_halves ? step.left.type : step.compute_type;
  const BlasMatrices left = for_blas(stream, Array::of(step.left, plan), type);
  const BlasMatrices right = for_blas(stream, Array::of(step.right, plan), type);
  const int64_t rows = step.output.shape[step.output.rank() - 2];
  const int64_t columns = step.output.shape.back();
  const Scalar one = Scalar::of(1.0).to(step.compute_type);
  const Scalar zero = Scalar::of(0.0).to(step.compute_type);

  // Into halves, cuBLAS might round its partial sums.
  produce_dense(stream, Array::of(step.output, plan), step.compute_type, [&](const Array& product) {
    check(cublasGemmStridedBatchedEx_64(
        stream.blas(), right.operation, left.operation, columns, rows, step.left.shape.back(),
        one.data(), right.data, blas_type(type), right.leading, right.batch_stride, left.data,
        blas_type(type), left.leading, left.batch_stride, zero.data(), product.data,
        blas_type(product.type), columns, rows * columns, product.count() / (rows * columns),
        is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
  });
  return true;
}

}  // namespace foothill::cuda
