#include "backend/cpu/sort/lines.h"

namespace foothill::cpu {

SortedLines::SortedLines(const Sort& step, const Plan& plan)
    : type(step.input.type),
      descending(step.descending),
      length(step.input.shape.back()),
      value_width_(step.values ? size_of(type) : 0),
      has_positions_(step.positions.has_value()) {
  // In the loops, the other output stands in for one that is left out.
  std::array arrays{Array::of(step.input, plan),
                    Array::of(step.values ? *step.values : *step.positions, plan),
                    Array::of(step.positions ? *step.positions : *step.values, plan)};
  wanted = arrays[values].shape.back();
  for (const Operand k : {input, values, positions}) {
    data_[k] = arrays[k].data;
    strides_[k] = arrays[k].drop_last_axis();
  }
  nest = loops_over(arrays[input].shape, std::array<const Array*, 3>{
                                             &arrays[input], &arrays[values], &arrays[positions]});
  simplify(nest);
}

}  // namespace foothill::cpu
