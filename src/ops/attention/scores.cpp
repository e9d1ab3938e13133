#include "ops/attention/scores.h"

namespace foothill::ops {

View over_scores(const Tensor& tensor, const Shape& scores) {
  View view = tensor;
  if (view.rank() == 2)
    view = view.with_unit_axis(scores[2] == 1 && view.shape[0] == scores[0] ? 1 : 0);
  if (view.rank() == 3) view = view.with_unit_axis(1);
  const auto spreads = [&](int axis) {
    return view.shape[axis] == 1 || view.shape[axis] == scores[axis];
  };
  require(view.rank() == 4 && spreads(0) && spreads(1) && view.shape[2] >= scores[2] &&
              view.shape[3] >= scores[3],
          "`{}` is {}; expected it to cover the scores, which are {}", tensor.name, tensor.shape,
          scores);
  return view.slice(2, 0, scores[2]).slice(3, 0, scores[3]).broadcast(scores);
}

void require_features(std::string_view name, int64_t features) {
  require(1 <= features && features <= Attend::most_features,
          "`{}` has {} features in each head; expected 1 to {}", name, features,
          Attend::most_features);
}

}  // namespace foothill::ops
