// Norms over the last axes of dense tensors, a few lines at a time. Fused steps do the others.

#include <cmath>
#include <vector>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/simd/norms.h"
#include "backend/cpu/simd/reduce.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

/// Each line is some rows. The weights are for the columns, or else for the rows, which take the
/// `channels` in turn.
struct NormLayout {
  static constexpr int64_t tile_elements = 4096;

  int64_t lines;
  int64_t rows_in_line = 1;
  int64_t columns;
  int64_t channels = 1;
  bool has_column_weights = false;

  int64_t line_length() const { return rows_in_line * columns; }
  int64_t lines_in_tile() const { return std::max<int64_t>(tile_elements / line_length(), 1); }
  int64_t tiles() const { return ceil_divide(lines, lines_in_tile()); }
  int64_t tile_cost() const { return 16 * lines_in_tile() * line_length(); }
  Span lines_of(int64_t tile) const {
    return {tile * lines_in_tile(), std::min(lines_in_tile(), lines - tile * lines_in_tile())};
  }
};

using SomeViews = std::initializer_list<std::optional<View>>;

/// If a view holds the neighbours of some axes of `shape`, how many elements follow those axes.
std::optional<int64_t> repeats_of(const View& view, const Shape& shape) {
  int64_t repeats = 1;
  int64_t left = view.count();
  for (int back = 1; left > 1; ++back) {
    const int64_t extent = shape[shape.size() - back];
    if (view.shape[view.rank() - back] == extent) {
      left /= extent;
    } else if (left == view.count()) {
      repeats *= extent;
    } else {
      return std::nullopt;
    }
  }
  return view.count() > 1 ? repeats : element_count(shape);
}

std::optional<NormLayout> norm_layout(const View& input, SomeViews like_input, const View& scales,
                                      SomeViews statistics, SomeViews parameters) {
  // A line stays in the cache, and threads share whole ones.
  constexpr int64_t longest_line = 1 << 18;
  constexpr int64_t longest_lone_line = 1 << 15;
  const auto are_dense = [](SomeViews views, ElementType type) {
    return std::ranges::all_of(views, [&](const std::optional<View>& view) {
      return !view || (view->type == type && (view->count() == 1 || view->uniform_stride() == 1));
    });
  };
  if (input.empty() || !is_held_as_float(input.type) || !are_dense(like_input, input.type) ||
      !are_dense(statistics, ElementType::float32))
    return std::nullopt;
  NormLayout layout{.lines = scales.count(), .columns = input.count() / scales.count()};
  if (repeats_of(scales, input.shape) != layout.columns ||
      layout.columns > (layout.lines < 8 ? longest_lone_line : longest_line))
    return std::nullopt;

  std::optional<int64_t> repeats;
  for (const std::optional<View>& view : parameters) {
    if (!view) continue;
    const std::optional<int64_t> own = repeats_of(*view, input.shape);
    if (!own || (repeats && (own != repeats || view->count() != layout.channels)))
      return std::nullopt;
    repeats = own;
    layout.channels = view->count();
  }
  layout.has_column_weights = repeats == 1 && layout.channels == layout.columns;
  if (repeats && !layout.has_column_weights) {
    if (layout.columns % *repeats != 0) return std::nullopt;
    layout.rows_in_line = layout.columns / *repeats;
    layout.columns = *repeats;
  }
  return layout.columns >= simd::least_norm_row ? std::optional(layout) : std::nullopt;
}

std::optional<NormLayout> norm_layout(const Normalise& step) {
  return norm_layout(step.input, {step.input, step.output}, step.scales,
                     {step.means, step.variances, step.scales}, {step.weight, step.bias});
}

std::optional<NormLayout> norm_layout(const NormaliseGradient& step) {
  if (!step.of_input) return std::nullopt;
  return norm_layout(step.input, {step.input, step.gradient, step.of_input}, step.scales,
                     {step.means, step.scales}, {step.weight, step.of_weight, step.of_bias});
}

