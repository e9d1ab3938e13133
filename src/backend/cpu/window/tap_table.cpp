#include "backend/cpu/window/tap_table.h"

#include <algorithm>
#include <numeric>

#include "plan/neighbours.h"

namespace foothill::cpu {
namespace {

/// From the lowest source of some terms to the highest. With none, it is past all `sources`.
Span reach_of(std::span<const Weighting::Term> terms, int64_t sources) {
  int64_t first = sources;
  int64_t end = 0;
  for (const auto& [run, weight] : terms) {
    first = std::min(first, run.first);
    end = std::max(end, run.first + run.count);
  }
  return {first, std::max<int64_t>(end - first, 0)};
}

/// The targets that may have a term among some sources.
Span targets_reaching(const Weighting& weighting, Span sources) {
  if (sources.count == weighting.sources) return {0, weighting.targets};
  const int64_t end = sources.first + sources.count;
  if (const auto* extension = std::get_if<Extension>(&weighting.kind)) {
    // A border reaches no further into the sources than it is wide.
    const int64_t after = weighting.targets - weighting.sources - extension->before;
    const auto target_of = [&](int64_t source) {
      return std::clamp<int64_t>(source + extension->before, 0, weighting.targets);
    };
    const int64_t first = sources.first <= extension->before ? 0 : target_of(sources.first);
    return {first, (end >= weighting.sources - after ? weighting.targets : target_of(end)) - first};
  }

  // In the other kinds, a later target has no earlier sources.
  std::vector<Weighting::Term> terms;
  const auto count_targets = [&](FunctionRef<bool(Span)> comes_before) {
    int64_t low = 0;
    for (int64_t high = weighting.targets; low < high;) {
      const int64_t middle = std::midpoint(low, high);
      terms.clear();
      weighting.append_terms(middle, terms);
      if (comes_before(reach_of(terms, weighting.sources))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  };
  const int64_t first =
      count_targets([&](Span reach) { return reach.first + reach.count <= sources.first; });
  return {first, count_targets([&](Span reach) { return reach.first < end; }) - first};
}

}  // namespace

void TapTable::tabulate(const Weighting& weighting, bool transposed, Span outputs) {
  const auto* interpolation = std::get_if<Interpolation>(&weighting.kind);
  const bool only_sums = !transposed && std::holds_alternative<Averaging>(weighting.kind);
  const Span targets = transposed ? targets_reaching(weighting, outputs) : outputs;
  Lists& lists = transposed ? untransposed_ : lists_;
  lists.ends.resize(targets.count);
  const Span sources =
      interpolation != nullptr && Neighbours::describe(*interpolation) && targets.count > 0
          ? list_neighbours(weighting, targets, lists)
          : list_terms(weighting, targets, only_sums, lists);
  outputs_ = outputs;
  inputs_ = transposed ? targets : sources;
  if (transposed) transpose(sources.first);
  divisors_.resize(only_sums ? outputs.count : 0);
  for (int64_t target = outputs.first; float& divisor : divisors_)
    divisor = static_cast<float>(weighting.divisor(target++));
}

/// A long signal has a table as large as itself, so this must be quick.
Span TapTable::list_neighbours(const Weighting& weighting, Span targets, Lists& lists) {
  const Neighbours neighbours(weighting, std::get<Interpolation>(weighting.kind));
  int64_t first = weighting.sources;
  neighbours.for_each(targets.first,
                      [&](int64_t source, double) { first = std::min(first, source); });
  lists.taps.resize(targets.count * neighbours.count());
  simd::Tap* next = lists.taps.data();
  for (int64_t k = 0; k < targets.count; ++k) {
    neighbours.for_each(targets.first + k, [&](int64_t source, double weight) {
      next->row = static_cast<int32_t>(source - first);
      next++->weight = static_cast<float>(weight);
    });
    lists.ends[k] = static_cast<int32_t>(k + 1) * neighbours.count();
  }
  return {first, lists.taps.back().row + 1};
}

Span TapTable::list_terms(const Weighting& weighting, Span targets, bool only_sums, Lists& lists) {
  std::vector<Weighting::Term> terms;
  terms.reserve(targets.count);
  int32_t count = 0;
  for (int64_t k = 0; k < targets.count; ++k) {
    const size_t earlier = terms.size();
    weighting.append_terms(targets.first + k, terms);
    for (const Weighting::Term& term : std::span(terms).subspan(earlier))
      count += static_cast<int32_t>(term.sources.count);
    lists.ends[k] = count;
  }
  const Span sources = reach_of(terms, weighting.sources);
  lists.taps.resize(count);
  for (simd::Tap* next = lists.taps.data(); const auto& [run, weight] : terms) {
    for (int64_t source = run.first; source < run.first + run.count; ++source) {
      next->row = static_cast<int32_t>(source - sources.first);
      next++->weight = only_sums ? 1 : static_cast<float>(weight);
    }
  }
  return sources;
}

/// Sorts the taps by their sources, by counting.
void TapTable::transpose(int64_t first_source) {
  lists_.ends.assign(outputs_.count, 0);
  const std::span ends(lists_.ends);
  const std::span<const simd::Tap> given(untransposed_.taps);
  const int64_t shift = first_source - outputs_.first;
  for (const simd::Tap tap : given) {
    if (const size_t output = tap.row + shift; output < ends.size()) ++ends[output];
  }
  lists_.taps.resize(std::reduce(ends.begin(), ends.end()));
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0);
  const std::span taps(lists_.taps);
  for (int32_t input = 0, k = 0; const int32_t end : untransposed_.ends) {
    for (; k < end; ++k) {
      if (const size_t output = given[k].row + shift; output < ends.size())
        taps[ends[output]++] = {input, given[k].weight};
    }
    ++input;
  }
}

}  // namespace foothill::cpu
