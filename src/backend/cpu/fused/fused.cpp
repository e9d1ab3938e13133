#include <algorithm>
#include <bit>
#include <memory>

#include "backend/cpu/fused/interpreter.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {
namespace {

using Addresses = Interpreter::Addresses;

/// Sums across tiles are kept in parts, whose number only the shape decides.
constexpr int64_t most_total_parts = 64;
constexpr int64_t elements_for_each_total = 32;
constexpr int64_t least_part_elements = 16 * kibibyte;

/// A smaller strip would stay in the first-level cache, but take longer to set up than that saves.
int64_t strip_elements_for(const Fused& step) {
  int widest = sizeof(float);
  int64_t registers = 0;
  for (const Fused::Value& value : step.values) {
    if (value.is_per_line) continue;
    widest = std::max(widest, size_of(value.type));
    const bool is_computed =
        value.kind == Fused::Value::Kind::function || value.kind == Fused::Value::Kind::conversion;
    registers += is_computed && !is_arithmetic(value) ? 1 : 0;
  }
  return (registers == 0 ? 32 : 16) * kibibyte / widest;
}

/// In a loop's last, shorter tile the totals have gaps, to which zeros are added.
int64_t reach_of(const View& totals) { return totals.end_byte() / sizeof(double) - totals.offset; }

/// Each part of the tiles adds to totals of its own.
void run_in_parts(const Fused& step, const Strips& strips, const Addresses& addresses,
                  int64_t tile_cost, FunctionRef<void(const Addresses&, int64_t, int64_t)> run) {
  const size_t first_view = step.inputs.size() + step.outputs.size();
  int64_t count = 0;
  for (const Fused::Result& totals : step.totals) count += reach_of(totals.view);
  const int64_t pitch = round_up(count, cache_line / sizeof(double));
  const int64_t elements = element_count(step.shape());
  const int64_t parts = std::bit_floor<uint64_t>(
      std::max<int64_t>(std::min({strips.tiles(), most_total_parts, elements / least_part_elements,
                                  elements / count / elements_for_each_total}),
                        1));
  const auto partial = std::make_unique_for_overwrite<double[]>(parts * pitch);
  parallel_for(parts, strips.tiles() / parts * tile_cost, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      double* next = &partial[part * pitch];
      std::fill_n(next, count, 0.0);
      Addresses own = addresses;
      for (size_t k = 0; k < step.totals.size(); next += reach_of(step.totals[k++].view))
        own[first_view + k] = reinterpret_cast<std::byte*>(next);
      run(own, strips.tiles() * part / parts, strips.tiles() * (part + 1) / parts);
    }
  });
  const simd::ReduceKernels sums = simd::total_kernels(false, ElementType::float32, parts);
  simd::Block matrix{reinterpret_cast<std::byte*>(partial.get()), pitch * 8, sizeof(double)};
  for (size_t k = 0; k < step.totals.size(); ++k) {
    const int64_t own = reach_of(step.totals[k].view);
    sums.merge(addresses[first_view + k], matrix, {parts, own}, 0, true);
    matrix = matrix.from(0, own);
  }
}

}  // namespace

void run(const Fused& step, const Plan& plan) {
  const Strips strips(step, strip_elements_for(step));
  const Program program = compile(step, strips);

  Addresses addresses{};
  int64_t traffic = 0;
  auto* next = addresses.begin();
  const auto list = [&](const View& view) {
    *next++ = plan.address(view);
    traffic += view.distinct().count() * size_of(view.type);
  };
  std::ranges::for_each(step.inputs, list);
  std::ranges::for_each(step.outputs, list, &Fused::Result::view);
  std::ranges::for_each(step.totals, list, &Fused::Result::view);
  // In place, each line is in the cache already, so streaming would save nothing.
  const std::span inputs = std::span(addresses).first(step.inputs.size());
  const std::span outputs = std::span(addresses).subspan(inputs.size(), step.outputs.size());
  const bool in_place = std::ranges::find_first_of(inputs, outputs) != inputs.end();
  const Stores stores = in_place ? Stores::cached : stores_for(traffic);

  const auto run_tiles = [&](const Addresses& places, int64_t first, int64_t last) {
    Interpreter(step, program, strips, places, stores).run(first, last);
  };
  const int64_t tile_cost = strips.most().count() * strips.strips_in_tile() * program.cost;
  if (!step.totals.empty()) return run_in_parts(step, strips, addresses, tile_cost, run_tiles);
  parallel_for(strips.tiles(), tile_cost,
               [&](int64_t first, int64_t last) { run_tiles(addresses, first, last); });
}

}  // namespace foothill::cpu
