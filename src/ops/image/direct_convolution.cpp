// The windows are a view of the padded images, which a Contract step reads as it lies.

#include <algorithm>

#include "core/arithmetic.h"
#include "ops/image/convolution.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// With fewer, the kernel has too few sums to keep the processor busy.
constexpr int64_t least_channels = 32;

/// Each step pads this much, or one image.
constexpr int64_t padded_bytes = 4 * mebibyte;

int64_t padded_extent(const Slide& slide) {
  return slide.before +
         std::max(slide.extent, slide.place(slide.taps - 1, slide.positions - 1) + 1);
}

/// From (image, group, channel, ...) to (group, image, positions..., channel, taps...).
View windows_of(const View& padded, const std::vector<Slide>& slides) {
  View windows = padded.moved(0, 1);
  for (int k = 0; Slide slide : slides) {
    slide.before = 0;
    const int axis = first_image_axis + 2 * k;
    windows =
        under(windows, axis, slide, {{0, slide.taps}, {0, slide.positions}}).moved(axis + 1, 2 + k);
    ++k;
  }
  return windows;
}

}  // namespace

bool suits_direct(const Convolution& convolution) {
  const std::vector<Slide>& slides = convolution.slides;
  const auto is_modestly_padded = [](const Slide& slide) {
    return padded_extent(slide) <= 3 * slide.extent;
  };
  return convolution.filters.shape[1] >= least_channels &&
         std::ranges::all_of(slides, is_modestly_padded) &&
         !std::ranges::all_of(slides, &Slide::is_identity);
}

void convolve_directly(Plan& plan, const Convolution& convolution) {
  const auto& [type, input, filters, bias, slides, out] = convolution;
  // The depth is one run, so that the filters are packed in large pieces.
  const View flat = merged(plan, filters, 2, filters.rank());
  const View right = flat.split(2, IntArray(filters.shape).subspan(2)).moved(1, filters.rank() - 1);
  const View results = out.moved(0, 1).moved(2, out.rank() - 1);
  if (input.type == type && std::ranges::all_of(slides, &Slide::stays_inside))
    return plan.add(Contract{windows_of(input, slides), right, bias, results});

  Shape shape{1, input.shape[1], input.shape[2]};
  for (const Slide& slide : slides) shape.push_back(padded_extent(slide));
  shape[0] = even_piece(
      input.shape[0], std::max<int64_t>(padded_bytes / size_of(type) / element_count(shape), 1), 1);
  const View padded = filled(plan, Scalar::of(0), type, shape);
  View inside = padded;
  for (int axis = first_image_axis; const Slide& slide : slides)
    inside = inside.slice(axis++, slide.before, slide.extent);
  for (int64_t first = 0; first < input.shape[0]; first += shape[0]) {
    const int64_t count = std::min(shape[0], input.shape[0] - first);
    plan.copy(input.slice(0, first, count), inside.slice(0, 0, count));
    plan.add(Contract{windows_of(padded.slice(0, 0, count), slides), right, bias,
                      results.slice(1, first, count)});
  }
}

}  // namespace foothill::ops
