#include "backend/cuda/stream.h"

#include <algorithm>

#include "backend/cuda/status.h"
#include "core/arithmetic.h"

namespace foothill::cuda {

Stream::Stream(cudaMemPool_t pool) : pool_(pool) {
  check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking));
}

Stream::~Stream() {
  if (blas_ != nullptr) check_release(cublasDestroy(blas_));
  check_release(cudaStreamDestroy(handle_));
}

cublasHandle_t Stream::blas() {
  if (blas_ == nullptr) {
    check(cublasCreate(&blas_));
    check(cublasSetStream(blas_, handle_));
  }
  return blas_;
}

std::byte* Stream::allocate(int64_t bytes) {
  void* memory = nullptr;
  check(cudaMallocFromPoolAsync(&memory, std::max<int64_t>(bytes, 1), pool_, handle_));
  return static_cast<std::byte*>(memory);
}

void Stream::release(std::byte* memory) { check_release(cudaFreeAsync(memory, handle_)); }

std::byte* Stream::temporary(int64_t bytes) {
  temporaries_.reserve(temporaries_.size() + 1);
  return temporaries_.emplace_back(allocate(bytes));
}

Array Stream::temporary(ElementType type, const Shape& shape) {
  return Array::dense(temporary(checked_multiply(element_count(shape), size_of(type))), type,
                      shape);
}

void Stream::release_temporaries() {
  for (std::byte* memory : temporaries_) release(memory);
  temporaries_.clear();
}

void Stream::copy(void* target, const void* source, int64_t bytes) {
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, handle_));
}

void Stream::synchronise() { check(cudaStreamSynchronize(handle_)); }

bool is_on_gpu(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address));
  return attributes.type == cudaMemoryTypeDevice;
}

}  // namespace foothill::cuda
