#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace foothill::ops {

/// A bit for each of up to 64 labels.
using LabelSet = uint64_t;
using LabelExtents = std::array<double, 64>;

/// Two terms are multiplied, and summed over the labels that are not kept.
struct Contraction {
  size_t first;
  size_t second;
  LabelSet kept;
};

/// A cheap way to multiply terms two at a time. Each product takes the place of its first term, and
/// the last is term 0. For a few terms it is the cheapest by our estimate.
std::vector<Contraction> contraction_order(std::vector<LabelSet> terms, LabelSet output,
                                           const LabelExtents& extents);

}  // namespace foothill::ops
