#pragma once

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "fuzz/program.h"

namespace foothill::fuzz {

/// An argument, which converts to the type of its parameter.
struct Word {
  void* pointer = nullptr;
  int64_t integer = 0;
  double real = 0;

  template <typename T>
  operator T() const {
    if constexpr (std::is_pointer_v<T>) {
      return static_cast<T>(pointer);
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(real);
    } else {
      return static_cast<T>(integer);
    }
  }
};

struct Parameter {
  std::string_view name;
  /// Its C type, without const.
  std::string_view type;
  bool optional;
  /// The names of the element types that it accepts, with spaces between.
  std::string_view element_types;
};

struct Operator {
  std::string_view name;
  std::vector<Parameter> parameters;
  aclnnStatus (*plan)(const Word* arguments, uint64_t* workspace_size, aclOpExecutor** executor);
  aclnnStatus (*launch)(void*, uint64_t, aclOpExecutor*, aclrtStream);
};

/// operator_table.py writes the definition.
std::span<const Operator> operators();

}  // namespace foothill::fuzz
