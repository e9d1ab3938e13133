#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "fuzz/operator_table.h"

namespace foothill::fuzz {

/// What is passed for one parameter of an operator.
class Argument {
 public:
  /// It is often like `model`, an earlier tensor of the call, as most operators demand.
  Argument(const Parameter& parameter, const Argument* model, Choices& choices);

  std::string_view name() const { return parameter_->name; }
  bool is_tensor() const { return !absent_ && parameter_->type.starts_with("aclTensor"); }

  /// Whether the call is certain to be long, as a tensor has very many elements.
  bool is_vast() const;

  /// Takes what a refusal says was expected, or else tries something new.
  void mend(std::string_view refusal, Choices& choices);

  /// Creates the descriptors and the memory, unless they exist.
  Word realise(Program& program);

 private:
  void draw(const Argument* model, Choices& choices);
  Word create(Program& program) const;

  const Parameter* parameter_;
  bool absent_ = false;
  aclDataType type_ = ACL_FLOAT;
  /// A tensor's shape, or an array's values.
  std::vector<int64_t> numbers_;
  Word plain_;
  std::optional<Word> realised_;
};

}  // namespace foothill::fuzz
