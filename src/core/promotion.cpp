#include "core/promotion.h"

#include <utility>

namespace foothill {

std::optional<ElementType> promote(ElementType a, ElementType b) {
  using enum ElementType;
  if (a == b) return a;
  constexpr TypeSet solitary{uint16, uint32, uint64};
  if (solitary.contains(a) || solitary.contains(b)) return std::nullopt;

  // Within a category, the enumerators go from narrow to wide.
  if (a > b) std::swap(a, b);
  if (a == int8 && b == uint8) return int16;
  if (a == float16 && b == bfloat16) return float32;
  if (is_complex(b) && (a == float32 || a == float64)) return std::max(b, complex_of(a));
  return b;
}

ElementType promote_with_scalar(ElementType tensor, ElementType scalar) {
  if (category_of(scalar) <= category_of(tensor)) return tensor;
  if (is_complex(scalar)) return complex_of(tensor);
  return is_integral(scalar) ? scalar : ElementType::float32;
}

}  // namespace foothill
