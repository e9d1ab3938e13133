#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>

namespace foothill::fuzz {

/// Reads a fuzzer's bytes as decisions. Past their end each is the first, which is the plainest.
class Choices {
 public:
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  bool exhausted() const { return bytes_.empty(); }

  /// `count` is from 1 to 256.
  int64_t below(int64_t count) {
    if (exhausted()) return 0;
    const uint8_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte % count;
  }

  bool one_in(int64_t count) { return below(count) == count - 1; }

  template <typename T>
  T among(std::initializer_list<T> values) {
    return values.begin()[below(values.size())];
  }

  /// A number next to a power of two, of either sign.
  int64_t extreme() {
    const uint64_t power = uint64_t{1} << below(64);
    const uint64_t near = power + below(3) - 1;
    return static_cast<int64_t>(one_in(4) ? -near : near);
  }

  int64_t integer() {
    return one_in(16) ? extreme() : among({1, 1, 1, 0, 0, 0, 2, 2, 3, -1, -1, 4, 5, -2, 8, 16});
  }

  int64_t extent() {
    if (one_in(64)) return extreme();
    return one_in(8) ? below(140) : among({2, 2, 2, 3, 3, 1, 1, 1, 4, 4, 5, 6, 8, 16, 33, 0});
  }

  double real() {
    using Limits = std::numeric_limits<double>;
    if (!one_in(8)) return among({1.0, 0.5, 0.0, 2.0, 1e-5, -1.0, 0.9, 3.0});
    return among({Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity(), Limits::max(),
                  Limits::denorm_min(), -0.0, 1e30, 1e-30, static_cast<double>(extreme())});
  }

 private:
  std::span<const uint8_t> bytes_;
};

}  // namespace foothill::fuzz
