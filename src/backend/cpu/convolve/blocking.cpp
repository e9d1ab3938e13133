#include "backend/cpu/convolve/blocking.h"

#include <algorithm>
#include <utility>

namespace foothill::cpu::convolve {
namespace {

constexpr int64_t most_kept_bytes = 1152 * kibibyte;
constexpr int64_t most_sum_bytes = mebibyte;
constexpr int64_t most_chunk = 1024;

/// Preparing filters takes as long as multiplying them by this many cells.
constexpr double filter_cost = 8;
/// So does fetching kept ones from an outer cache, which each region has to.
constexpr double fetching_cost = 4;

}  // namespace

Blocking::Blocking(const Layer& layer, const simd::GemmKernel& kernel, const Demands& demands)
    : layer_(layer),
      kernel_(kernel),
      slab_(demands.slab),
      filter_floats_(demands.filter_floats),
      sum_floats_(demands.sum_floats),
      products_((static_cast<double>(volume(demands.cells)) + filter_cost) * layer.groups *
                layer.input.count * filter_floats_ * round_up(layer.output.count, kernel.lanes)),
      cut_(cheaper_cut(demands)) {}

int64_t Blocking::filter_bytes(int64_t chunk, bool keeps_filters) const {
  const int64_t slabs = keeps_filters ? ceil_divide(layer_.input.count, slab_) : 1;
  return slabs * (slab_ + 1) * filter_floats_ * (keeps_filters ? chunk : kernel_.columns) *
         float_bytes;
}

int64_t Blocking::sum_bytes(const Triple& size, int64_t chunk) const {
  // With one slab, each panel is finished before the next begins.
  const int64_t columns = layer_.input.count > slab_ ? chunk : kernel_.columns;
  return (volume(size) + 1) * sum_floats_ * columns * float_bytes;
}

bool Blocking::fits(const Demands& demands, const Triple& size, int64_t chunk,
                    bool keeps_filters) const {
  return demands.bytes(size) + filter_bytes(chunk, keeps_filters) + sum_bytes(size, chunk) <=
         working_bytes;
}

int64_t Blocking::even_chunk(int64_t panels) const {
  const int64_t panel = kernel_.columns;
  return even_piece(layer_.output.count, std::clamp(panels * panel, panel, most_chunk), panel);
}

std::optional<Blocking::Cut> Blocking::keeping_cut(const Demands& demands) const {
  const int64_t panels = most_kept_bytes / filter_bytes(kernel_.columns, true);
  if (panels == 0) return std::nullopt;
  const int64_t chunk = even_chunk(panels);
  const int64_t threads = Claims::threads_for_products(products_);
  const int64_t share = volume(demands.cells) * layer_.groups *
                        ceil_divide(layer_.output.count, chunk) / (threads > 1 ? 8 * threads : 1);
  const int64_t cells = std::clamp(share, demands.usual_cells / 2, demands.usual_cells);
  const auto has_room = [&](const Triple& size) { return fits(demands, size, chunk, true); };
  const Regions regions(demands.cells, {cells, kernel_.rows}, has_room);
  const int64_t least_cells = std::min(4 * kernel_.rows, volume(demands.cells));
  if (!has_room(regions.size()) || volume(regions.size()) < least_cells) return std::nullopt;
  return Cut{regions, chunk, true};
}

Blocking::Cut Blocking::streaming_cut(const Demands& demands) const {
  const int64_t panel = kernel_.columns;
  const auto has_room = [&](const Triple& size, int64_t panels) {
    return fits(demands, size, panels * panel, false) &&
           sum_bytes(size, panels * panel) <= most_sum_bytes;
  };
  int64_t panels = std::min(ceil_divide(layer_.output.count, panel), most_chunk / panel);
  const Regions regions(demands.cells, {demands.most_cells, kernel_.rows}, [&](const Triple& size) {
    return has_room(size, std::min<int64_t>(panels, 2));
  });
  while (panels > 1 && !has_room(regions.size(), panels)) --panels;

  // Each further chunk prepares its input again, so there are only as many as keep threads even.
  const int64_t threads = Claims::threads_for_products(products_);
  Cut cut{regions, even_chunk(panels), false};
  while (panels > 1 && tasks(cut) < 8 * threads && tasks(cut) % threads != 0)
    cut.chunk = even_chunk(--panels);
  return cut;
}

Blocking::Cut Blocking::cheaper_cut(const Demands& demands) const {
  const Cut streaming = streaming_cut(demands);
  const std::optional<Cut> keeping = keeping_cut(demands);
  const int64_t threads = Claims::threads_for_products(products_);
  const auto cost = [&](const Cut& cut) {
    const double filters = cut.keeps_filters
                               ? filter_cost * ceil_divide(threads, layer_.groups * chunks(cut)) +
                                     fetching_cost * cut.regions.count()
                               : filter_cost * cut.regions.count();
    // Threads end about half a task apart, unless each has as many of them.
    const double task_share = static_cast<double>(volume(cut.regions.size())) /
                              volume(demands.cells) * std::min(cut.chunk, layer_.output.count) /
                              layer_.output.count / layer_.groups;
    const double imbalance =
        std::min(task_share * round_up(tasks(cut), threads), 1 + task_share * threads / 2);
    return imbalance * (1 + demands.input_cost * chunks(cut) / layer_.output.count +
                        filters / volume(demands.cells));
  };
  return keeping && cost(*keeping) < cost(streaming) ? *keeping : streaming;
}

void Blocking::share(FunctionRef<void(Claims&)> work) const {
  Claims::share(tasks(cut_), products_, work);
}

void Blocking::run(Claims& claims, Multiplier& multiplier) const {
  const auto& [regions, chunk, keeps_filters] = cut_;
  const int64_t depth = layer_.input.count;
  const Scratch filters(filter_bytes(chunk, keeps_filters));
  const Scratch sums(sum_bytes(regions.size(), chunk));
  const Scratch bias_room(chunk * float_bytes);
  const int64_t filter_step = keeps_filters ? filter_bytes(kernel_.columns, false) : 0;
  const int64_t sum_step = depth > slab_ ? sum_bytes(regions.size(), kernel_.columns) : 0;
  const float* bias = nullptr;
  int64_t last_block = -1;
  while (const std::optional<int64_t> task = claims.next()) {
    const int64_t block = *task / regions.count();
    const bool is_new = std::exchange(last_block, block) != block;
    const Span outputs = piece_at(block % chunks(cut_) * chunk, chunk, layer_.output.count);
    Meeting meeting{
        block / chunks(cut_), regions[*task % regions.count()], {}, {}, filters.data(), nullptr, 0};
    if (is_new) bias = layer_.load_bias(bias_room.as<float>(), meeting.group, outputs);
    for (int64_t first = 0; first < depth; first += slab_) {
      meeting.inputs = piece_at(first, slab_, depth);
      multiplier.prepare_input(meeting.group, meeting.region, meeting.inputs);
      for (int64_t side = 0; side < outputs.count; side += kernel_.columns) {
        meeting.outputs =
            piece_at(outputs.first + side, kernel_.columns, outputs.first + outputs.count);
        meeting.stride = round_up(meeting.outputs.count, kernel_.lanes) * float_bytes;
        meeting.sums = sums.data() + side / kernel_.columns * sum_step;
        if (is_new || !keeps_filters) multiplier.prepare_filters(meeting);
        multiplier.multiply(meeting);
        if (first + slab_ >= depth)
          multiplier.store(meeting, bias != nullptr ? bias + side : nullptr);
        meeting.filters += filter_step;
      }
    }
  }
}

}  // namespace foothill::cpu::convolve
