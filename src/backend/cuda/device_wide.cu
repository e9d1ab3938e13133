#include "backend/cuda/device_wide.h"

#include <bit>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "backend/cuda/status.h"

namespace foothill::cuda {
namespace {

/// CUB is first asked how much scratch memory it needs.
template <typename Call>
void with_scratch(Stream& stream, Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  check(call(stream.temporary(bytes), bytes));
}

}  // namespace

Pairs sort_stably(Stream& stream, const Pairs& pairs, uint64_t key_limit) {
  const Pairs sorted = temporary_pairs(stream, pairs.count);
  with_scratch(stream, [&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(
        scratch, bytes, pairs.keys, sorted.keys, pairs.values, sorted.values, pairs.count, 0,
        static_cast<int>(std::bit_width(key_limit)), stream.handle());
  });
  return sorted;
}

void add_up(Stream& stream, int64_t* numbers, int64_t count) {
  with_scratch(stream, [&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, numbers, numbers, count, stream.handle());
  });
}

}  // namespace foothill::cuda
