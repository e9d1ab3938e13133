#include "runtime/address_space.h"

#include <sys/mman.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>

#include "core/arithmetic.h"
#include "core/error.h"

namespace foothill::runtime {
namespace {

/// Of each half. The lower faults, and the upper has the contents.
constexpr int64_t half_size = int64_t{1} << 42;
constexpr int64_t huge_page = 2 * mebibyte;
/// The largest page of any processor. As much is left free after each range.
constexpr int64_t gap = 64 * kibibyte;
constexpr int uncommitted = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

uintptr_t lower_half = 0;
bool hides = false;

/// In bytes from the start of either half.
struct Ledger {
  std::mutex mutex;
  std::map<int64_t, int64_t> ends;
  int64_t next = huge_page;

  /// The end of a range that is in the way of this one.
  std::optional<int64_t> obstacle(int64_t start, int64_t bytes) const {
    const auto after = ends.lower_bound(start + bytes);
    if (after == ends.begin() || std::prev(after)->second <= start) return std::nullopt;
    return std::prev(after)->second;
  }

  int64_t find_room(int64_t bytes) {
    for (int lap = 0; lap < 2; ++lap, next = huge_page) {
      while (next + bytes + huge_page <= half_size) {
        const int64_t start = round_up(next, bytes >= huge_page ? huge_page : gap);
        const std::optional<int64_t> blocked = obstacle(start, bytes + gap);
        next = blocked.value_or(start + bytes) + gap;
        if (!blocked) return start;
      }
    }
    fail(Status::out_of_memory, "the checker has no room for {} more bytes of addresses", bytes);
  }
};

Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

std::byte* upper(int64_t offset) {
  return reinterpret_cast<std::byte*>(lower_half + half_size + offset);  // NOLINT(*-int-to-ptr)
}

bool renew(int64_t start, int64_t bytes) {
  return mmap(upper(start), bytes, PROT_READ | PROT_WRITE, uncommitted | MAP_FIXED, -1, 0) !=
         MAP_FAILED;
}

}  // namespace

void open_address_space(bool hides_device_memory) {
  if (lower_half != 0) return;
  void* room = mmap(nullptr, 2 * half_size + huge_page, PROT_NONE, uncommitted, -1, 0);
  lower_half = room == MAP_FAILED ? 0 : round_up(reinterpret_cast<intptr_t>(room), huge_page);
  if (lower_half == 0 || !renew(0, half_size)) {
    lower_half = 0;
    fail(Status::out_of_memory, "FOOTHILL_CHECK needs 8 TiB of addresses, which are refused: {}",
         std::generic_category().message(errno));
  }
  madvise(upper(0), half_size, MADV_DONTDUMP);
  hides = hides_device_memory;
}

std::shared_ptr<void> take_addresses(int64_t bytes, bool for_device, uintptr_t wanted) {
  const int64_t size = round_up(bytes, gap);
  std::unique_lock lock(ledger().mutex);
  const int64_t start = wanted != 0 ? static_cast<int64_t>((wanted - lower_half) % half_size)
                                    : ledger().find_room(size);
  if (size > half_size - start || ledger().obstacle(start, size))
    fail(Status::out_of_memory, "some of the {} bytes of addresses at {:#x} are taken", size,
         wanted);
  ledger().ends[start] = start + size;
  lock.unlock();

  if (size >= huge_page) madvise(upper(start), size, MADV_HUGEPAGE);
  return {upper(start) - (for_device && hides ? half_size : 0), [start, size](void*) {
            renew(start, size);
            madvise(upper(start), size, MADV_DONTDUMP);
            const std::scoped_lock returning(ledger().mutex);
            ledger().ends.erase(start);
          }};
}

bool is_in_address_space(uintptr_t address) {
  return lower_half != 0 && address - lower_half < 2 * half_size;
}

int64_t displacement_of(uintptr_t address) {
  return lower_half != 0 && address - lower_half < half_size ? half_size : 0;
}

}  // namespace foothill::runtime
