#include "backend/cpu/convolve/filter_sums.h"

#include "backend/cpu/simd/lanewise.h"

namespace foothill::cpu::convolve {
namespace {

constexpr int64_t wanted_filter_tasks = 32;
constexpr int64_t least_filter_tasks = 4;
constexpr int64_t most_partial_bytes = 4 * mebibyte;
/// Storing and adding a part's sums must cost little beside computing them.
constexpr int64_t least_part_positions = 768;

}  // namespace

FilterSums::FilterSums(const Layer& layer, const Regions& regions, const Limits& limits)
    : layer_(layer),
      regions_(regions.count()),
      slab_(limits.slab),
      chunk_(even_piece(layer.filters.count, limits.most_chunk, limits.panel)),
      part_floats_(layer.groups * volume(layer.filters.shape) *
                   round_up(layer.filters.count, layer.lanes)) {
  while (blocks() * parts_ < wanted_filter_tasks && 2 * parts_ <= regions_ &&
         2 * parts_ * least_part_positions <= volume(layer.output.shape) &&
         2 * parts_ * part_floats_ * float_bytes <= most_partial_bytes) {
    parts_ *= 2;
  }
  const auto are_uneven = [](int64_t tasks) {
    return tasks < least_filter_tasks || (tasks % 2 != 0 && tasks < 4 * least_filter_tasks);
  };
  while (are_uneven(blocks() * parts_) && chunk_ > 2 * limits.panel)
    chunk_ = even_piece(layer.filters.count, chunk_ - limits.panel, limits.panel);
  if (parts_ > 1) partials_ = std::make_unique_for_overwrite<float[]>(parts_ * part_floats_);
}

void FilterSums::compute(FunctionRef<void(Claims&)> work) const {
  Claims::share(blocks() * parts_,
                static_cast<double>(part_floats_) * (volume(layer_.output.shape) + 8), work);
  if (parts_ > 1) add_parts();
}

std::optional<FilterSums::Task> FilterSums::next(Claims& claims) const {
  const std::optional<int64_t> task = claims.next();
  if (!task) return std::nullopt;
  const int64_t part = *task / blocks();
  const int64_t block = *task % blocks();
  const int64_t first = regions_ * part / parts_;
  return Task{block / slabs() / chunks(),
              piece_at(block % slabs() * slab_, slab_, layer_.filters.shape[0]),
              piece_at(block / slabs() % chunks() * chunk_, chunk_, layer_.filters.count),
              {first, regions_ * (part + 1) / parts_ - first},
              part};
}

Channels FilterSums::partial(int64_t part) const {
  const Triple& shape = layer_.filters.shape;
  const int64_t stride = round_up(layer_.filters.count, layer_.lanes) * float_bytes;
  return {reinterpret_cast<std::byte*>(partials_.get() + part * part_floats_),
          ElementType::float32,
          Rounding::none,
          layer_.filters.count,
          float_bytes,
          volume(shape) * stride,
          shape,
          Pixels::dense(nullptr, shape, stride, 0).strides};
}

void FilterSums::store(const Task& task, const Pixels& sums) const {
  if (parts_ == 1)
    return layer_.filters.part(task.group, task.outputs).store(sums, layer_.window(task.inputs));
  partial(task.part)
      .part(task.group, {task.outputs.first, round_up(task.outputs.count, layer_.lanes)})
      .store(sums, layer_.window(task.inputs));
}

void FilterSums::add_parts() const {
  const Channels total = partial(0);
  const int64_t vector = layer_.lanes * float_bytes;
  const int64_t inputs = total.shape[0];
  const auto add_vectors = simd::lanewise_kernels().add_vectors;
  parallel_for(layer_.groups * inputs, parts_ * total.strides[0], [&](int64_t first, int64_t last) {
    while (first < last) {
      const Span some = piece_at(first % inputs, last - first, inputs);
      std::byte* const sums = total.data + first * total.strides[0];
      for (int64_t part = 1; part < parts_; ++part) {
        add_vectors(sums, sums + part * part_floats_ * float_bytes,
                    some.count * total.strides[0] / vector);
      }
      layer_.filters.part(first / inputs, {0, total.count})
          .store({sums, total.strides, vector}, layer_.window(some));
      first += some.count;
    }
  });
}

}  // namespace foothill::cpu::convolve
