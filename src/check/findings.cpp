#include "check/findings.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <system_error>

#include "check/source_lines.h"

namespace foothill::check {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 9> kind_names{
    "out-of-bounds", "use-after-free", "uninitialized", "race", "missing-sync",
    "host-access",   "bad-handle",     "leak",          "order"};

Json json_of(const Party& party, const Place& place) {
  Json lines = Json::array();
  for (const auto& [file, number] : place.lines)
    lines.push_back({{"file", file}, {"line", number}});
  return {{"role", party.role},
          {"call", party.origin.function},
          {"module", place.module},
          {"offset", place.offset},
          {"lines", lines}};
}

}  // namespace

Parties launch_of(const Plan& plan, const Origin& submitter) {
  if (submitter.caller == plan.launch().caller && submitter.function == plan.launch().function)
    return {{plan.is_transfer() ? "called" : "launched", submitter}};
  return {{"captured", plan.launch()}, {"replayed", submitter}};
}

Findings::Findings(std::string_view ignored, const std::string& json_path) {
  std::istringstream names{std::string(ignored)};
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    const auto* found = std::ranges::find(kind_names, name);
    if (found == kind_names.end()) {
      fail(Status::invalid_argument,
           "FOOTHILL_CHECK_OFF has \"{}\"; expected some of {}, with commas between", name,
           fmt::to_string(fmt::join(kind_names, ", ")));
    }
    ignored_.set(found - kind_names.begin());
  }
  if (json_path.empty()) return;
  json_ = std::fopen(json_path.c_str(), "ae");
  if (json_ == nullptr) {
    fail(Status::invalid_argument, "FOOTHILL_CHECK_JSON is \"{}\", which cannot be written: {}",
         json_path, std::generic_category().message(errno));
  }
  // Each line is one write, so that several processes can share the file.
  std::setvbuf(json_, nullptr, _IONBF, 0);
}

void Findings::report(const Finding& finding) {
  if (!wants(finding.kind)) return;
  const Origin& call = finding.parties.front().origin;
  const std::scoped_lock lock(mutex_);
  if (!sites_.emplace(finding.kind, call.caller, call.function, finding.argument).second) return;

  const bool is_error = finding.kind < Kind::leak;
  ++(is_error ? errors_ : warnings_);
  const std::string_view severity = is_error ? "error" : "warning";
  const std::string_view kind = kind_names[static_cast<size_t>(finding.kind)];
  std::string text =
      fmt::format("foothill: {}[{}]: {}: {}\n", severity, kind, call.function, finding.message);
  Json sites = Json::array();
  for (const Party& party : finding.parties) {
    const Place place = place_before(party.origin.caller);
    const bool is_first = sites.empty();
    text += fmt::format("  {}{}{} at {}\n", party.role, is_first ? "" : " by ",
                        is_first ? "" : party.origin.function, describe(place));
    sites.push_back(json_of(party, place));
  }
  std::fputs(text.c_str(), stderr);
  if (json_ == nullptr) return;
  const Json line{{"severity", severity},       {"kind", kind},
                  {"call", call.function},      {"argument", finding.argument},
                  {"message", finding.message}, {"sites", sites}};
  std::fputs((line.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n").c_str(), json_);
}

void Findings::refuse(const Finding& finding) {
  report(finding);
  if (!wants(finding.kind)) return;
  has_refused_ = true;
  throw Error(Status::invalid_operand, finding.message);
}

void Findings::exiting() {
  const std::scoped_lock lock(mutex_);
  if (errors_ + warnings_ == 0) return;
  fmt::print(stderr, "foothill: the checker found {} error{} and {} warning{}\n", errors_,
             errors_ == 1 ? "" : "s", warnings_, warnings_ == 1 ? "" : "s");
  if (errors_ == 0) return;
  // This is the only way to change the status, and it flushes nothing.
  std::cout.flush();
  std::fflush(nullptr);
  _exit(EXIT_FAILURE);
}

}  // namespace foothill::check
