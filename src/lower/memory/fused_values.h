#pragma once

#include <vector>

#include "lower/memory/touch.h"

namespace foothill::lower {

/// Turns steps into the values of a Fused step, by keeping track of what each view would hold.
class FusedValues {
 public:
  FusedValues(const Plan& plan, const Shape& shape, AxisSet line_axes);

  /// Whether there is room for a step, and whatever it shares with earlier ones it shares element
  /// for element.
  bool admits(const std::vector<Touch>& touches) const;
  bool shares_a_view_with(const std::vector<Touch>& touches) const;
  bool conflicts_with(const std::vector<Touch>& touches) const;

  void add(const Formula& formula, const View& output);
  /// Along the lines.
  void add(const Reduce& step);
  void add_to_totals(const Reduce& step, const View& totals);

  /// Stores only the temporaries that are still needed.
  Fused finish(FunctionRef<bool(BufferId)> is_needed) &&;

 private:
  struct Place {
    View view;
    Touch touch;
    /// What it holds, for each element and for each line, or -1.
    std::array<int, 2> values{-1, -1};

    bool is_written() const { return touch.kind != Touch::Kind::read; }
    bool is_at(const Touch& other) const;
  };

  Place& place_of(const View& view);
  int push(const Fused::Value& value);
  int read(const View& view);
  void write(int value, const View& view);
  int converted(int value, ElementType from, ElementType to);
  int constant(const Scalar& scalar, bool is_per_line);
  template <typename Function>
  int apply(InlineVector<int, max_arity> operands);
  /// Takes a function of FLOAT apart into plain arithmetic, which is what fuses best.
  std::optional<int> expanded(FunctionId id, const InlineVector<int, max_arity>& x);
  int evaluate(const Formula& formula);
  /// As FLOAT, and whether they are to be added as DOUBLE.
  std::pair<int, bool> terms_of(const Reduce& step);

  const Plan& plan_;
  Shape shape_;
  Fused fused_;
  std::vector<Place> places_;
};

/// Whether a Fused step can do this kind of reduction.
bool is_fusible(const Reduce& step);

/// Whether it comes apart into several sums, products and quotients of FLOAT.
bool is_plain_arithmetic(const Formula& formula);

}  // namespace foothill::lower
