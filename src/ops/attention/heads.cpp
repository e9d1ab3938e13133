#include "ops/attention/heads.h"

#include "core/arithmetic.h"
#include "ops/common/requirements.h"

namespace foothill::ops {

Tensor by_heads(const Tensor& tensor, std::string_view layout, int64_t heads) {
  const bool fits = tensor.rank() == std::ssize(layout) &&
                    (layout.size() == 3 ? tensor.shape[2] % heads == 0
                                        : tensor.shape[layout == "BNSD" ? 1 : 2] == heads);
  require(fits, "`{}` is {}; expected the layout {} with {} heads", tensor.name, tensor.shape,
          layout, heads);
  if (layout == "BNSD") return tensor;
  const View split =
      layout.size() == 3 ? tensor.split(2, Shape{heads, tensor.shape[2] / heads}) : View(tensor);
  return {split.moved(layout == "SBH" ? 1 : 0, 0).moved(2, 1), tensor.name};
}

Cache::Cache(TensorList list, std::string_view name, std::string_view layout, int64_t heads,
             int64_t batches, const std::optional<Tensor>& block_table, int64_t block_size)
    : block_table_(block_table) {
  require(list.size() == 1 || (std::ssize(list) == batches && batches > 0 && !block_table),
          "`{}` has {} tensors; expected one, or without `blockTableOptional` one for each of the "
          "{} batches",
          name, list.size(), batches);
  if (block_table) {
    require(block_table->rank() == 2 && block_table->shape[0] == batches,
            "`{}` is {}; expected a row for each of the {} batches", block_table->name,
            block_table->shape, batches);
    members_.push_back(by_heads(list[0], list[0].rank() == 3 ? "BSH" : "BNSD", heads));
    require(block_size > 0 && block_size == members_[0].shape[2],
            "`blockSize` is {}; expected {}, as `{}` is {}", block_size, members_[0].shape[2], name,
            list[0].shape);
    return;
  }
  for (const Tensor& member : list) {
    const Shape& shape = members_.emplace_back(by_heads(member, layout, heads)).shape;
    const int64_t own_batches = list.size() == 1 ? batches : 1;
    require(shape[0] == own_batches && shape.back() == features(),
            "`{}` is {}; expected {} batches, and {} features in each head", name, member.shape,
            own_batches, features());
  }
}

int64_t Cache::tokens(int64_t batch) const {
  const int64_t own = members_[members_.size() == 1 ? 0 : batch].shape[2];
  return block_table_ ? checked_multiply(own, block_table_->shape[1]) : own;
}

View Cache::blocks_for(int64_t batch, int64_t tokens) const {
  return block_table_->at(0, batch).slice(0, 0, ceil_divide(tokens, members_[0].shape[2]));
}

void Cache::check_blocks(Plan& plan, int64_t batch, int64_t tokens) const {
  if (!block_table_) return;
  plan.add(Check{blocks_for(batch, tokens), 0, members_[0].shape[0] - 1,
                 fmt::format("row {} of `{}`", batch, block_table_->name)});
}

View Cache::take(int64_t first_batch, int64_t batches, int64_t tokens) const {
  if (is_one_tensor()) return members_[0].slice(0, first_batch, batches).slice(2, 0, tokens);
  if (block_table_) return members_[0];
  return members_[first_batch].slice(2, 0, tokens);
}

std::optional<Attend::Pages> Cache::pages(int64_t batch, int64_t tokens) const {
  if (!block_table_) return std::nullopt;
  return Attend::Pages{blocks_for(batch, tokens), tokens};
}

}  // namespace foothill::ops
