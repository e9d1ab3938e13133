#pragma once

#include "ops/image/slide.h"

namespace foothill::ops {

/// A convolution whose arguments have been checked. None of its views is empty.
struct Convolution {
  ElementType compute_type;
  /// (image, group, channel, ...), as is the output.
  View input;
  /// (group, output channel, input channel, ...).
  View filters;
  /// (group, output channel).
  std::optional<View> bias;
  /// One for each axis of the images. If it is transposed, they slide over the output.
  std::vector<Slide> slides;
  View output;
};

/// Where the images' own axes begin, in the input, the filters and the output.
constexpr int first_image_axis = 3;

void convolve(Plan& plan, const Convolution& convolution);

/// The two methods of that. The first has positions side by side in its vectors, and the second
/// output channels.
void convolve_unfolded(Plan& plan, const Convolution& convolution);
bool suits_direct(const Convolution& convolution);
void convolve_directly(Plan& plan, const Convolution& convolution);

void convolve_transposed(Plan& plan, const Convolution& convolution);

/// The other way round: stores the gradient of the filters, and reads the output as that of the
/// result. The views may be empty.
void correlate(Plan& plan, const Convolution& convolution);

}  // namespace foothill::ops
