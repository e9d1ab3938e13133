#include "backend/cpu/convolve/regions.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace foothill::cpu::convolve {
namespace {

/// The length of the pieces of an axis that wastes least, if each index has `inner` cells.
int64_t thrifty_piece(int64_t extent, int64_t inner, int64_t most, int64_t multiple) {
  const auto cost = [&](int64_t piece) {
    return extent / piece * round_up(piece * inner, multiple) +
           round_up(extent % piece * inner, multiple) + ceil_divide(extent, piece) * multiple / 2;
  };
  const int64_t even = even_piece(extent, most, 1);
  int64_t best = even;
  for (int64_t piece = std::min({most, extent, even + multiple - 1});
       piece > std::max(even / 2, even - multiple); --piece) {
    if (cost(piece) < cost(best)) best = piece;
  }
  return best;
}

Triple size_for(const Triple& cells, const Regions::Wish& wish) {
  const auto [images, rows, columns] = cells;
  const int64_t most = wish.most_cells;
  if (rows * columns <= most) {
    return {thrifty_piece(images, rows * columns, most / (rows * columns), wish.multiple), rows,
            columns};
  }
  const int64_t widest = std::max<int64_t>(most / std::min(rows, wish.least_rows), 1);
  const int64_t width =
      columns <= widest ? columns : thrifty_piece(columns, 1, widest, wish.multiple);
  return {1, thrifty_piece(rows, width, most / width, wish.multiple), width};
}

}  // namespace

Regions::Regions(const Triple& cells, Wish wish, FunctionRef<bool(const Triple&)> fits)
    : cells_(cells), size_(size_for(cells, wish)) {
  while (volume(size_) > 1 && !fits(size_)) {
    wish.most_cells = volume(size_) * 3 / 4;
    size_ = size_for(cells, wish);
  }
  for (int k = 0; k < 3; ++k) counts_[k] = ceil_divide(cells[k], size_[k]);
}

Region Regions::operator[](int64_t index) const {
  Region region{};
  for (int k = 2; k >= 0; --k) {
    region.first[k] = index % counts_[k] * size_[k];
    region.size[k] = std::min(size_[k], cells_[k] - region.first[k]);
    index /= counts_[k];
  }
  return region;
}

int64_t pixel_stride(int64_t channels, int64_t lanes) {
  const int64_t bytes = round_up(channels, lanes) * float_bytes;
  return bytes % (4 * cache_line) == 0 ? bytes + cache_line : bytes;
}

Triple Canvas::Form::extents(const Triple& cells) const {
  const auto extent = [](const Slide& slide, int64_t count) {
    return slide.place(slide.taps - 1, count - 1) + slide.before + 1;
  };
  return {cells[0], extent(slides[0], cells[1]), extent(slides[1], cells[2])};
}

int64_t Canvas::Form::planes() const {
  if (order == Order::by_pixels) return 1;
  return order == Order::by_vectors ? ceil_divide(channels, lanes) : channels;
}

Pixels Canvas::Form::pixels(std::byte* data, const Triple& cells) const {
  const int64_t vector = lanes * float_bytes;
  Triple size = extents(cells);
  if (order == Order::by_pixels)
    return Pixels::dense(data, size, pixel_stride(channels, lanes), vector);
  // Rows are loaded in whole vectors.
  if (order == Order::by_channels) size[2] += lanes - 1;
  const int64_t stride = order == Order::by_vectors ? vector : float_bytes;
  // With an odd number of lines, the planes fall into different sets of the cache.
  return Pixels::dense(data, size, stride,
                       (ceil_divide(volume(size) * stride, cache_line) | 1) * cache_line);
}

int64_t Canvas::Form::bytes(const Triple& cells) const {
  const Pixels all = pixels(nullptr, cells);
  return order == Order::by_pixels ? cells[0] * all.strides[0] : planes() * all.vector_stride;
}

Canvas::Canvas(const Form& form, const Triple& most_cells)
    : form_(form),
      extents_(form.extents(most_cells)),
      memory_(form.bytes(most_cells)),
      corners_(volume(most_cells) * sizeof(int64_t)),
      pixels_(form.pixels(memory_.data(), most_cells)) {}

void Canvas::move_to(const Region& cells) {
  const Triple extents = form_.extents(cells.size);
  source_ = cells;
  inside_.size[0] = extents_[0];
  for (int k = 1; k < 3; ++k) {
    const Slide& slide = form_.slides[k - 1];
    const int64_t origin = slide.place(0, cells.first[k]);
    const int64_t first = std::clamp<int64_t>(-origin, 0, extents[k]);
    const int64_t last = std::clamp(slide.extent - origin, first, extents[k]);
    inside_.first[k] = first;
    source_.first[k] = origin + first;
    source_.size[k] = inside_.size[k] = last - first;
  }
  cells_ = cells.size;
}

const int64_t* Canvas::corners() {
  if (std::exchange(listed_, cells_) == cells_) return corners_.as<int64_t>();
  auto* corner = corners_.as<int64_t>();
  const int64_t step = offset(0, form_.slides[1].stride);
  for (int64_t image = 0; image < cells_[0]; ++image) {
    for (int64_t row = 0; row < cells_[1]; ++row) {
      const int64_t start = image * pixels_.strides[0] + offset(row * form_.slides[0].stride, 0);
      for (int64_t column = 0; column < cells_[2]; ++column) *corner++ = start + column * step;
    }
  }
  return corners_.as<int64_t>();
}

Pixels Canvas::inside() const {
  return {pixels_.data + offset(inside_.first[1], inside_.first[2]), pixels_.strides,
          pixels_.vector_stride};
}

void Canvas::clear_padding() {
  cleared_ = inside_;
  if (inside_.size == extents_) return;
  const int64_t length = offset(0, inside_.size[2]);
  for (int64_t plane = 0; plane < form_.planes(); ++plane) {
    std::byte* const start = pixels_.data + plane * pixels_.vector_stride;
    int64_t done = 0;
    for (int64_t image = 0; image < extents_[0]; ++image) {
      for (int64_t row = 0; row < inside_.size[1]; ++row) {
        const int64_t first =
            image * pixels_.strides[0] + offset(inside_.first[1] + row, inside_.first[2]);
        std::memset(start + done, 0, first - done);
        done = first + length;
      }
    }
    std::memset(start + done, 0, extents_[0] * pixels_.strides[0] - done);
  }
}

void Canvas::load(const Channels& images) {
  if (cleared_ != inside_) clear_padding();
  if (volume(source_.size) == 0) return;
  if (form_.order != Order::by_channels) return images.load(inside(), source_);
  // The columns take the place of the channels.
  Channels columns = images;
  columns.count = source_.size[2];
  columns.stride = images.strides[2];
  columns.data += source_.first[2] * columns.stride;
  columns.strides = {images.strides[0], images.stride, images.strides[1]};
  columns.load(
      {inside().data,
       {pixels_.strides[0], pixels_.vector_stride, pixels_.strides[1]},
       form_.lanes * float_bytes},
      {{source_.first[0], 0, source_.first[1]}, {source_.size[0], images.count, source_.size[1]}});
}

void Canvas::store(const Channels& images, const float* bias) const {
  images.store(inside(), source_, bias);
}

}  // namespace foothill::cpu::convolve
