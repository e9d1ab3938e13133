#include <algorithm>
#include <memory>

#include "backend/cpu/elementwise/elementwise.h"
#include "backend/cpu/primitives.h"
#include "backend/cpu/simd/indices.h"
#include "backend/cpu/threads.h"

namespace foothill::cpu {

bool suits_kernel(const SumRows& step) {
  const auto& [table, indices, bags, factors, output] = step;
  return is_held_as_float(table.type) &&
         (output.type == table.type || output.type == ElementType::float32) && !output.empty() &&
         !indices.empty() && indices.uniform_stride() == 1 &&
         table.shape[1] >= simd::least_summed_row && table.strides[1] == 1 &&
         output.strides[1] == 1;
}

void run(const SumRows& step, const Plan& plan) {
  const Array table = Array::of(step.table, plan);
  const Array output = Array::of(step.output, plan);
  const std::span bags(reinterpret_cast<const int64_t*>(plan.address(step.bags)),
                       step.bags.count());
  const int64_t cost =
      (std::ssize(bags) / output.shape[0] + 1) * (table.shape[1] * table.width() + cache_line);
  parallel_for(output.shape[0], cost, [&](int64_t first, int64_t last) {
    const int64_t begin = std::ranges::lower_bound(bags, first) - bags.begin();
    const int64_t count = std::ranges::lower_bound(bags, last) - bags.begin() - begin;
    const auto offsets = std::make_unique_for_overwrite<int64_t[]>(count);
    simd::index_kernels(step.indices.type)
        .find_offsets(offsets.get(),
                      plan.address(step.indices) + begin * size_of(step.indices.type), count,
                      {table.shape[0], table.strides[0], 0});
    const auto factors = step.factors ? std::make_unique_for_overwrite<float[]>(count) : nullptr;
    if (factors) {
      copy(Array::dense(reinterpret_cast<std::byte*>(factors.get()), ElementType::float32, {count}),
           Array::of(*step.factors, plan).slice(0, begin, count));
    }
    simd::sum_rows(table.type, output.type,
                   {table.data, table.shape[1], std::span(offsets.get(), count),
                    bags.data() + begin, factors.get(), output.data, output.strides[0]},
                   first, last);
  });
}

}  // namespace foothill::cpu
