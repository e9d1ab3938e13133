// Blind arguments seldom get past an operator's checks. But a refusal names an argument and what
// was expected of it, so the call is mended and tried again.

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/argument.h"

namespace foothill::fuzz {
namespace {

constexpr int most_attempts = 12;

std::vector<Argument> draw_arguments(const Operator& op, Choices& choices) {
  std::vector<Argument> arguments;
  arguments.reserve(op.parameters.size());
  const Argument* model = nullptr;
  for (const Parameter& parameter : op.parameters) {
    const Argument& added = arguments.emplace_back(parameter, model, choices);
    if (added.is_tensor() && (model == nullptr || choices.one_in(4))) model = &added;
  }
  return arguments;
}

Argument& blamed(std::vector<Argument>& arguments, const std::string& refusal, Choices& choices) {
  const auto place = [&](const Argument& argument) {
    return refusal.find(fmt::format("`{}`", argument.name()));
  };
  Argument& first_named = *std::ranges::min_element(arguments, {}, place);
  const bool is_clear = place(first_named) != std::string::npos && !choices.one_in(16);
  return is_clear ? first_named : arguments[choices.below(arguments.size())];
}

/// So that no later call launches work that is long by right.
void discard_vast(Program& program, std::vector<Argument>& arguments) {
  for (Argument& argument : arguments) {
    if (!argument.is_vast()) continue;
    const AnyHandle handle{argument.realise(program).pointer};
    program.destroy(Kind::tensor, handle);
    program.destroy(Kind::tensor_list, handle);
  }
}

}  // namespace

std::string_view call_operator(Program& program) {
  Choices& choices = program.choices;
  const int64_t high = choices.below(256);
  const Operator& op = operators()[(high * 256 + choices.below(256)) % operators().size()];
  std::vector<Argument> arguments = draw_arguments(op, choices);

  aclOpExecutor* executor = nullptr;
  uint64_t workspace_size = 0;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    std::vector<Word> words;
    words.reserve(arguments.size());
    for (Argument& argument : arguments) words.push_back(argument.realise(program));
    const bool planned = program.note(op.plan(words.data(), &workspace_size, &executor));
    const std::string refusal = program.explanation();
    discard_vast(program, arguments);
    if (planned) break;
    blamed(arguments, refusal, choices).mend(refusal, choices);
  }
  if (executor == nullptr) return {};
  if (std::ranges::any_of(arguments, &Argument::is_vast)) {
    program.destroy(Kind::executor, {executor});
    return {};
  }

  program.keep(Kind::executor, executor);
  if (choices.one_in(4)) program.note(aclSetAclOpExecutorRepeatable(executor));
  void* workspace = workspace_size > 0 ? program.allocate(workspace_size) : nullptr;
  const AnyHandle stream = choices.one_in(2) ? program.any(Kind::stream) : AnyHandle();
  return program.note(op.launch(workspace, workspace_size, executor, stream)) ? op.name : "";
}

}  // namespace foothill::fuzz
