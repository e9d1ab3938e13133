#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "core/element_type.h"

namespace foothill {

/// One element, held by value.
class Scalar {
 public:
  Scalar(ElementType type, const void* value) : type_(type) {
    std::memcpy(bytes_.data(), value, size_of(type));
  }

  template <typename T>
  static Scalar of(T value) {
    return {element_type_of<T>, &value};
  }

  ElementType type() const { return type_; }
  const std::byte* data() const { return bytes_.data(); }

  /// Converts as `cast` does.
  Scalar to(ElementType type) const;

  template <typename T>
  T as() const {
    T value;
    std::memcpy(&value, to(element_type_of<T>).data(), sizeof value);
    return value;
  }

  /// Whether it is this real number.
  bool equals(double number) const;

 private:
  alignas(Complex<double>) std::array<std::byte, sizeof(Complex<double>)> bytes_{};
  ElementType type_;
};

}  // namespace foothill
