#pragma once

// A convolution whose window is one pixel multiplies matrices.

#include "plan/composites.h"

namespace foothill {

/// As (group, image, position, channel), if the positions can be one axis.
std::optional<View> pixel_matrices(const View& images);

/// Whether those matrices are large enough for a product to be the best way.
bool is_product(const Convolution& step);
bool is_product(const FilterGradient& step);

}  // namespace foothill
