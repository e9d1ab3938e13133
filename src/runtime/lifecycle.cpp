#include "runtime/lifecycle.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>
#include <system_error>

#include "runtime/context.h"
#include "runtime/messages.h"
#include "runtime/settings.h"

namespace foothill::runtime {
namespace {

std::mutex mutex;
uint64_t references = 0;

nlohmann::json read_config(const char* path) {
  if (path == nullptr || *path == '\0') return nlohmann::json::object();

  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path, "rb"), close);
  const auto refuse_unreadable = [&] {
    fail(Status::unreadable_file, "cannot read {}: {}", path,
         std::generic_category().message(errno));
  };
  if (!file) refuse_unreadable();
  try {
    nlohmann::json config = nlohmann::json::parse(file.get());
    if (!config.is_object()) {
      fail(Status::malformed_file, "{} holds a JSON {}; expected an object", path,
           config.type_name());
    }
    return config;
  } catch (const nlohmann::json::exception& error) {
    if (std::ferror(file.get()) != 0) refuse_unreadable();
    fail(Status::malformed_file, "{} is not valid JSON: {}", path, error.what());
  }
}

bool wants_shared_messages(const nlohmann::json& config) {
  const auto mode = config.find("err_msg_mode");
  if (mode == config.end() || *mode == "0" || *mode == 0) return false;
  if (*mode == "1" || *mode == 1) return true;
  fail(Status::malformed_file, R"(err_msg_mode must be "0" (per thread) or "1" (per process))");
}

/// Drops some references, or all. Returns how many remain.
uint64_t drop_references(bool all) {
  CallbackScope::refuse_waiting();
  const std::scoped_lock lock(mutex);
  if (references == 0) fail(Status::repeated_finalize, "there is no aclInit left to undo");
  references = all ? 0 : references - 1;
  if (references > 0) return references;
  reset_all_devices();
  notify(&Observer::finalised);
  return 0;
}

}  // namespace

void initialize(const char* config_path) {
  const std::scoped_lock lock(mutex);
  if (references > 0) {
    ++references;
    fail(Status::repeated_init, "already initialised; this call changed nothing");
  }
  const bool shared_messages = wants_shared_messages(read_config(config_path));
  reload_settings();
  share_messages(shared_messages);
  references = 1;
  notify(&Observer::initialised);
}

void finalize() { drop_references(true); }

uint64_t release_reference() { return drop_references(false); }

}  // namespace foothill::runtime
