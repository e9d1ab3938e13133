// A group of an image's channels is copied so that they lie side by side, and each tap is one
// vector. One or two channels, and an image of which little is sampled, are read where they lie.

#include <hwy/aligned_allocator.h>

#include <cstring>
#include <limits>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/sampling.h"
#include "backend/cpu/threads.h"
#include "backend/cpu/window/boxes.h"

namespace foothill::cpu {
namespace {

constexpr int64_t most_strip_floats = 16384;

using FloatBuffer = hwy::AlignedFreeUniquePtr<float[]>;

FloatBuffer allocate_floats(int64_t count) {
  FloatBuffer floats = hwy::AllocateAligned<float>(count);
  if (!floats) throw std::bad_alloc();
  return floats;
}

/// Some channels of one image, as (channel, ...).
Array channels_of(const Array& images, int64_t image, Span channels) {
  Array part = cropped(images, {{image, 1}, channels});
  part.shape.take(0);
  part.strides.take(0);
  return part;
}

/// A grid as (image, coordinate, ...).
Array coordinates_of(const View& grid, const Plan& plan) {
  return Array::of(grid.moved(grid.rank() - 1, 1), plan);
}

int64_t pixels_in(const View& images) { return element_count(IntArray(images.shape).subspan(2)); }

/// What sampling and both its gradients have in common. An image's points are taken in strips.
class Sampling {
 public:
  /// `tapped` is what the taps fall on, and `can_stay` whether that could be used as it lies.
  Sampling(const GridSample& step, const Plan& plan, const View& tapped, bool can_stay,
           int64_t widest_group = most_lanes)
      : images(Array::of(tapped, plan)),
        samples(Array::of(step.output, plan)),
        grid_(coordinates_of(step.grid, plan)),
        axes_(step.grid.shape.back()),
        pixels_(pixels_in(tapped)),
        group_(std::min(images.shape[1], widest_group)),
        strips_{channels_of(grid_, 0, {0, axes_}).shape} {
    const int64_t points = pixels_in(step.output);
    const int64_t taps = step.mode == GridSample::Mode::nearest ? 1
                         : step.mode == GridSample::Mode::cubic ? 16
                                                                : 1 << axes_;
    const bool is_sparse = 2 * taps * points < pixels_;
    const bool is_thin = images.shape[1] <= 2;
    interleaves_ = !can_stay || !(is_sparse || is_thin);
    point_cost_ = 4 * (taps + 4) * (lanes_for(group_) + 4) / 4;
    group_cost = points * point_cost_ + (interleaves_ ? 8 * pixels_ * lanes_for(group_) : 0);

    const auto strip_points = [&] { return element_count(strips_.piece) / axes_; };
    const int64_t most = most_strip_floats / std::max(lanes_for(images.shape[1]), 8);
    for (int axis = 1; axis <= axes_; ++axis)
      strips_.shrink(axis, 1, [&] { return strip_points() > most; });
    // The spare line keeps the rows out of each other's cache sets.
    pitch_ = round_up(strip_points(), simd::point_group) + cache_line / 4;
  }

  int64_t groups() const { return ceil_divide(images.shape[1], group_); }
  Span group(int64_t number) const {
    return {number * group_, std::min(group_, images.shape[1] - number * group_)};
  }
  int64_t strips() const { return strips_.count(); }
  int64_t strip_cost() const { return pitch_ * point_cost_; }
  int64_t coordinate_floats() const { return axes_ * pitch_; }

  /// A group of channels as the kernels take it, and the memory for that.
  class Pixels {
   public:
    explicit Pixels(const Sampling& sampling) : sampling_(sampling) {
      if (sampling.interleaves_)
        memory_ = allocate_floats(most_lanes + sampling.pixels_ * lanes_for(sampling.group_));
    }

    void load(const Array& planes) {
      place(planes);
      if (!memory_) return;
      std::fill_n(memory_.get(), most_lanes, 0);
      interleave(held_.data, planes, image.lanes);
    }

    void start_sums(const Array& planes) {
      place(planes);
      memory_ ? clear() : fill_with_zeros(planes);
    }

    void store_sums(const Array& planes) const {
      if (memory_) copy(planes, held_);
    }

    simd::SampledImage image{};

