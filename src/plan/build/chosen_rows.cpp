#include "plan/build/chosen_rows.h"

#include <algorithm>

#include "plan/build/formulas.h"
#include "plan/build/lookups.h"

namespace foothill {

ChosenRows::ChosenRows(Plan& plan, const View& table, const View& indices)
    : plan_(plan), table_(table), indices_(indices) {
  constexpr int64_t piece_elements = 1 << 17;
  constexpr int64_t most_pieces = 64;
  const int64_t piece = std::max(piece_elements / std::max<int64_t>(table.shape[1], 1),
                                 indices.count() / most_pieces + 1);
  stored_ = plan.temporary(table.type, {std::min(piece, indices.count()), table.shape[1]});
  rows_ = is_half(table.type) ? room(ElementType::float32) : stored_;
}

void ChosenRows::for_each_piece(FunctionRef<void(const View&, int64_t, int64_t)> use) const {
  for (int64_t first = 0; first < indices_.count(); first += stored_.shape[0]) {
    const int64_t count = std::min(stored_.shape[0], indices_.count() - first);
    plan_.add(Gather{slices_along(table_, 0, indices_.slice(0, first, count)),
                     stored_.slice(0, 0, count)});
    plan_.copy(stored_.slice(0, 0, count), rows_.slice(0, 0, count));
    use(rows_.slice(0, 0, count), first, count);
  }
}

void ChosenRows::combine(Combine how, const std::optional<View>& factors, const View& receivers,
                         const View& totals) const {
  for_each_piece([&](const View& rows, int64_t first, int64_t count) {
    if (factors)
      update<function::Multiply>(plan_, rows, factors->slice(0, first, count).with_unit_axis(1));
    plan_.add(Scatter{how, rows, slices_along(totals, 0, receivers.slice(0, first, count))});
  });
}

}  // namespace foothill
