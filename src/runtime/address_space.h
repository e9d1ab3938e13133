#pragma once

// Where memory comes from under strict observation. Addresses are handed out in rising order from
// one vast range, so a stale or stray one names nobody else's memory. Those of device memory can be
// made to fault on the host: its contents are then a fixed distance away.

#include <cstddef>
#include <cstdint>
#include <memory>

namespace foothill::runtime {

void open_address_space(bool hides_device_memory);

/// The addresses go back with the last owner. `wanted` is 0 for any.
std::shared_ptr<void> take_addresses(int64_t bytes, bool for_device, uintptr_t wanted = 0);

/// Whether an address is in that range, handed out or not.
bool is_in_address_space(uintptr_t address);

/// How far from its address the contents of a byte are.
int64_t displacement_of(uintptr_t address);

inline std::byte* contents_at(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(address + displacement_of(address));
}

}  // namespace foothill::runtime
