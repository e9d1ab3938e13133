#pragma once

#include "plan/plan.h"

namespace foothill {

/// The rows that some indices choose. There can be far more of them than the table has, so they are
/// fetched a piece at a time.
class ChosenRows {
 public:
  ChosenRows(Plan& plan, const View& table, const View& indices);

  /// A temporary that holds one piece.
  View room(ElementType type) const { return plan_.temporary(type, stored_.shape); }

  void for_each_piece(FunctionRef<void(const View& rows, int64_t first, int64_t count)> use) const;

  /// Combines each row, times its factor, into the row of `totals` that its receiver names.
  void combine(Combine how, const std::optional<View>& factors, const View& receivers,
               const View& totals) const;

 private:
  Plan& plan_;
  View table_;
  View indices_;
  View stored_;
  View rows_;
};

}  // namespace foothill
