// Windows that lie edge to edge make a transposition, but of one short row of them at a time. So
// the rows that each vertical tap sees are first put end to end.

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/window/unfolding.h"

namespace foothill::cpu {

bool try_unfold_by_patches(const Unfolding& job) {
  const WindowAxis& horizontal = job.horizontal;
  const int width = job.images.width();
  const int64_t positions = job.output.shape[position_x];
  const bool lie_edge_to_edge = job.vertical.padding == 0 && horizontal.padding == 0 &&
                                horizontal.dilation == 1 && horizontal.size == horizontal.stride;
  // The extra copy costs more for wide elements. It always pays for runs long enough to stream.
  const int64_t longest_row = width <= 2 ? 4 * cache_line : cache_line / 2;
  const bool pays =
      job.stores == Stores::streamed || (horizontal.size > 2 && positions * width <= longest_row);
  if (!lie_edge_to_edge || !pays || horizontal.size == 1 ||
      positions * job.output.shape[position_y] < 32) {
    return false;
  }
  const int64_t row_bytes = job.vertical.size * horizontal.size * positions * width;
  if (row_bytes > Pieces::byte_limit) return false;

  const Pieces pieces(job, row_bytes, 0);
  pieces.share([&](int64_t first, int64_t last) {
    const Scratch memory(pieces.planes() * pieces.rows() * row_bytes);
    for (int64_t index = first; index < last; ++index) {
      const Piece piece = pieces[index];
      const Shape& shape = piece.output.shape;
      const Array images =
          piece.images.slice(image_y, piece.top, piece.images.shape[image_y] - piece.top);
      Array rows = Array::dense(
          memory.data(), images.type,
          {1, shape[channel], shape[tap_y], shape[position_y], shape[position_x], shape[tap_x]});
      rows.shape = shape;
      rows.strides.insert(tap_x, rows.strides.take(position_x));
      copy(rows, job.windows(images, shape));
      copy(piece.output, rows, job.stores);
    }
  });
  return true;
}

}  // namespace foothill::cpu
