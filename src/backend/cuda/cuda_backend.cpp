// Foothill's memory, streams and events as CUDA's.

#include <mutex>
#include <unordered_map>

#include "backend/cuda/dispatch.h"
#include "backend/cuda/status.h"
#include "backend/plug_in.h"
#include "core/arithmetic.h"

namespace foothill::cuda {
namespace {

/// The kernels are compiled for this and later.
constexpr int least_compute_capability = 8;

/// Memory for temporaries is kept between operators up to this much.
constexpr uint64_t pool_reserve = 1024 * mebibyte;

class EventFence final : public Fence {
 public:
  EventFence() { check(cudaEventCreate(&event_)); }
  EventFence(const EventFence&) = delete;
  EventFence& operator=(const EventFence&) = delete;
  ~EventFence() override { check_release(cudaEventDestroy(event_)); }

  static cudaEvent_t event_of(const Fence& fence) {
    return static_cast<const EventFence&>(fence).event_;
  }

  bool reached() const override {
    const cudaError_t status = cudaEventQuery(event_);
    if (status == cudaErrorNotReady) {
      forget_last_error();
      return false;
    }
    check(status);
    return true;
  }

  void wait() const override { check(cudaEventSynchronize(event_)); }

  float milliseconds_since(const Fence& earlier) const override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, event_of(earlier), event_));
    return milliseconds;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

class StreamQueue final : public Queue {
 public:
  explicit StreamQueue(cudaMemPool_t pool) : stream_(pool) {}

  std::byte* allocate(int64_t bytes) override { return stream_.allocate(bytes); }
  void release(std::byte* memory) override { stream_.release(memory); }
  Route run(const Step& step, const Plan& plan) override { return dispatch(stream_, step, plan); }

  std::shared_ptr<const Fence> fence() override {
    auto made = std::make_shared<const EventFence>();
    check(cudaEventRecord(EventFence::event_of(*made), stream_.handle()));
    return made;
  }

  void follow(const Fence& fence) override {
    check(cudaStreamWaitEvent(stream_.handle(), EventFence::event_of(fence), 0));
  }

 private:
  Stream stream_;
};

cudaDeviceProp usable_gpu() {
  cudaDeviceProp gpu{};
  int count = 0;
  try {
    check(cudaGetDeviceCount(&count));
    check(cudaGetDeviceProperties(&gpu, 0));
  } catch (const Error& error) {
    fail(error.status(), "there is no usable GPU: {}", error.what());
  }
  require(gpu.major >= least_compute_capability,
          "the GPU, {}, has compute capability {}.{}; expected {}.0 or later",
          std::string_view(gpu.name), gpu.major, gpu.minor, least_compute_capability);
  return gpu;
}

cudaMemPool_t make_pool() {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties));
  uint64_t reserve = pool_reserve;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &reserve));
  return pool;
}

class CudaBackend final : public Backend {
 public:
  std::byte* allocate(int64_t bytes) override { return obtain(cudaMalloc, bytes); }
  std::byte* allocate_pinned(int64_t bytes) override { return obtain(cudaMallocHost, bytes); }
  void release(std::byte* memory) override { give_back(cudaFree, memory); }
  void release_pinned(std::byte* memory) override { give_back(cudaFreeHost, memory); }

  Route run(const Step& step, const Plan& plan) override {
    check(cudaDeviceSynchronize());
    const std::scoped_lock lock(running_);
    const Route route = dispatch(blocking_, step, plan);
    blocking_.synchronise();
    return route;
  }

  /// The parts of a Resample list every term, so a wide one is better staged.
  bool runs_whole(const Step& step) const override {
    if (const auto* product = step_as<Matmul>(step))
      return product->rounding == Rounding::none && !product->bias &&
             !is_integral(product->compute_type);
    const auto* resample = step_as<Resample>(step);
    return resample != nullptr ? resample->weighting.pairs() > (1 << 18) : has_kernel(step);
  }

  /// A smaller tile would end before the next has been launched.
  Grain grain() const override { return {.tile_bytes = int64_t{256} << 20}; }

  std::optional<int64_t> own_memory() const override { return gpu_.totalGlobalMem; }
  std::unique_ptr<Queue> make_queue() override { return std::make_unique<StreamQueue>(pool_); }
  std::string description() const override {
    return fmt::format("CUDA, {}", std::string_view(gpu_.name));
  }

 private:
  /// CUDA promises only half of our alignment.
  std::byte* obtain(cudaError_t (*allocator)(void**, size_t), int64_t bytes) {
    void* start = nullptr;
    size_t room = bytes + alignment / 2;
    check(allocator(&start, room));
    void* aligned = start;
    std::align(alignment, bytes, aligned, room);
    const std::scoped_lock lock(listing_);
    starts_[aligned] = start;
    return static_cast<std::byte*>(aligned);
  }

  void give_back(cudaError_t (*deallocator)(void*), std::byte* memory) {
    check_release(cudaDeviceSynchronize());
    const std::scoped_lock lock(listing_);
    check_release(deallocator(starts_.extract(memory).mapped()));
  }

  const cudaDeviceProp gpu_ = usable_gpu();
  cudaMemPool_t pool_ = make_pool();
  std::mutex running_;
  Stream blocking_{pool_};
  std::mutex listing_;
  std::unordered_map<void*, void*> starts_;
};

}  // namespace
}  // namespace foothill::cuda

foothill::Backend* foothill_open_cuda() { return new foothill::cuda::CudaBackend; }
