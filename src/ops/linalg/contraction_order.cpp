#include "ops/linalg/contraction_order.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>

#include "core/shape.h"

namespace foothill::ops {
namespace {

/// The search takes 3 to the power of this many steps.
constexpr size_t most_searched_terms = 6;

/// Storing an element and reading it again takes as long as this many multiplications.
constexpr double stored_element_cost = 16;

class OrderFinder {
 public:
  OrderFinder(std::vector<LabelSet> terms, LabelSet output, const LabelExtents& extents)
      : terms_(std::move(terms)), output_(output), extents_(extents), left_(terms_.size()) {
    std::iota(left_.begin(), left_.end(), 0);
  }

  std::vector<Contraction> order() && {
    while (left_.size() > most_searched_terms) contract_greedily();
    search();
    return std::move(order_);
  }

 private:
  double size_of(LabelSet labels) const {
    double size = 1;
    for (; labels != 0; labels &= labels - 1) size *= extents_[std::countr_zero(labels)];
    return size;
  }

  /// A term with more axes than a view can have is a last resort.
  double stored_size(LabelSet labels) const {
    return size_of(labels) * (std::popcount(labels) > max_axes ? 1e30 : 1);
  }

  /// Takes the pair that frees the most memory. Only the two smallest terms with each label are
  /// tried, and the two smallest of all.
  void contract_greedily() {
    struct Holder {
      double size = std::numeric_limits<double>::infinity();
      std::optional<size_t> term;
    };
    std::array<std::array<Holder, 2>, 65> smallest;
    // The labels that at least one, two and three terms have.
    std::array<LabelSet, 3> held{};
    for (const size_t term : left_) {
      const Holder own{size_of(terms_[term]), term};
      const auto offer = [&](std::array<Holder, 2>& two) {
        if (!two[1].term || own.size < two[1].size) two[1] = own;
        if (!two[0].term || own.size < two[0].size) std::swap(two[0], two[1]);
      };
      for (LabelSet rest = terms_[term]; rest != 0; rest &= rest - 1)
        offer(smallest[std::countr_zero(rest)]);
      offer(smallest.back());
      held = {held[0] | terms_[term], held[1] | (held[0] & terms_[term]),
              held[2] | (held[1] & terms_[term])};
    }

    std::optional<Contraction> best;
    double least_growth = 0;
    for (const auto& [a, b] : smallest) {
      if (!b.term) continue;
      const LabelSet either = terms_[*a.term] | terms_[*b.term];
      const LabelSet both = terms_[*a.term] & terms_[*b.term];
      const LabelSet kept = either & (output_ | held[2] | (held[1] & ~both));
      const double growth = stored_size(kept) - a.size - b.size;
      if (best && !(growth < least_growth)) continue;
      best = {std::min(*a.term, *b.term), std::max(*a.term, *b.term), kept};
      least_growth = growth;
    }
    order_.push_back(*best);
    terms_[best->first] = best->kept;
    std::erase(left_, best->second);
  }

  /// Finds the best way to split each subset of the terms, from the small ones up.
  void search() {
    const unsigned all = (1U << left_.size()) - 1;
    std::array<LabelSet, subsets> labels{};
    for (unsigned set = 1; set <= all; ++set)
      labels[set] = labels[set & (set - 1)] | terms_[left_[std::countr_zero(set)]];

    std::array<double, subsets> costs{};
    for (unsigned set = 1; set <= all; ++set) {
      kept_[set] = labels[set] & (output_ | labels[all ^ set]);
      const unsigned others = set & (set - 1);
      for (unsigned second = others; second != 0; second = (second - 1) & others) {
        const unsigned first = set ^ second;
        const double cost = costs[first] + costs[second] + size_of(kept_[first] | kept_[second]);
        if (second != others && !(cost <= costs[set])) continue;
        costs[set] = cost;
        second_parts_[set] = second;
      }
      if (others != 0) costs[set] += stored_element_cost * stored_size(kept_[set]);
    }
    contract(all);
  }

  /// Returns the term that holds the product.
  size_t contract(unsigned set) {
    if (std::has_single_bit(set)) return left_[std::countr_zero(set)];
    const size_t first = contract(set ^ second_parts_[set]);
    const size_t second = contract(second_parts_[set]);
    order_.push_back({first, second, kept_[set]});
    return first;
  }

  static constexpr size_t subsets = 1 << most_searched_terms;

  std::vector<LabelSet> terms_;
  LabelSet output_;
  const LabelExtents& extents_;
  /// The terms that are not yet part of an earlier one, in order.
  std::vector<size_t> left_;
  std::vector<Contraction> order_;
  std::array<LabelSet, subsets> kept_{};
  std::array<unsigned, subsets> second_parts_{};
};

}  // namespace

std::vector<Contraction> contraction_order(std::vector<LabelSet> terms, LabelSet output,
                                           const LabelExtents& extents) {
  return OrderFinder(std::move(terms), output, extents).order();
}

}  // namespace foothill::ops
