#include "backend/cpu/window/boxes.h"

#include <cstring>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/move.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {

void interleave(std::byte* data, const Array& planes, int lanes) {
  constexpr ElementType type = ElementType::float32;
  const Array target = interleaved(data, type, planes.shape, lanes);
  if (planes.shape[0] == lanes) return copy(target, planes);

  // Shuffles need every lane, so the planes are first laid beside some of zeros.
  Boxes runs{planes.shape};
  const auto run_length = [](const Shape& shape) { return element_count(shape) / shape[0]; };
  for (int axis = 1; axis < planes.shape.size(); ++axis)
    runs.shrink(axis, 1, [&] { return run_length(runs.piece) * lanes > 8192; });
  const int64_t pitch = 4 * run_length(runs.piece) + cache_line;
  parallel_for(runs.count(), 2 * pitch * lanes, [&](int64_t first, int64_t last) {
    const Scratch rows(pitch * lanes);
    std::memset(rows.data() + pitch * planes.shape[0], 0, pitch * (lanes - planes.shape[0]));
    for (int64_t number = first; number < last; ++number) {
      const Box box = runs.at(number);
      const Array run = cropped(planes, box);
      Array held = Array::dense(rows.data(), type, run.shape);
      if (run.shape[0] > 1) held.strides[0] = pitch;
      copy(held, run);
      simd::block_mover(4)({cropped(target, box).data, 4 * lanes, 4}, {rows.data(), 4, pitch},
                           {run_length(run.shape), lanes});
    }
  });
}

}  // namespace foothill::cpu
