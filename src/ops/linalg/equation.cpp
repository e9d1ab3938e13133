#include "ops/linalg/equation.h"

#include <algorithm>

namespace foothill::ops {
namespace {

constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view ellipsis = "...";

/// The labels of a term, with those of `hidden` axes in place of any ellipsis.
Labels expand(std::string_view term, int hidden) {
  const size_t dots = std::min(term.find(ellipsis), term.size());
  Labels labels(term.substr(0, dots));
  labels += term.substr(std::min(dots + ellipsis.size(), term.size()));
  require(labels.find_first_not_of(letters) == Labels::npos,
          "`equation` has the term '{}'; expected letters and at most one ellipsis", term);
  for (int place = 0; dots < term.size() && place < hidden; ++place)
    labels.insert(dots, 1, static_cast<char>('0' + place));
  return labels;
}

}  // namespace

Equation parse_equation(std::string_view text, TensorList tensors) {
  std::string compact(text);
  std::erase(compact, ' ');
  const size_t arrow = compact.find("->");
  std::string_view terms = std::string_view(compact).substr(0, arrow);
  const size_t count = std::ranges::count(terms, ',') + 1;
  require(count == tensors.size(), "`equation` has {} operands; expected {}, as `tensors` has",
          count, tensors.size());

  Equation equation;
  Labels used;
  int most_hidden = 0;
  for (const Tensor& tensor : tensors) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const int hidden = tensor.rank() - static_cast<int>(expand(term, 0).size());
    used += equation.inputs.emplace_back(expand(term, hidden));
    require(std::ssize(equation.inputs.back()) == tensor.rank(),
            "the term '{}' of `equation` does not fit a tensor of {}", term, tensor.shape);
    most_hidden = std::max(most_hidden, hidden);
  }

  // With no arrow, the result has the letters that occur once, in their order.
  std::string implicit(ellipsis);
  for (const char letter : letters) {
    if (std::ranges::count(used, letter) == 1) implicit += letter;
  }
  equation.output =
      expand(arrow == std::string::npos ? implicit : compact.substr(arrow + 2), most_hidden);
  for (const char label : equation.output) {
    require(used.find(label) != Labels::npos && std::ranges::count(equation.output, label) == 1,
            "`equation` has '{}' in its result; expected it once, and in some operand", label);
  }
  return equation;
}

}  // namespace foothill::ops
