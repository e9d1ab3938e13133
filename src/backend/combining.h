#pragma once

#include "plan/functions.h"

namespace foothill {

struct Replace {};

/// What a scatter leaves in a place.
template <typename Function, typename T>
FOOTHILL_PORTABLE T combined(T held, T update) {
  if constexpr (std::same_as<Function, Replace>) {
    return update;
  } else if constexpr (std::same_as<T, Bool>) {
    return cast<T>(Function::apply(cast<int32_t>(held), cast<int32_t>(update)));
  } else if constexpr (HalfNumber<T>) {
    return cast<T>(Function::apply(held.to_float(), update.to_float()));
  } else if constexpr (std::same_as<T, Complex<Float16>>) {
    return cast<T>(combined<Function>(cast<Complex<float>>(held), cast<Complex<float>>(update)));
  } else {
    return OnElements<Function>::apply(held, update);
  }
}

}  // namespace foothill
