// A sliding window is a strided view of the padded image, so the iterator can copy it out. That
// writes the output once and in order, which is what a cache likes best.

#include <algorithm>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/window/unfolding.h"

namespace foothill::cpu {

bool try_unfold_by_padding(const Unfolding& job) {
  const int width = job.images.width();
  const int64_t positions = job.output.shape[position_x];
  // Short rows are better streamed as long runs, unless few taps could share the work of making
  // those.
  const bool shares_little =
      ceil_divide(job.vertical.size, 2) <= job.vertical.stride && job.horizontal.stride <= 2;
  const int64_t least_streamed_row = shares_little ? 2 * cache_line : long_run_bytes;
  if (job.stores == Stores::streamed && positions * width < least_streamed_row) return false;
  if (job.vertical.padding == 0 && job.horizontal.padding == 0) {
    copy(job.output, job.windows(job.images, job.output.shape), job.stores);
    return true;
  }

  // With long steps, padding the image would be more work than writing the output.
  const WindowAxis& vertical = job.vertical;
  const int64_t columns = (positions - 1) * job.horizontal.stride + job.horizontal.reach();
  const int64_t rows_per_position =
      vertical.stride + vertical.reach() / job.output.shape[position_y];
  if (columns / job.horizontal.size > positions || rows_per_position > 2 * vertical.size ||
      vertical.reach() + 2 * vertical.stride > Pieces::byte_limit / 2 / width / columns) {
    return false;
  }

  const Pieces pieces(job, vertical.stride * columns * width,
                      (vertical.reach() - 1) / vertical.stride);
  pieces.share([&](int64_t first, int64_t last) {
    const Shape shape{1, pieces.planes(), pieces.rows() * vertical.stride, columns};
    const Scratch memory(element_count(shape) * width);
    const Array padded = Array::dense(memory.data(), job.images.type, shape);
    // No piece writes on the left and right margins, so they stay zero.
    std::fill_n(padded.data, padded.bytes(), std::byte{0});
    const Inside inside(-job.horizontal.padding, 1, columns, job.images.shape[image_x]);
    for (int64_t index = first; index < last; ++index) {
      const Piece piece = pieces[index];
      job.pad(inside.of(padded, image_x), piece);
      copy(piece.output, job.windows(padded, piece.output.shape), job.stores);
    }
  });
  return true;
}

}  // namespace foothill::cpu
