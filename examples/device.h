#pragma once

// The chores that the examples share.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

using Shape = std::vector<int64_t>;

inline void check(int status) {
  if (status == ACL_SUCCESS) return;
  const char* reason = aclGetRecentErrMsg();
  std::fprintf(stderr, "error %d: %s\n", status, reason != nullptr ? reason : "");
  std::exit(EXIT_FAILURE);
}

/// Owns a stream, and everything that is made for the work on it.
class Device {
 public:
  Device() {
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream_));
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() {
    for (aclTensor* tensor : tensors_) aclDestroyTensor(tensor);
    for (aclIntArray* array : arrays_) aclDestroyIntArray(array);
    for (aclScalar* scalar : scalars_) aclDestroyScalar(scalar);
    for (void* block : memory_) aclrtFree(block);
    aclrtDestroyStream(stream_);
    aclrtResetDevice(0);
    aclFinalize();
  }

  void* allocate(size_t bytes) {
    memory_.push_back(nullptr);
    check(aclrtMalloc(&memory_.back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return memory_.back();
  }

  void* upload(const std::vector<float>& values) {
    const size_t bytes = values.size() * sizeof(float);
    void* data = allocate(bytes);
    check(aclrtMemcpy(data, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
    return data;
  }

  /// A contiguous tensor, in new memory unless some is given.
  aclTensor* tensor(const Shape& shape, aclDataType type, void* data = nullptr) {
    size_t bytes = aclDataTypeSize(type);
    for (const int64_t extent : shape) bytes *= extent;
    tensors_.push_back(aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0, ACL_FORMAT_ND,
                                       shape.data(), shape.size(),
                                       data != nullptr ? data : allocate(bytes)));
    return tensors_.back();
  }

  aclIntArray* array(const Shape& values) {
    arrays_.push_back(aclCreateIntArray(values.data(), values.size()));
    return arrays_.back();
  }

  aclScalar* scalar(float value) {
    scalars_.push_back(aclCreateScalar(&value, ACL_FLOAT));
    return scalars_.back();
  }

  /// Every operator has two phases: one checks and plans, and the other queues the work.
  template <typename Plan, typename Launch, typename... Arguments>
  void run(Plan plan, Launch launch, Arguments... arguments) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    check(plan(arguments..., &size, &executor));
    check(launch(size > 0 ? allocate(size) : nullptr, size, executor, stream_));
  }

  /// Waits for a vector, whose length its descriptor then holds.
  template <typename T>
  std::vector<T> read(const aclTensor* tensor, const void* data) {
    check(aclrtSynchronizeStream(stream_));
    int64_t* shape = nullptr;
    uint64_t rank = 0;
    check(aclGetViewShape(tensor, &shape, &rank));
    std::vector<T> values(shape[0]);
    delete[] shape;
    const size_t bytes = values.size() * sizeof(T);
    check(aclrtMemcpy(values.data(), bytes, data, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    return values;
  }

 private:
  aclrtStream stream_ = nullptr;
  std::vector<void*> memory_;
  std::vector<aclTensor*> tensors_;
  std::vector<aclIntArray*> arrays_;
  std::vector<aclScalar*> scalars_;
};
