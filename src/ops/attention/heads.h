#pragma once

// The layouts of attention's operands. Each comes to (batch, head, token, feature).

#include <string_view>

#include "plan/plan.h"

namespace foothill::ops {

/// `layout` is BSH, SBH, BSND or BNSD.
Tensor by_heads(const Tensor& tensor, std::string_view layout, int64_t heads);

/// Keys or values: one tensor, a list with one for each batch, or blocks that a table names.
class Cache {
 public:
  /// `block_size` matters only with a table.
  Cache(TensorList list, std::string_view name, std::string_view layout, int64_t heads,
        int64_t batches, const std::optional<Tensor>& block_table, int64_t block_size);

  bool is_one_tensor() const { return members_.size() == 1 && !block_table_; }
  int64_t features() const { return members_[0].shape.back(); }
  int64_t tokens(int64_t batch) const;

  /// The first tokens of some batches, which are several only if it `is_one_tensor`. With a table
  /// it is all the blocks, and `pages` says which hold those tokens.
  View take(int64_t first_batch, int64_t batches, int64_t tokens) const;
  std::optional<Attend::Pages> pages(int64_t batch, int64_t tokens) const;

  /// Adds the step that faults unless the table names real blocks for those tokens.
  void check_blocks(Plan& plan, int64_t batch, int64_t tokens) const;

 private:
  View blocks_for(int64_t batch, int64_t tokens) const;

  std::vector<Tensor> members_;
  std::optional<Tensor> block_table_;
};

}  // namespace foothill::ops
