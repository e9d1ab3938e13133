#include "runtime/observer.h"

#include <utility>

#include "runtime/address_space.h"
#include "runtime/settings.h"

namespace foothill::runtime {
namespace {

thread_local Origin thread_call;

class ObservedBackend final : public Backend {
 public:
  explicit ObservedBackend(const Work& work) : work_(work) {}

  std::byte* allocate(int64_t bytes) override { return backend().allocate(bytes); }
  void release(std::byte* memory) override { backend().release(memory); }
  std::string description() const override { return backend().description(); }

  void run(const Step& step, const Plan& plan) override {
    notify(&Observer::step_began, work_, step);
    backend().run(step, plan);
    notify(&Observer::step_ended, work_, step);
  }

 private:
  const Work& work_;
};

}  // namespace

constinit Observation observation;

CallScope::CallScope(const Origin& call) : outer_(std::exchange(thread_call, call)) {
  notify(&Observer::call_began, call);
}

CallScope::~CallScope() { notify(&Observer::call_ended, std::exchange(thread_call, outer_)); }

Origin current_call() { return is_observed() ? thread_call : Origin(); }

void perform(Plan& plan, const Work& work) {
  if (observation.is_strict) {
    for (Buffer& buffer : plan.buffers())
      buffer.displacement = displacement_of(reinterpret_cast<uintptr_t>(buffer.address));
  }
  if (!is_observed()) return execute(plan, backend());
  ObservedBackend observed(work);
  execute(plan, observed);
}

}  // namespace foothill::runtime
