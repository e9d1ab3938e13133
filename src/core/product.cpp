#include "core/product.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace foothill {
namespace {

constexpr std::string_view ascend950_prefix = "Ascend950";

struct Line {
  std::string_view name;
  std::array<std::string_view, 7> socs;
};

constexpr std::array<Line, product_count> lines{{
    {"Ascend 950", {}},
    {"Atlas A3",
     {"Ascend910_9391", "Ascend910_9392", "Ascend910_9381", "Ascend910_9382", "Ascend910_9372",
      "Ascend910_9362", "Ascend910_9363"}},
    {"Atlas A2",
     {"Ascend910B1", "Ascend910B2", "Ascend910B2C", "Ascend910B3", "Ascend910B4", "Ascend910B4-1"}},
    {"Atlas 200I/500 A2", {"Ascend310B1", "Ascend310B2", "Ascend310B3", "Ascend310B4"}},
    {"Atlas inference series",
     {"Ascend310P1", "Ascend310P2", "Ascend310P3", "Ascend310P4", "Ascend310P5", "Ascend310P7"}},
    {"Atlas training series",
     {"Ascend910A", "Ascend910B", "Ascend910ProA", "Ascend910ProB", "Ascend910PremiumA"}},
}};

}  // namespace

std::string describe(Product product) {
  return std::string(lines[static_cast<size_t>(product)].name);
}

std::optional<Product> product_of_soc(std::string_view soc) {
  if (soc.empty()) return std::nullopt;
  if (soc.starts_with(ascend950_prefix)) return Product::ascend950;
  for (size_t index = 0; index < lines.size(); ++index) {
    if (std::ranges::count(lines[index].socs, soc) > 0) return static_cast<Product>(index);
  }
  return std::nullopt;
}

std::string known_socs() {
  std::string text;
  for (const Line& line : lines) {
    for (const std::string_view soc : line.socs) {
      if (!soc.empty()) text += fmt::format("{}, ", soc);
    }
  }
  return fmt::format("{}or a name that starts with {}", text, ascend950_prefix);
}

}  // namespace foothill
