#include <algorithm>
#include <cmath>

#include "plan/functions/sampling.h"
#include "plan/neighbours.h"
#include "plan/weighting.h"

namespace foothill {
namespace {

using Terms = std::vector<Weighting::Term>;

/// A place that may be far outside, or NaN.
int64_t limited(double place, int64_t lowest, int64_t highest) {
  if (!(place > static_cast<double>(lowest))) return lowest;
  return place < static_cast<double>(highest) ? static_cast<int64_t>(place) : highest;
}

/// When an axis shrinks, the filter widens to take in every source.
void without_aliasing(const Weighting& axis, const Interpolation& how, int64_t k, Terms& terms) {
  const bool is_cubic = how.filter == Filter::antialiased_cubic;
  const double step = step_of(axis, how);
  const double width = std::max(step, 1.0);
  const double reach = is_cubic ? 2 * width : width;
  const double centre = step * (k + 0.5);
  const int64_t end = limited(centre + reach + 0.5, 0, axis.sources);
  const size_t earlier = terms.size();
  double total = 0;
  for (int64_t source = limited(centre - reach + 0.5, 0, axis.sources); source < end; ++source) {
    const double distance = (source + 0.5 - centre) / width;
    terms.push_back({{source, 1},
                     is_cubic ? function::CubicWeight::apply(distance, -0.5)
                              : std::max(1 - std::abs(distance), 0.0)});
    total += terms.back().weight;
  }
  for (Weighting::Term& term : std::span(terms).subspan(earlier))
    term.weight = total == 0 ? 0 : term.weight / total;
}

}  // namespace

void Weighting::append_terms(int64_t target, Terms& terms) const {
  if (const auto* averaging = std::get_if<Averaging>(&kind)) {
    const Span window = AxisWindows{sources, targets, averaging->slide}.at(target);
    return terms.push_back({window, 1.0 / divisor(target)});
  }
  if (const auto* extension = std::get_if<Extension>(&kind)) {
    const int64_t place = target - extension->before;
    const int64_t last = sources - 1;
    const int64_t source = extension->mirrors ? last - std::abs(last - std::abs(place))
                                              : std::clamp<int64_t>(place, 0, last);
    return terms.push_back({{source, 1}, 1});
  }
  if (picks_nearest()) return terms.push_back({{nearest_source(target), 1}, 1});
  const auto& how = std::get<Interpolation>(kind);
  if (!Neighbours::describe(how)) return without_aliasing(*this, how, target, terms);
  Neighbours(*this, how).for_each(target, [&](int64_t source, double weight) {
    terms.push_back({{source, 1}, weight});
  });
}

bool Weighting::is_identity() const {
  if (sources != targets) return false;
  if (const auto* extension = std::get_if<Extension>(&kind)) return extension->before == 0;
  if (const auto* averaging = std::get_if<Averaging>(&kind))
    return (!averaging->slide || averaging->slide->is_identity()) && divisor(0) == 1;
  return std::get<Interpolation>(kind).filter == Filter::linear ||
         (picks_nearest() && only_repeats());
}

double Weighting::pairs() const {
  Terms terms;
  append_terms(targets / 2, terms);
  double each = 0;
  for (const Term& term : terms) each += static_cast<double>(term.sources.count);
  return each * static_cast<double>(targets);
}

bool Weighting::picks_nearest() const {
  const auto* how = std::get_if<Interpolation>(&kind);
  return how != nullptr && how->filter <= Filter::nearest_exact;
}

bool Weighting::only_repeats() const {
  const double scale = std::get<Interpolation>(kind).scale;
  return (targets == sources || targets == 2 * sources) &&
         (!(scale > 0) || scale * sources == targets);
}

int64_t Weighting::nearest_source(int64_t target) const {
  if (only_repeats()) return targets == sources ? target : target / 2;
  const auto [shift, step] = nearest_line();
  return limited((static_cast<float>(target) + shift) * step, 0, sources - 1);
}

std::pair<float, float> Weighting::nearest_line() const {
  const auto& how = std::get<Interpolation>(kind);
  // PyTorch's step is a FLOAT here, and that decides ties.
  const float step = how.scale > 0 ? static_cast<float>(1 / how.scale)
                                   : static_cast<float>(sources) / static_cast<float>(targets);
  return {how.filter == Filter::nearest ? 0 : 0.5F, step};
}

int64_t Weighting::divisor(int64_t target) const {
  const auto& [slide, counts_padding, fixed_divisor] = std::get<Averaging>(kind);
  if (fixed_divisor != 0) return fixed_divisor;
  if (!counts_padding) return AxisWindows{sources, targets, slide}.at(target).count;
  return std::min(slide->taps, sources + slide->before - slide->place(0, target));
}

}  // namespace foothill
