#pragma once

// The ways in which the CPU convolves. Those that correlate store the gradient of the filters, and
// read the output as that of the result.

#include "backend/cpu/convolve/layer.h"

namespace foothill::cpu::convolve {

/// No window has more, so that the filters of a few channels fit the scratch memory.
constexpr int64_t most_window_taps = 384;

/// For any layer.
void convolve_by_products(const Layer& layer);
void correlate_by_products(const Layer& layer);

/// These take the result of `Layer::across_groups`.
void convolve_depthwise(const Layer& layer);
void correlate_depthwise(const Layer& layer);

/// The same with columns in the lanes, which spares an output that is stored by rows a transposing.
bool suits_sweeps(const Layer& layer);
void convolve_by_sweeps(const Layer& layer);

/// For fewer output channels than a vector has lanes.
void convolve_by_dots(const Layer& layer);

/// The transforms mix a window's pixels, which would turn an infinity into NaN. So these return
/// false if some result is not finite, and another method must then store them all.
bool suits_winograd(const Layer& layer);
bool convolve_by_winograd(const Layer& layer);
bool correlate_by_winograd(const Layer& layer);

}  // namespace foothill::cpu::convolve
