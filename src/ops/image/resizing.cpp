#include <algorithm>

#include "ops/image/planners.h"
#include "ops/image/slide.h"
#include "ops/lookups.h"
#include "ops/requirements.h"
#include "ops/temporaries.h"

namespace foothill::ops {
namespace {

/// The scale is a FLOAT, as in PyTorch.
std::vector<int64_t> nearest_sources(int64_t extent, int64_t count) {
  const float scale = static_cast<float>(extent) / static_cast<float>(count);
  std::vector<int64_t> sources(count);
  for (int64_t k = 0; k < count; ++k)
    sources[k] = std::min(static_cast<int64_t>(static_cast<float>(k) * scale), extent - 1);
  return sources;
}

void resize_along(Plan& plan, const View& input, int axis, const View& out) {
  const int64_t extent = input.shape[axis];
  const int64_t count = out.shape[axis];
  if (count == extent || count == 2 * extent) {
    const View copies = out.split(axis, Shape{extent, count / extent});
    return plan.copy(input.with_unit_axis(axis + 1).broadcast(copies.shape), copies);
  }
  const View index = plan.temporary(ElementType::int64, {count});
  plan.add(Literal{nearest_sources(extent, count), index});
  plan.add(Gather{slices_along(input, axis, index), out});
}

}  // namespace

void upsample_nearest2d(Plan& plan, const Tensor& self, IntArray output_size, const Tensor& out) {
  require_rank(self, 4, 4);
  const View images = channels_first(self);
  require(images.shape[2] > 0 && images.shape[3] > 0,
          "`self` is {}; expected images that are not empty", self.shape);
  const Dims size = per_axis("outputSize", output_size, 2, 1);
  const Shape shape{images.shape[0], images.shape[1], size[0], size[1]};
  const Tensor results{channels_first(out, shape), out.name};
  const View staged = staging(plan, self.type, results);
  if (out.empty()) return;

  // Whole rows move quickest, so the width is changed while there are fewest of them.
  const int first_axis = size[0] < images.shape[2] ? 2 : 3;
  Shape halfway = images.shape;
  halfway[first_axis] = shape[first_axis];
  const View between = plan.temporary(self.type, halfway);
  resize_along(plan, images, first_axis, between);
  resize_along(plan, between, 5 - first_axis, staged);
  plan.copy(staged, results);
}

}  // namespace foothill::ops
