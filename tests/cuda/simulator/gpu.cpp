#include "gpu.h"

#include <cuda_runtime_api.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "core/arithmetic.h"

struct CUstream_st {
  std::deque<std::function<void()>> pending;
};

struct CUevent_st {
  struct Record {
    cudaStream_t stream;
    std::optional<std::chrono::steady_clock::time_point> time;
  };

  std::shared_ptr<Record> record;
};

namespace foothill::cuda::simulator {
namespace {

constexpr int64_t gpu_bytes = 8192 * mebibyte;
constexpr int64_t promised_alignment = 256;

struct Allocation {
  std::byte* pages;
  int64_t bytes;
  cudaMemoryType type;
};

struct Gpu {
  std::recursive_mutex mutex;
  std::list<CUstream_st> streams;
  /// By their ends.
  std::map<const void*, Allocation> allocations;
  int64_t used = 0;
};

Gpu& gpu() {
  static auto* const instance = new Gpu;
  return *instance;
}

cudaMemoryType type_of(const void* address) {
  const std::scoped_lock lock(gpu().mutex);
  const auto found = gpu().allocations.upper_bound(address);
  const bool is_inside = found != gpu().allocations.end() && found->second.pages <= address;
  return is_inside ? found->second.type : cudaMemoryTypeUnregistered;
}

void protect_device_memory(int protection) {
  for (const auto& [end, allocation] : gpu().allocations) {
    if (allocation.type == cudaMemoryTypeDevice)
      mprotect(allocation.pages, allocation.bytes, protection);
  }
}

/// Work may wait for another stream, and so call this again.
void run_until(cudaStream_t stream, const std::function<bool()>& is_enough) {
  static int depth = 0;
  const std::scoped_lock lock(gpu().mutex);
  if (is_enough() || stream->pending.empty()) return;
  if (depth++ == 0) protect_device_memory(PROT_READ | PROT_WRITE);
  while (!is_enough() && !stream->pending.empty()) {
    const std::function<void()> work = std::move(stream->pending.front());
    stream->pending.pop_front();
    // The host's way of rounding does not reach a GPU.
    std::fenv_t of_host;
    std::fegetenv(&of_host);
    std::fesetenv(FE_DFL_ENV);
    work();
    std::fesetenv(&of_host);
  }
  if (--depth == 0) protect_device_memory(PROT_NONE);
}

void reach(const std::shared_ptr<CUevent_st::Record>& record) {
  run_until(record->stream, [&] { return record->time.has_value(); });
}

cudaError_t allocate(void** address, size_t size, cudaMemoryType type) {
  const std::scoped_lock lock(gpu().mutex);
  if (size > static_cast<size_t>(gpu_bytes - gpu().used)) return cudaErrorMemoryAllocation;
  const int64_t bytes = round_up(size, getpagesize());
  auto* pages = static_cast<std::byte*>(
      mmap(nullptr, bytes + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  insist(pages != MAP_FAILED, "the host has room");
  mprotect(pages, bytes, PROT_READ | PROT_WRITE);
  std::memset(pages, poison, std::min(bytes, mebibyte));
  if (type == cudaMemoryTypeDevice) mprotect(pages, bytes, PROT_NONE);
  gpu().allocations[pages + bytes] = {pages, bytes, type};
  gpu().used += bytes;
  *address = pages + bytes - round_up(size, promised_alignment);
  return cudaSuccess;
}

cudaError_t release(void* address, cudaMemoryType type) {
  const std::scoped_lock lock(gpu().mutex);
  insist(type_of(address) == type, "memory is freed once, by the call for its kind");
  const Allocation allocation =
      gpu().allocations.extract(gpu().allocations.upper_bound(address)).mapped();
  munmap(allocation.pages, allocation.bytes + getpagesize());
  gpu().used -= allocation.bytes;
  return cudaSuccess;
}

}  // namespace

void insist(bool kept, const char* rule) {
  if (kept) return;
  std::fprintf(stderr, "The simulated GPU expects that %s\n", rule);
  std::abort();
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::scoped_lock lock(gpu().mutex);
  stream->pending.push_back(std::move(work));
}

}  // namespace foothill::cuda::simulator

using namespace foothill::cuda::simulator;

const char* cudaGetErrorString(cudaError_t) { return "out of memory"; }
const char* cudaGetErrorName(cudaError_t) { return "cudaErrorMemoryAllocation"; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int /*device*/) {
  std::snprintf(prop->name, sizeof prop->name, "a simulated GPU");
  prop->major = 9;
  prop->totalGlobalMem = gpu_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return allocate(devPtr, size, cudaMemoryTypeDevice);
}
cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return allocate(ptr, size, cudaMemoryTypeHost);
}
cudaError_t cudaFree(void* devPtr) { return release(devPtr, cudaMemoryTypeDevice); }
cudaError_t cudaFreeHost(void* ptr) { return release(ptr, cudaMemoryTypeHost); }

cudaError_t cudaMemPoolCreate(cudaMemPool_t*, const cudaMemPoolProps*) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t, cudaStream_t) {
  return cudaMalloc(ptr, size);
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  enqueue(hStream, [=] { cudaFree(devPtr); });
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  attributes->type = type_of(ptr);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch,
                              size_t width, size_t height, cudaMemcpyKind, cudaStream_t stream) {
  insist(width <= dpitch && width <= spitch, "rows do not overlap");
  const auto* source = static_cast<const std::byte*>(src);
  // Pageable memory is read during the call.
  std::shared_ptr<std::vector<std::byte>> taken;
  if (type_of(src) == cudaMemoryTypeUnregistered)
    taken =
        std::make_shared<std::vector<std::byte>>(source, source + (height - 1) * spitch + width);
  enqueue(stream, [=] {
    for (size_t row = 0; row < height; ++row)
      std::memcpy(static_cast<std::byte*>(dst) + row * dpitch,
                  (taken ? taken->data() : source) + row * spitch, width);
  });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(dst, count, src, count, count, 1, kind, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned int) {
  const std::scoped_lock lock(gpu().mutex);
  *pStream = &gpu().streams.emplace_back();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  run_until(stream, [] { return false; });
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const std::scoped_lock lock(gpu().mutex);
  cudaStreamSynchronize(stream);
  gpu().streams.remove_if([&](const CUstream_st& listed) { return &listed == stream; });
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  const std::scoped_lock lock(gpu().mutex);
  // The newest first, so that one that should have waited for an older one shows it.
  std::for_each(gpu().streams.rbegin(), gpu().streams.rend(),
                [](CUstream_st& stream) { cudaStreamSynchronize(&stream); });
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::scoped_lock lock(gpu().mutex);
  event->record = std::make_shared<CUevent_st::Record>(CUevent_st::Record{stream, {}});
  const auto stamp = [record = event->record] { record->time = std::chrono::steady_clock::now(); };
  stream->pending.empty() ? stamp() : enqueue(stream, stamp);
  return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int) {
  enqueue(stream, [record = event->record] { reach(record); });
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  reach(event->record);
  return cudaSuccess;
}

/// The work is done just after the question.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  const std::scoped_lock lock(gpu().mutex);
  const bool was_reached = event->record->time.has_value();
  reach(event->record);
  return was_reached ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  insist(start->record->time && end->record->time, "only events that were reached are timed");
  *ms = std::chrono::duration<float, std::milli>(*end->record->time - *start->record->time).count();
  return cudaSuccess;
}
