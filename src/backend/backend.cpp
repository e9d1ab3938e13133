#include "backend/backend.h"

#include <memory>
#include <vector>

#include "plan/aliasing.h"

namespace foothill {

void execute(Plan& plan, Runner& runner) {
  protect_aliased_inputs(plan);

  const auto release = [&](std::byte* memory) { runner.release(memory); };
  std::vector<std::unique_ptr<std::byte, decltype(release)>> temporaries;
  for (Buffer& buffer : plan.buffers()) {
    if (buffer.role != Buffer::Role::temporary || buffer.bytes == 0) continue;
    temporaries.emplace_back(nullptr, release).reset(runner.allocate(buffer.bytes));
    buffer.address = temporaries.back().get();
  }

  for (const Step& step : plan.steps()) runner.run(step, plan);
}

}  // namespace foothill
