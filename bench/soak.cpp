// A million launches from eight threads, with the process's memory after each tenth.

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <barrier>
#include <fstream>
#include <thread>
#include <vector>

#include "acl/acl.h"
#include "aclnnop/aclnn_amin.h"
#include "aclnnop/aclnn_flatten.h"
#include "aclnnop/aclnn_im2col.h"
#include "aclnnop/aclnn_logical_not.h"
#include "aclnnop/aclnn_unique_consecutive.h"
#include "examples/device.h"

namespace {

constexpr int threads = 8;
constexpr int stages = 10;
constexpr int launches_per_round = 5;
constexpr int rounds_per_stage = 1'000'000 / (threads * stages * launches_per_round);

/// Less than a byte for each launch.
constexpr int64_t most_growth_kib = 512;

struct Usage {
  int64_t resident_kib;
  int64_t heap_kib;
};

Usage usage() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  const auto heap = mallinfo2();
  return {pages * getpagesize() / 1024, static_cast<int64_t>(heap.uordblks + heap.hblkhd) / 1024};
}

/// Makes and destroys everything that it uses. A host function makes the stream queue the work.
void run_round(aclrtStream stream) {
  std::vector<aclTensor*> tensors;
  std::vector<void*> blocks;
  const auto tensor = [&](const Shape& shape, aclDataType type = ACL_FLOAT) {
    constexpr size_t bytes = 2048;
    check(aclrtMalloc(&blocks.emplace_back(), bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemsetAsync(blocks.back(), bytes, 0, bytes, stream));
    return tensors.emplace_back(aclCreateTensor(shape.data(), shape.size(), type, nullptr, 0,
                                                ACL_FORMAT_ND, nullptr, 0, blocks.back()));
  };
  const auto run = [&](auto plan, auto launch, auto... arguments) {
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    check(plan(arguments..., &size, &executor));
    check(launch(nullptr, size, executor, stream));
  };
  const std::array<int64_t, 2> values{1, 1};
  aclIntArray* ones = aclCreateIntArray(values.data(), 2);
  aclIntArray* axis = aclCreateIntArray(values.data(), 1);
  aclrtEvent event = nullptr;
  check(aclrtCreateEvent(&event));
  check(aclrtLaunchHostFunc(
      stream, [](void*) {}, nullptr));

  aclTensor* windows = tensor({2, 100});
  aclTensor* least = tensor({2});
  aclTensor* negated = tensor({2}, ACL_BOOL);
  aclTensor* runs = tensor({2}, ACL_BOOL);
  run(aclnnIm2colGetWorkspaceSize, aclnnIm2col, tensor({2, 8, 8}), ones, ones, ones, ones, windows);
  run(aclnnFlattenGetWorkspaceSize, aclnnFlatten, windows, 0, tensor({1, 200}));
  run(aclnnAminGetWorkspaceSize, aclnnAmin, windows, axis, false, least);
  run(aclnnLogicalNotGetWorkspaceSize, aclnnLogicalNot, least, negated);
  run(aclnnUniqueConsecutiveGetWorkspaceSize, aclnnUniqueConsecutive, negated, true, true, 0, runs,
      tensor({2}, ACL_INT64), tensor({2}, ACL_INT64));
  check(aclrtRecordEvent(event, stream));
  check(aclrtSynchronizeEvent(event));

  // A refusal leaves a message that nobody reads.
  check(aclrtFree(nullptr) != ACL_SUCCESS ? 0 : 1);
  check(aclrtDestroyEvent(event) | aclDestroyIntArray(ones) | aclDestroyIntArray(axis));
  for (aclTensor* made : tensors) check(aclDestroyTensor(made));
  for (void* block : blocks) check(aclrtFree(block));
}

}  // namespace

int main() {
  check(aclInit(nullptr));
  std::vector<Usage> seen;
  seen.reserve(stages);
  fmt::print("{:>9} {:>13} {:>9}\n", "Launches", "Resident KiB", "Heap KiB");
  std::barrier stage_end(threads, [&]() noexcept {
    const Usage now = seen.emplace_back(usage());
    const size_t launches = seen.size() * threads * rounds_per_stage * launches_per_round;
    fmt::print("{:>9} {:>13} {:>9}\n", launches, now.resident_kib, now.heap_kib);
  });

  std::vector<std::jthread> team(threads);
  for (std::jthread& member : team) {
    member = std::jthread([&] {
      check(aclrtSetDevice(0));
      for (int stage = 0; stage < stages; ++stage) {
        aclrtStream stream = nullptr;
        check(aclrtCreateStream(&stream));
        for (int round = 0; round < rounds_per_stage; ++round) run_round(stream);
        check(aclrtDestroyStream(stream));
        stage_end.arrive_and_wait();
      }
    });
  }
  team.clear();
  return seen.back().heap_kib - seen.front().heap_kib <= most_growth_kib ? 0 : 1;
}