   private:
    void clear() { std::fill_n(memory_.get(), most_lanes + sampling_.pixels_ * image.lanes, 0); }

    void place(const Array& planes) {
      const int lanes = memory_ ? lanes_for(planes.shape[0]) : 0;
      held_ = memory_ ? interleaved(reinterpret_cast<std::byte*>(&memory_[most_lanes]),
                                    ElementType::float32, planes.shape, lanes)
                      : planes;
      const int axes = static_cast<int>(sampling_.axes_);
      image = {held_.data, held_.type, lanes, held_.shape[0], held_.strides[0], axes};
      for (int k = 0; k < axes; ++k) {
        image.extents[k] = static_cast<int32_t>(held_.shape[axes - k]);
        image.strides[k] = static_cast<int32_t>(held_.strides[axes - k] / held_.width());
      }
    }

    const Sampling& sampling_;
    FloatBuffer memory_;
    Array held_{};
  };

  /// Some points of one image, and room for a group's samples there.
  class Strip {
   public:
    Strip(const Sampling& sampling, int64_t image, int64_t number, int lanes)
        : box_(sampling.strips_.at(number)),
          lanes_(lanes),
          coordinates_(4 * sampling.coordinate_floats()),
          samples_(4 * sampling.pitch_ * std::max<int64_t>(lanes, sampling.group_)),
          points_{coordinates_.as<float>(), 0, sampling.pitch_} {
      const Array own = part_of(channels_of(sampling.grid_, image, {0, sampling.axes_}));
      points_.count = own.count() / sampling.axes_;
      for (int64_t axis = 0; axis < sampling.axes_; ++axis) {
        float* row = coordinates_.as<float>() + axis * points_.pitch;
        std::fill(row + points_.count, row + points_.pitch, 0);
      }
      copy(in_rows(coordinates_.as<float>(), own.shape), own);
    }

    simd::Points points() const { return points_; }
    float* samples() const { return samples_.as<float>(); }

    /// These two take all points of an image.
    void load_samples(const Array& planes) const {
      const Array own = part_of(planes);
      copy(in_rows(samples(), own.shape), own);
      for (int64_t row = 0; row < std::max<int64_t>(own.shape[0], lanes_); ++row) {
        float* start = samples() + row * points_.pitch;
        std::fill(start + (row < own.shape[0] ? points_.count : 0), start + points_.pitch, 0);
      }
    }

    void store_rows(const Array& planes, float* rows) const {
      const Array own = part_of(planes);
      copy(own, in_rows(rows, own.shape));
    }

   private:
    Array part_of(const Array& planes) const {
      Box box = box_;
      box[0] = {0, planes.shape[0]};
      return cropped(planes, box);
    }

    Array in_rows(float* rows, const Shape& shape) const {
      Array array = Array::dense(reinterpret_cast<std::byte*>(rows), ElementType::float32, shape);
      if (shape[0] > 1) array.strides[0] = 4 * points_.pitch;
      return array;
    }

    Box box_;
    int lanes_;
    Scratch coordinates_;
    Scratch samples_;
    simd::Points points_;
  };

  Array images;
  Array samples;
  /// Of one group of one image, in bytes.
  int64_t group_cost;

