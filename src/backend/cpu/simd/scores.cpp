#include "backend/cpu/simd/scores.h"

#include "plan/functions/series.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/scores.cpp"
#include <hwy/foreach_target.h>  // Must precede the headers that it compiles for each target.

#include "backend/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foothill::cpu::simd::HWY_NAMESPACE {
namespace {

using Floats = hn::ScalableTag<float>;
constexpr float hidden = -function::infinity<float>;

void hide(float* __restrict bias, const float* __restrict mask, int64_t count) {
  for (int64_t k = 0; k < count; ++k) bias[k] = mask[k] != 0 ? hidden : bias[k];
}

bool is_all_hidden(const float* bias, int64_t count) {
  const Floats d;
  for (int64_t k = 0; k < count; k += lanes<Floats>) {
    if (!hn::AllTrue(d, hn::Eq(hn::LoadU(d, bias + k), hn::Set(d, hidden)))) return false;
  }
  return true;
}

HWY_INLINE void exponentiate(float* values, int64_t count) {
  for (int64_t k = 0; k < count; ++k) values[k] = function::series::normal_exp(values[k]);
}

HWY_INLINE void scale_column(float* column, BlockSize size, hn::Vec<Floats> factors) {
  const Floats d;
  for (int64_t place = 0; place < size.count(); place += size.columns)
    hn::StoreU(hn::Mul(hn::LoadU(d, column + place), factors), d, column + place);
}

/// A hidden key may hold anything.
HWY_INLINE hn::Vec<Floats> biased(hn::Vec<Floats> scores, const float* bias) {
  const Floats d;
  const auto added = hn::LoadU(d, bias);
  return hn::IfThenElse(hn::Eq(added, hn::Set(d, hidden)), added, hn::Add(scores, added));
}

HWY_FLATTEN void weigh(float* products, const float* bias, BlockSize size, float scale,
                       RunningSoftmax state) {
  const Floats d;
  for (int64_t column = 0; column < size.columns; column += lanes<Floats>) {
    const auto former = hn::LoadU(d, state.peaks + column);
    auto peaks = former;
    for (int64_t place = column; place < size.count(); place += size.columns) {
      auto scores = hn::Mul(hn::LoadU(d, products + place), hn::Set(d, scale));
      if (bias != nullptr) scores = biased(scores, bias + place);
      // A NaN may or may not become the peak. It spoils the total either way.
      peaks = hn::Max(peaks, scores);
      hn::StoreU(scores, d, products + place);
    }
    hn::StoreU(peaks, d, state.peaks + column);

    const auto origin = hn::IfThenZeroElse(hn::Eq(peaks, hn::Set(d, hidden)), peaks);
    for (int64_t place = column; place < size.count(); place += size.columns)
      hn::StoreU(hn::Sub(hn::LoadU(d, products + place), origin), d, products + place);
    std::array<float, lanes<Floats>> decay;
    hn::StoreU(hn::Sub(former, origin), d, decay.data());
    exponentiate(decay.data(), lanes<Floats>);
    scale_column(state.totals + column, {1, size.columns}, hn::LoadU(d, decay.data()));
    scale_column(state.sums + column, {state.features, size.columns}, hn::LoadU(d, decay.data()));
  }

  exponentiate(products, size.count());
  for (int64_t column = 0; column < size.columns; column += lanes<Floats>) {
    auto totals = hn::Zero(d);
    for (int64_t place = column; place < size.count(); place += size.columns)
      totals = hn::Add(totals, hn::LoadU(d, products + place));
    hn::StoreU(hn::Add(totals, hn::LoadU(d, state.totals + column)), d, state.totals + column);
  }
}

HWY_FLATTEN void weigh_row(float* products, const float* bias, int64_t count, float scale,
                           RunningSoftmax state) {
  const Floats d;
  auto peaks = hn::Set(d, *state.peaks);
  for (int64_t k = 0; k < count; k += lanes<Floats>) {
    const auto scores = biased(hn::Mul(hn::LoadU(d, products + k), hn::Set(d, scale)), bias + k);
    peaks = hn::Max(peaks, scores);
    hn::StoreU(scores, d, products + k);
  }
  const float peak = hn::GetLane(hn::MaxOfLanes(d, peaks));
  const float origin = peak == hidden ? 0 : peak;
  for (int64_t k = 0; k < count; ++k) products[k] -= origin;
  exponentiate(products, count);

  auto totals = hn::Zero(d);
  for (int64_t k = 0; k < count; k += lanes<Floats>)
    totals = hn::Add(totals, hn::LoadU(d, products + k));
  const float decay = function::series::normal_exp(*state.peaks - origin);
  for (int64_t k = 0; k < state.features; ++k) state.sums[k] *= decay;
  *state.totals = *state.totals * decay + hn::GetLane(hn::SumOfLanes(d, totals));
  *state.peaks = peak;
}

void finish(RunningSoftmax state, int64_t columns) {
  const Floats d;
  for (int64_t column = 0; column < columns; column += lanes<Floats>) {
    const auto totals = hn::LoadU(d, state.totals + column);
    scale_column(state.sums + column, {state.features, columns},
                 hn::IfThenZeroElse(hn::Eq(totals, hn::Zero(d)), hn::Div(hn::Set(d, 1), totals)));
  }
}

void drop(float* __restrict values, const float* __restrict kept, int64_t count, float factor) {
  for (int64_t k = 0; k < count; ++k) values[k] *= kept[k] * factor;
}

void dot_columns(float* dots, const float* a, const float* b, BlockSize size) {
  const Floats d;
  for (int64_t column = 0; column < size.columns; column += lanes<Floats>) {
    auto sums = hn::Zero(d);
    for (int64_t place = column; place < size.count(); place += size.columns)
      sums = hn::MulAdd(hn::LoadU(d, a + place), hn::LoadU(d, b + place), sums);
    hn::StoreU(sums, d, dots + column);
  }
}

HWY_FLATTEN void differentiate(float* products, float* slopes, const float* bias, BlockSize size,
                               float scale, SoftmaxStatistics statistics) {
  const Floats d;
  for (int64_t column = 0; column < size.columns; column += lanes<Floats>) {
    const auto peaks = hn::LoadU(d, statistics.peaks + column);
    for (int64_t place = column; place < size.count(); place += size.columns) {
      auto scores = hn::Mul(hn::LoadU(d, products + place), hn::Set(d, scale));
      if (bias != nullptr) scores = biased(scores, bias + place);
      hn::StoreU(hn::Sub(scores, peaks), d, products + place);
    }
  }
  exponentiate(products, size.count());
  for (int64_t column = 0; column < size.columns; column += lanes<Floats>) {
    const auto totals = hn::LoadU(d, statistics.totals + column);
    const auto sees_nothing = hn::Eq(totals, hn::Zero(d));
    const auto shares = hn::Div(hn::Set(d, 1), totals);
    const auto means = hn::LoadU(d, statistics.means + column);
    for (int64_t place = column; place < size.count(); place += size.columns) {
      const auto weights =
          hn::IfThenZeroElse(sees_nothing, hn::Mul(hn::LoadU(d, products + place), shares));
      hn::StoreU(weights, d, products + place);
      hn::StoreU(hn::Mul(hn::Sub(hn::LoadU(d, slopes + place), means),
                         hn::Mul(weights, hn::Set(d, scale))),
                 d, slopes + place);
    }
  }
}

constexpr ScoreKernels kernels{hide,   is_all_hidden, weigh,       weigh_row,
                               finish, drop,          dot_columns, differentiate};

}  // namespace

const ScoreKernels* find_score_kernels() { return &kernels; }

}  // namespace foothill::cpu::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foothill::cpu::simd {

HWY_EXPORT(find_score_kernels);

const ScoreKernels& score_kernels() { return *HWY_DYNAMIC_DISPATCH(find_score_kernels)(); }

}  // namespace foothill::cpu::simd
#endif