std::vector<float> channel_values(const std::optional<View>& view, const Plan& plan, int64_t count,
                                  float otherwise) {
  std::vector<float> values(count, otherwise);
  if (view) {
    copy(Array::dense(reinterpret_cast<std::byte*>(values.data()), ElementType::float32,
                      view->shape),
         Array::of(*view, plan));
  }
  return values;
}

float* floats_of(const std::optional<View>& view, const Plan& plan) {
  return view ? reinterpret_cast<float*>(plan.address(*view)) : nullptr;
}

}  // namespace

bool suits_kernel(const Normalise& step) { return norm_layout(step).has_value(); }
bool suits_kernel(const NormaliseGradient& step) { return norm_layout(step).has_value(); }

void run(const Normalise& step, const Plan& plan) {
  const NormLayout layout = norm_layout(step).value();
  const ElementType type = step.input.type;
  const simd::NormKernels kernels = simd::norm_kernels(type, layout.has_column_weights);
  // As in `centres_of`, the mean of equal elements is exact.
  const auto add_lines =
      (is_half(type) ? simd::total_kernels(false, type, INT64_MAX) : simd::widening_sum_kernels())
          .rows;
  const std::vector<float> weights = channel_values(step.weight, plan, layout.channels, 1);
  const std::vector<float> shifts = channel_values(step.bias, plan, layout.channels, -0.0F);
  float* means = floats_of(step.means, plan);
  float* variances = floats_of(step.variances, plan);
  float* scales = floats_of(step.scales, plan);
  const int64_t length = layout.line_length();

  parallel_for(layout.tiles(), layout.tile_cost(), [&](int64_t first, int64_t last) {
    const Scratch sum_room(layout.lines_in_tile() * sizeof(double));
    const Scratch term_room(layout.lines_in_tile() * layout.rows_in_line * sizeof(simd::RowTerms));
    auto* sums = sum_room.as<double>();
    auto* terms = term_room.as<simd::RowTerms>();
    for (int64_t tile = first; tile < last; ++tile) {
      const auto [top, count] = layout.lines_of(tile);
      const int64_t offset = top * length * size_of(type);
      std::byte* input = plan.address(step.input) + offset;
      simd::NormRows rows{input,           nullptr, plan.address(step.output) + offset,
                          {count, length}, terms,   weights.data(),
                          shifts.data()};
      if (means != nullptr)
        add_lines(sum_room.data(), simd::Block::dense(input, rows.size, size_of(type)), rows.size,
                  0);
      for (int64_t k = 0; k < count; ++k) {
        terms[k] = {};
        if (means != nullptr)
          means[top + k] = terms[k].centre = static_cast<float>(sums[k] / length);
      }
      kernels.add_squares(sums, rows);
      for (int64_t k = 0; k < count; ++k) {
        variances[top + k] = static_cast<float>(sums[k] / length);
        scales[top + k] = 1 / std::sqrt(variances[top + k] + static_cast<float>(step.epsilon));
      }
      for (int64_t row = 0, line = top; line < top + count; ++line) {
        for (int64_t k = 0; k < layout.rows_in_line; ++k) {
          const int64_t channel =
              layout.has_column_weights ? 0 : (line * layout.rows_in_line + k) % layout.channels;
          terms[row++] = {means != nullptr ? means[line] : 0, scales[line], weights[channel],
                          shifts[channel]};
        }
      }
      rows.size = {count * layout.rows_in_line, layout.columns};
      kernels.normalise(rows);
    }
  });
}

