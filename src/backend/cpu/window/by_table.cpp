// The rows of a small image are too short for vectors. But its planes are all unfolded alike, so
// one table says where each element of a plane's output comes from.

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <span>
#include <vector>

#include "backend/cpu/elementwise/sequential.h"
#include "backend/cpu/threads.h"
#include "backend/cpu/window/unfolding.h"

namespace foothill::cpu {
namespace {

constexpr int64_t most_table_entries = 32 * kibibyte;
/// Making the table takes as long as using it a few times.
constexpr int64_t least_table_uses = 16;

struct PlaneTable {
  explicit PlaneTable(const Unfolding& job, int64_t entries) : sources(entries) {
    const Array& images = job.images;
    const int64_t rows = job.output.shape[position_y];
    const int64_t columns = job.output.shape[position_x];
    uint32_t entry = 0;
    for (int64_t tap = 0; tap < job.vertical.size * job.horizontal.size; ++tap) {
      const Inside down(tap / job.horizontal.size * job.vertical.dilation - job.vertical.padding,
                        job.vertical.stride, rows, images.shape[image_y]);
      const Inside along(
          tap % job.horizontal.size * job.horizontal.dilation - job.horizontal.padding,
          job.horizontal.stride, columns, images.shape[image_x]);
      for (int64_t y = 0; y < rows; ++y) {
        for (int64_t x = 0; x < columns; ++x, ++entry) {
          if (y < down.first || y >= down.last || x < along.first || x >= along.last) {
            padding.push_back(entry);
            continue;
          }
          sources[entry] =
              (down.origin + (y - down.first) * job.vertical.stride) * images.strides[image_y] +
              (along.origin + (x - along.first) * job.horizontal.stride) * images.strides[image_x];
        }
      }
    }
  }

  /// In bytes. The entries that are padding have the plane's first element, and are cleared later.
  std::vector<uint32_t> sources;
  std::vector<uint32_t> padding;
};

template <size_t Width>
void unfold_planes(std::byte* output, const std::byte* plane, int64_t plane_stride, int64_t planes,
                   const PlaneTable& table) {
  const uint32_t* sources = table.sources.data();
  const size_t entries = table.sources.size();
  const std::span<const uint32_t> padding = table.padding;
  for (int64_t done = 0; done < planes; ++done, output += entries * Width) {
    const std::byte* from = plane + done * plane_stride;
#pragma GCC unroll 8
    for (size_t k = 0; k < entries; ++k) std::memcpy(output + k * Width, from + sources[k], Width);
    for (const uint32_t entry : padding) std::memset(output + entry * Width, 0, Width);
  }
}

}  // namespace

bool try_unfold_by_table(const Unfolding& job) {
  const Array& images = job.images;
  const int width = images.width();
  const int64_t channels = images.shape[channel];
  const int64_t entries = job.output.count() / images.shape[batch] / channels;
  const int64_t last_byte = (images.shape[image_y] - 1) * images.strides[image_y] +
                            (images.shape[image_x] - 1) * images.strides[image_x];
  const int64_t columns = job.output.shape[position_x];
  // Picking out every few elements takes rows of more than 16 bytes.
  const bool has_short_rows = columns <= 8 || (job.horizontal.stride > 1 && columns * width <= 16);
  // With one position, the taps make the rows.
  const bool slides = columns * job.output.shape[position_y] > 1 || job.horizontal.size <= 4;
  if (!has_short_rows || !slides || entries > most_table_entries ||
      images.shape[batch] * channels < least_table_uses || job.output.type != images.type ||
      last_byte > std::numeric_limits<uint32_t>::max() || images.count() == 0) {
    return false;
  }

  const PlaneTable table(job, entries);
  const auto unfold =
      std::array{unfold_planes<1>, unfold_planes<2>, unfold_planes<4>, unfold_planes<8>,
                 unfold_planes<16>}[std::countr_zero<unsigned>(width)];
  const int64_t group = std::min(ceil_divide(4 * kibibyte, entries * width), channels);
  const int64_t groups = ceil_divide(channels, group);
  parallel_for(images.shape[batch] * groups, group * entries * 8, [&](int64_t first, int64_t last) {
    SequenceWriter writer(job.output, group * entries, job.stores);
    for (int64_t index = first; index < last; ++index) {
      const int64_t image = index / groups;
      const int64_t plane = index % groups * group;
      const int64_t planes = std::min(group, channels - plane);
      const std::byte* from =
          images.data + image * images.strides[batch] + plane * images.strides[channel];
      writer.produce((image * channels + plane) * entries, planes * entries, [&](std::byte* to) {
        unfold(to, from, images.strides[channel], planes, table);
      });
    }
  });
  return true;
}

}  // namespace foothill::cpu
