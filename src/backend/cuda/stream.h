#pragma once

#include <vector>

#include "backend/array.h"

struct CUstream_st;
struct CUmemPoolHandle_st;
struct cublasContext;

namespace foothill::cuda {

/// A CUDA stream, with what the work in it needs. Only `synchronise` and `read` wait.
class Stream {
 public:
  explicit Stream(CUmemPoolHandle_st* pool);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  CUstream_st* handle() const { return handle_; }
  cublasContext* blas();

  std::byte* allocate(int64_t bytes);
  void release(std::byte* memory);

  /// These last until `release_temporaries`.
  std::byte* temporary(int64_t bytes);
  Array temporary(ElementType type, const Shape& shape);
  void release_temporaries();

  /// Either side may be on the host.
  void copy(void* target, const void* source, int64_t bytes);
  void synchronise();

  template <typename T>
  T read(const void* source) {
    T value{};
    copy(&value, source, sizeof value);
    synchronise();
    return value;
  }

 private:
  CUmemPoolHandle_st* pool_;
  CUstream_st* handle_ = nullptr;
  cublasContext* blas_ = nullptr;
  std::vector<std::byte*> temporaries_;
};

/// Programs may also give operators pageable, pinned or virtual memory, which are the host's.
bool is_on_gpu(const void* address);

}  // namespace foothill::cuda
