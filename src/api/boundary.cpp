#include "api/boundary.h"

#include <new>
#include <optional>

#include "api/tools.h"
#include "runtime/messages.h"
#include "runtime/observer.h"

namespace foothill::api {
namespace {

/// Correct programs meet these as answers, so they are printed only when more than errors are.
bool is_routine(Status status, std::string_view function) {
  return status == Status::repeated_init || status == Status::report_timeout ||
         status == Status::stream_timeout || status == Status::thread_subscription ||
         function == "aclrtGetDevice" || function == "aclrtGetCurrentContext" ||
         (status == Status::unreadable_file && function.starts_with("aclsysGet"));
}

Status as_acl(Status status) {
  const bool about_argument = status == Status::null_operand || status == Status::invalid_operand;
  return about_argument ? Status::invalid_argument : status;
}

Status as_aclnn(Status status) {
  switch (status) {
    case Status::null_operand:
    case Status::invalid_operand:
    case Status::kernel_fault:
    case Status::missing_executor: return status;
    case Status::internal: return Status::operator_internal;
    default: return Status::launch_failed;
  }
}

int32_t report(const char* function, Status status, const char* cause) noexcept {
  const auto code = static_cast<int32_t>(status);
  try {
    runtime::record_message(
        is_routine(status, function) ? runtime::LogLevel::info : runtime::LogLevel::error,
        fmt::format("{}: {} (error {})", function, cause, code));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // With no memory for the message, the code has to do.
  }
  return code;
}

int32_t guard(FunctionRef<void()> body, const Origin& call, Status (*translate)(Status)) {
  const char* function = call.function;
  try {
    start_tools();
    std::optional<runtime::CallScope> scope;
    if (runtime::is_observed()) scope.emplace(call);
    body();
    return 0;
  } catch (const Error& error) {
    return report(function, translate(error.status()), error.what());
  } catch (const std::bad_alloc&) {
    return report(function, translate(Status::out_of_memory), "the host is out of memory");
  } catch (const std::exception& error) {
    return report(function, translate(Status::internal), error.what());
  }
}

}  // namespace

int32_t acl_call(FunctionRef<void()> body, Origin call) { return guard(body, call, as_acl); }

int32_t aclnn_call(FunctionRef<void()> body, Origin call) { return guard(body, call, as_aclnn); }

int32_t refuse_unsupported(std::string_view feature, Origin call) {
  return acl_call([&] { fail(Status::not_implemented, "Foothill does not support {}", feature); },
                  call);
}

const char* recent_messages() noexcept {
  try {
    return runtime::take_messages();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace foothill::api
