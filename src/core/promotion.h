#pragma once

// The type in which values of two types meet.

#include <optional>

#include "core/element_type.h"

namespace foothill {

/// For two tensors. UINT16, UINT32 and UINT64 meet only themselves.
std::optional<ElementType> promote(ElementType a, ElementType b);

/// A scalar changes the tensor's type only if it is of a higher category.
ElementType promote_with_scalar(ElementType tensor, ElementType scalar);

/// The type of its category in which long sums are kept.
constexpr ElementType widest_of(ElementType type) {
  if (is_integral(type)) return ElementType::int64;
  return is_complex(type) ? ElementType::complex128 : ElementType::float64;
}

}  // namespace foothill
