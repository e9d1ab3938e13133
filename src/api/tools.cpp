#include "api/tools.h"

#include <pthread.h>

#include <memory>
#include <vector>

#include "check/checker.h"
#include "trace/profile.h"
#include "trace/trace_file.h"

namespace foothill::api {
namespace {

bool install_observers() {
  const runtime::ToolSettings settings = runtime::read_tool_settings();
  std::vector<std::unique_ptr<runtime::Observer>> profilers;
  if (!settings.trace_path.empty())
    profilers.push_back(trace::make_trace_file(settings.trace_path));
  if (settings.profiles) profilers.push_back(trace::make_profile());
  std::vector<runtime::Observer*> observers;
  if (settings.checks) observers = check::start(settings);
  for (auto& profiler : profilers) observers.insert(observers.begin(), profiler.release());
  if (observers.empty()) return false;

  runtime::observation = {*new std::vector(observers), settings.checks};
  // The findings, the leaks and the trace are the parent's.
  pthread_atfork(nullptr, nullptr, [] { runtime::observation.observers = {}; });
  return true;
}

/// It runs after the destructors of the program, and of every library that uses this one.
[[gnu::destructor]] void finish_tools() { runtime::notify(&runtime::Observer::exiting); }

}  // namespace

void start_tools() { [[maybe_unused]] static const bool installed = install_observers(); }

}  // namespace foothill::api
