// Usage: foothill_seeded_fuzz [PROGRAMS [FIRST_SEED]]
// libFuzzer's own runs follow the timing of threads, even from one seed. These are the same each
// time.

#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <set>
#include <string>

#include "fuzz/operator_table.h"

int main(int count, char** words) {
  const int programs = count > 1 ? std::stoi(words[1]) : 3000;
  const int first_seed = count > 2 ? std::stoi(words[2]) : 0;
  std::set<std::string_view> never_launched;
  for (const auto& op : foothill::fuzz::operators()) never_launched.insert(op.name);
  const size_t all = never_launched.size();

  std::vector<uint8_t> bytes(2048);
  for (int seed = first_seed; seed < first_seed + programs; ++seed) {
    std::ranges::generate(bytes, std::mt19937(seed));
    for (const std::string_view name : foothill::fuzz::run_program(bytes))
      never_launched.erase(name);
  }
  fmt::print("Never launched, of {}: {}\n", all, fmt::join(never_launched, " "));
  // A fuzzer whose calls are all refused would find nothing.
  return never_launched.size() < all / 5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
