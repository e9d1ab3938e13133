#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "check/footprint.h"

namespace foothill::check {

/// As a float of any size it is a NaN, and as a signed integer -1.
constexpr uint8_t poison = 0xff;

void fill_with_poison(uintptr_t begin, uintptr_t end);

/// Which bytes of device memory nothing has written. Memory that is wholly written costs nothing,
/// and memory that is never touched is never poisoned, so the system need not provide it.
class Shadow {
 public:
  /// The contents become poison, by the time that they are exposed.
  void forget(uintptr_t begin, uintptr_t end);

  /// Must come before any access. Returns whether there may be unwritten bytes in the range.
  bool expose(uintptr_t begin, uintptr_t end);

  void mark_written(uintptr_t begin, uintptr_t end);

  /// Leaves the contents alone.
  void mark_unwritten(uintptr_t begin, uintptr_t end);

  /// The first byte of an exposed range that is unwritten, or else written; `end` if none is.
  uintptr_t find(uintptr_t begin, uintptr_t end, bool unwritten) const;

 private:
  static constexpr uintptr_t chunk_bytes = uintptr_t{1} << 16;

  /// One for each byte, set if that is unwritten.
  struct Bits {
    std::array<uint64_t, chunk_bytes / 64> words{};
    int64_t count = 0;

    void assign(uintptr_t first, uintptr_t last, bool value);
  };
  /// By their first addresses. A null one is wholly unwritten, and not yet poisoned.
  using Chunks = std::map<uintptr_t, std::unique_ptr<Bits>>;

  static Bits& bits_of(Chunks::value_type& chunk);

  Chunks chunks_;
};

}  // namespace foothill::check