void run(const NormaliseGradient& step, const Plan& plan) {
  const NormLayout layout = norm_layout(step).value();
  const simd::NormKernels kernels = simd::norm_kernels(step.input.type, layout.has_column_weights);
  const std::vector<float> weights = channel_values(step.weight, plan, layout.channels, 1);
  const float* means = floats_of(step.means, plan);
  const float* scales = floats_of(step.scales, plan);
  const int64_t length = layout.line_length();
  const int64_t channels = layout.channels;

  // Each part has totals for the bias and then the weight. Only the shape decides how many parts
  // there are, and how many lines are added in FLOAT first.
  const int64_t parts = std::bit_floor<uint64_t>(
      std::clamp<int64_t>(std::min(layout.tiles() / 4, step.input.count() / channels / 16), 1, 32));
  const int64_t tiles_in_float = ceil_divide(32, layout.lines_in_tile());
  std::vector<double> totals(parts * 2 * channels);

  const auto run_part = [&](int64_t part) {
    double* own_totals = &totals[part * 2 * channels];
    const int64_t most_rows = layout.lines_in_tile() * layout.rows_in_line;
    const Scratch sum_room(2 * most_rows * sizeof(double));
    const Scratch term_room(most_rows * sizeof(simd::RowTerms));
    const Scratch column_room(layout.has_column_weights ? 2 * channels * sizeof(float) : 0);
    auto* sums = sum_room.as<double>();
    auto* terms = term_room.as<simd::RowTerms>();
    const std::span column_sums(column_room.as<float>(),
                                layout.has_column_weights ? 2 * channels : 0);
    std::ranges::fill(column_sums, 0);
    const int64_t end = layout.tiles() * (part + 1) / parts;
    for (int64_t tile = layout.tiles() * part / parts; tile < end; ++tile) {
      const auto [top, count] = layout.lines_of(tile);
      const auto channel_of = [&, top = top](int64_t row) {
        return (top * layout.rows_in_line + row) % channels;
      };
      const int64_t offset = top * length * size_of(step.input.type);
      const simd::NormRows rows{plan.address(step.input) + offset,
                                plan.address(step.gradient) + offset,
                                plan.address(*step.of_input) + offset,
                                {count * layout.rows_in_line, layout.columns},
                                terms,
                                weights.data(),
                                nullptr};
      for (int64_t row = 0, line = top; line < top + count; ++line) {
        for (int64_t k = 0; k < layout.rows_in_line; ++k, ++row)
          terms[row] = {means != nullptr ? means[line] : 0, scales[line],
                        layout.has_column_weights ? 1 : weights[channel_of(row)]};
      }
      kernels.add_gradients(sums, column_sums.data(), rows);
      for (int64_t first = 0; first < rows.size.rows; first += layout.rows_in_line) {
        std::array<double, 2> passed{};
        for (int64_t row = first; row < first + layout.rows_in_line; ++row) {
          for (int k = 0; k < 2; ++k) {
            passed[k] += sums[2 * row + k] * terms[row].weight;
            if (!layout.has_column_weights)
              own_totals[k * channels + channel_of(row)] += sums[2 * row + k];
          }
        }
        for (simd::RowTerms& own : std::span(terms + first, layout.rows_in_line)) {
          own.shift = means != nullptr ? static_cast<float>(passed[0] / length) : 0;
          own.slope = static_cast<float>(passed[1] / length);
        }
      }
      kernels.pass_back(rows);
      if ((end - 1 - tile) % tiles_in_float != 0) continue;
      for (size_t k = 0; k < column_sums.size(); ++k)
        own_totals[k] += std::exchange(column_sums[k], 0);
    }
  };
  parallel_for(parts, layout.tiles() / parts * layout.tile_cost(),
               [&](int64_t first, int64_t last) {
                 for (int64_t part = first; part < last; ++part) run_part(part);
               });

  for (int64_t part = 1; part < parts; ++part) {
    for (int64_t k = 0; k < 2 * channels; ++k) totals[k] += totals[part * 2 * channels + k];
  }
  for (auto* own = reinterpret_cast<std::byte*>(totals.data());
       const std::optional<View>& result : {step.of_bias, step.of_weight}) {
    if (result)
      copy(Array::of(*result, plan), Array::dense(own, ElementType::float64, result->shape));
    own += channels * sizeof(double);
  }
}

}  // namespace foothill::cpu