 private:
  Array grid_;
  int64_t axes_;
  int64_t pixels_;
  int64_t group_;
  Boxes strips_;
  bool interleaves_;
  int64_t point_cost_;
  int64_t pitch_;
};

/// Threads take whole items if those share out evenly. Otherwise they share the work within each.
void share_items(int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t)> body) {
  const int threads = threads_for(count * cost);
  if (count % threads == 0 || count > 4 * threads) return parallel_for(count, cost, body);
  body(0, count);
}

void spread_over_images(const GridSample& step, const View& sums, const Plan& plan) {
  // Each sum is kept in order by one thread, so narrow groups are the only way to use more.
  int64_t widest = most_lanes;
  while (widest > 4 && sums.shape[0] * ceil_divide(sums.shape[1], widest) < thread_count())
    widest /= 2;
  const bool can_stay = sums.type == ElementType::float32 && !sums.may_overlap_itself();
  const Sampling sampling(step, plan, sums, can_stay, widest);
  const int64_t groups = sampling.groups();
  parallel_for(sums.shape[0] * groups, sampling.group_cost, [&](int64_t first, int64_t last) {
    Sampling::Pixels pixels(sampling);
    for (int64_t item = first; item < last; ++item) {
      const Span channels = sampling.group(item % groups);
      const Array planes = channels_of(sampling.images, item / groups, channels);
      pixels.start_sums(planes);
      for (int64_t number = 0; number < sampling.strips(); ++number) {
        const Sampling::Strip strip(sampling, item / groups, number, pixels.image.lanes);
        strip.load_samples(channels_of(sampling.samples, item / groups, channels));
        simd::sampling_kernels().spread(step, pixels.image, strip.points(), strip.samples());
      }
      pixels.store_sums(planes);
    }
  });
}

void find_grid_gradient(const GridSample& step, const View& of_grid, const Plan& plan) {
  const Array results = coordinates_of(of_grid, plan);
  if (step.mode == GridSample::Mode::nearest) return fill_with_zeros(results);
  const Sampling sampling(step, plan, step.images, true);
  const int64_t groups = sampling.groups();
  const int64_t strip_floats = sampling.coordinate_floats();
  share_items(of_grid.shape[0], groups * sampling.group_cost, [&](int64_t first, int64_t last) {
    Sampling::Pixels pixels(sampling);
    const FloatBuffer sums = allocate_floats(sampling.strips() * strip_floats);
    for (int64_t item = first * groups; item < last * groups; ++item) {
      const int64_t image = item / groups;
      const Span channels = sampling.group(item % groups);
      pixels.load(channels_of(sampling.images, image, channels));
      parallel_for(sampling.strips(), sampling.strip_cost(), [&](int64_t begin, int64_t end) {
        for (int64_t number = begin; number < end; ++number) {
          const Sampling::Strip strip(sampling, image, number, pixels.image.lanes);
          float* own = &sums[number * strip_floats];
          if (channels.first == 0) std::fill_n(own, strip_floats, 0);
          strip.load_samples(channels_of(sampling.samples, image, channels));
          simd::sampling_kernels().add_slopes(step, pixels.image, strip.points(), strip.samples(),
                                              own);
          if (item % groups == groups - 1)
            strip.store_rows(channels_of(results, image, {0, results.shape[1]}), own);
        }
      });
    }
  });
}

/// Whether FLOAT names every pixel, and INT32 every offset in a plane, wherever that is held.
bool has_small_planes(const View& images) {
  constexpr int64_t most_offset = std::numeric_limits<int32_t>::max();
  const View plane = images.at(0, 0).at(0, 0);
  return std::ranges::max(plane.shape) <= 1 << 24 && plane.count() <= most_offset / most_lanes &&
         (plane.end_byte() - plane.first_byte()) / size_of(plane.type) <= most_offset;
}

}  // namespace

bool suits_kernel(const GridSample& step) {
  return step.compute_type == ElementType::float32 && is_held_as_float(step.images.type) &&
         !step.output.empty() && has_small_planes(step.images);
}

bool suits_kernel(const GridSampleGradient& step) {
  return suits_kernel(step.forward) && (!step.of_images || has_small_planes(*step.of_images));
}

void run(const GridSample& step, const Plan& plan) {
  const Sampling sampling(step, plan, step.images, true);
  const int64_t groups = sampling.groups();
  share_items(step.images.shape[0] * groups, sampling.group_cost, [&](int64_t first, int64_t last) {
    Sampling::Pixels pixels(sampling);
    for (int64_t item = first; item < last; ++item) {
      const int64_t image = item / groups;
      const Span channels = sampling.group(item % groups);
      pixels.load(channels_of(sampling.images, image, channels));
      parallel_for(sampling.strips(), sampling.strip_cost(), [&](int64_t begin, int64_t end) {
        for (int64_t number = begin; number < end; ++number) {
          const Sampling::Strip strip(sampling, image, number, pixels.image.lanes);
          simd::sampling_kernels().sample(step, pixels.image, strip.points(), strip.samples());
          strip.store_rows(channels_of(sampling.samples, image, channels), strip.samples());
        }
      });
    }
  });
}

void run(const GridSampleGradient& step, const Plan& plan) {
  if (step.of_images) spread_over_images(step.forward, *step.of_images, plan);
  if (step.of_grid) find_grid_gradient(step.forward, *step.of_grid, plan);
}

}  // namespace foothill::cpu
