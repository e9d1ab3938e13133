#include <algorithm>
#include <limits>

#include "ops/attention/heads.h"
#include "ops/attention/planners.h"
#include "ops/attention/scores.h"
#include "ops/requirements.h"

namespace foothill::ops {
namespace {

/// The real number of tokens in each batch. An empty list means that all of them count.
int64_t length_of(std::string_view name, IntArray lengths, int64_t batch, int64_t room) {
  if (lengths.empty()) return room;
  const int64_t length = lengths[lengths.size() == 1 ? 0 : batch];
  require(0 <= length && length <= room, "`{}` is {} for batch {}; expected 0 to {}", name, length,
          batch, room);
  return length;
}

void require_lengths(std::string_view name, IntArray lengths, int64_t batches) {
  require(lengths.size() <= 1 || std::ssize(lengths) >= batches,
          "`{}` has {} values; expected one, or one for each of the {} batches", name,
          lengths.size(), batches);
}

/// Everything that has a row for each query, as (batch, head, query, any).
struct Rows {
  View query;
  std::optional<View> bias;
  std::optional<View> mask;
  View output;
  std::optional<View> log_total;
};

/// The first queries of some batches attend to `key`. The others get what a hidden query would.
void attend(Plan& plan, const Rows& rows, int64_t first_batch, int64_t queries, const View& key,
            const View& value, float scale, const Sparsity& sparsity) {
  const int64_t keys = key.shape[2];
  const int64_t answered = keys > 0 ? queries : 0;
  const auto batches = [&](const View& view) { return view.slice(0, first_batch, key.shape[0]); };
  const auto part = [&](const View& view) {
    return batches(view)
        .slice(2, 0, answered)
        .split(1, Shape{key.shape[1], view.shape[1] / key.shape[1]});
  };
  const auto clear = [&](const View& view, float number) {
    plan.fill(Scalar::of(number), batches(view).slice(2, answered, view.shape[2] - answered));
  };

  Attend step{.query = part(rows.query),
              .key = key,
              .value = value,
              .scale = scale,
              .band = sparsity.band(queries, keys),
              .output = part(rows.output)};
  if (rows.bias) step.bias = part(rows.bias->slice(3, 0, keys));
  if (rows.mask) step.mask = part(rows.mask->slice(3, 0, keys));
  if (rows.log_total) step.log_total = part(*rows.log_total);
  plan.add(step);
  clear(rows.output, 0);
  if (rows.log_total) clear(*rows.log_total, std::numeric_limits<float>::infinity());
}

}  // namespace

// The precision that `innerPrecise` chooses is met by FLOAT's. The three modes describe scales,
// which are refused.
void fused_infer_attention_score_v2(
    Plan& plan, const Tensor& query, TensorList key, TensorList value,
    const std::optional<Tensor>& pse_shift, const std::optional<Tensor>& atten_mask,
    IntArray query_lengths, IntArray key_lengths, const std::optional<Tensor>& block_table,
    int64_t num_heads, double scale_value, int64_t pre_tokens, int64_t next_tokens,
    std::string_view input_layout, int64_t num_key_value_heads, int64_t sparse_mode,
    int64_t inner_precise, int64_t block_size, int64_t /*antiquant_mode*/, bool softmax_lse_flag,
    int64_t /*key_antiquant_mode*/, int64_t /*value_antiquant_mode*/, const Tensor& attention_out,
    const std::optional<Tensor>& softmax_lse) {
  constexpr std::array layouts{"BSH", "BSND", "BNSD", "BNSD_BSND"};
  require(std::ranges::find(layouts, input_layout) != layouts.end(),
          "`inputLayout` is '{}'; expected BSH, BSND, BNSD or BNSD_BSND", input_layout);
  require_at_least("numHeads", num_heads, 1);
  const int64_t key_heads = num_key_value_heads == 0 ? num_heads : num_key_value_heads;
  require(key_heads > 0 && num_heads % key_heads == 0,
          "`numKeyValueHeads` is {}; expected 0, or a divisor of the {} heads", key_heads,
          num_heads);
  require_between("sparseMode", sparse_mode, by_tokens, banded);
  require_between("innerPrecise", inner_precise, 0, 3);
  require(!block_table || !key_lengths.empty(),
          "`blockTableOptional` is given without `actualSeqLengthsKvOptional`");

  const std::string_view layout = input_layout.substr(0, 4);
  Rows rows{.query = by_heads(query, layout, num_heads)};
  const int64_t batches = rows.query.shape[0];
  const int64_t queries = rows.query.shape[2];
  Cache keys(key, "key", layout, key_heads, batches, block_table, block_size);
  Cache values(value, "value", layout, key_heads, batches, block_table, block_size);
  require_features("query", rows.query.shape[3]);
  require_features("value", values.features());
  require(keys.features() == rows.query.shape[3],
          "`key` has {} features in each head; expected {}, as `query` has", keys.features(),
          rows.query.shape[3]);

  rows.output = by_heads(attention_out, input_layout == "BNSD_BSND" ? "BSND" : layout, num_heads);
  require(rows.output.shape == Shape{batches, num_heads, queries, values.features()},
          "`attentionOut` is {}; expected {} batches of {} queries, and {} features in each head",
          attention_out.shape, batches, queries, values.features());
  require_castable(query.type, attention_out);
  if (softmax_lse_flag) {
    if (!softmax_lse)
      fail(Status::null_operand, "`softmaxLse` is null, and `softmaxLseFlag` is set");
    require_shape(*softmax_lse, {batches, num_heads, queries, 1});
    require_castable(query.type, *softmax_lse);
    rows.log_total = softmax_lse;
  }
  if (rows.query.empty()) return;

  require_lengths("actualSeqLengthsOptional", query_lengths, batches);
  require_lengths("actualSeqLengthsKvOptional", key_lengths, batches);
  const bool batches_are_alike = keys.is_one_tensor() && values.is_one_tensor() &&
                                 query_lengths.size() <= 1 && key_lengths.size() <= 1;
  std::vector<int64_t> key_counts;
  for (int64_t batch = 0; batch < (batches_are_alike ? 1 : batches); ++batch) {
    require(values.tokens(batch) == keys.tokens(batch),
            "`value` has {} tokens; expected {}, as `key` has", values.tokens(batch),
            keys.tokens(batch));
    key_counts.push_back(
        length_of("actualSeqLengthsKvOptional", key_lengths, batch, keys.tokens(batch)));
    keys.check_blocks(plan, batch, key_counts.back());
    values.check_blocks(plan, batch, key_counts.back());
  }

  // From mode 2 on, the mask is a fixed triangle that says no more than the mode does.
  const bool is_dense = queries == 1 || (sparse_mode == by_tokens && !atten_mask);
  const Sparsity sparsity{is_dense ? by_mask : static_cast<SparseMode>(sparse_mode), pre_tokens,
                          next_tokens};
  const Shape scores{batches, num_heads, queries, std::ranges::max(key_counts)};
  if (pse_shift) rows.bias = over_scores(*pse_shift, scores);
  if (atten_mask && sparsity.mode <= by_mask)
    rows.mask = over_scores(*atten_mask, scores).as(ElementType::boolean);

  const int64_t together = batches_are_alike ? batches : 1;
  for (int64_t batch = 0; batch < batches; batch += together) {
    const View own_keys = keys.take(plan, batch, together, key_counts[batch]);
    const View own_values = values.take(plan, batch, together, key_counts[batch]);
    // The reference has a lone query ignore its length.
    const int64_t own_queries =
        queries == 1 ? 1 : length_of("actualSeqLengthsOptional", query_lengths, batch, queries);
    attend(plan, rows, batch, own_queries, own_keys, own_values, static_cast<float>(scale_value),
           sparsity);
  }
}

}  // namespace foothill::ops
