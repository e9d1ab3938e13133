#include "fuzz/program.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  foothill::fuzz::run_program({bytes, count});
  return 0;
}
