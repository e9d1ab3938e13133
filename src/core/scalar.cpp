#include "core/scalar.h"

namespace foothill {

Scalar Scalar::to(ElementType type) const {
  if (type == type_) return *this;
  return with_type(type_, [&]<typename From>() {
    From value;
    std::memcpy(&value, data(), sizeof value);
    return with_type(type, [value]<typename To>() { return of(cast<To>(value)); });
  });
}

bool Scalar::equals(double number) const {
  const auto value = as<Complex<double>>();
  return value.real == number && value.imaginary == 0;
}

}  // namespace foothill
