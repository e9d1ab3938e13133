#pragma once

namespace foothill {

/// A call of the API. As a default argument, it describes the function that leaves it out.
struct Origin {
  const char* function = "";
  /// Where the call returns to, in the program.
  const void* caller = nullptr;

  static Origin here(const char* function = __builtin_FUNCTION(),
                     const void* caller = __builtin_return_address(0)) {
    return {function, caller};
  }
};

}  // namespace foothill
