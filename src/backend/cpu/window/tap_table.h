#pragma once

#include <vector>

#include "backend/cpu/simd/taps.h"
#include "plan/weighting.h"

namespace foothill::cpu {

/// For some neighbouring outputs of a weighting, or of its transpose, the inputs that each sums.
/// An average that is not transposed is left to be divided.
class TapTable {
 public:
  void tabulate(const Weighting& weighting, bool transposed, Span outputs);

  Span outputs() const { return outputs_; }
  /// Taps count their rows from the first of these.
  Span inputs() const { return inputs_; }
  int64_t tap_count() const { return std::ssize(lists_.taps); }
  simd::TapLists lists() const { return {lists_.taps.data(), lists_.ends}; }
  /// One for each output, or none.
  std::span<const float> divisors() const { return divisors_; }

 private:
  struct Lists {
    std::vector<simd::Tap> taps;
    std::vector<int32_t> ends;
  };

  /// These return the sources that the lists count from.
  static Span list_neighbours(const Weighting& weighting, Span targets, Lists& lists);
  static Span list_terms(const Weighting& weighting, Span targets, bool only_sums, Lists& lists);
  void transpose(int64_t first_source);

  Span outputs_{};
  Span inputs_{};
  Lists lists_;
  Lists untransposed_;
  std::vector<float> divisors_;
};

}  // namespace foothill::cpu
