#include "trace/trace_file.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <system_error>

#include "plan/uses.h"
#include "trace/stopwatch.h"

namespace foothill::trace {
namespace {

using Json = nlohmann::ordered_json;
using runtime::Work;

/// The host is process 1 of the trace, and each device is one after that.
struct Track {
  int64_t process;
  int64_t thread;

  static Track of_this_thread() { return {1, gettid()}; }
  /// Its number is past those of all threads, which some viewers take to be unique.
  static Track of(const runtime::Point& point) {
    return {2 + point.device, (int64_t{1} << 23) + point.stream};
  }
};

/// The others only handle descriptors, and would be most of the trace.
bool is_worth_showing(const Origin& call) {
  const std::string_view name = call.function;
  return name.starts_with("aclrt") || name.starts_with("aclnn") || name.starts_with("aclmdl");
}

Json details_of(const Plan& plan) {
  Json details{{"bytes", argument_bytes(plan)}};
  for (const Tensor& argument : plan.is_transfer() ? TensorList() : plan.arguments()) {
    // Only the members of a list, and the two sides of an in-place argument, share a name.
    Json& entry = details[std::string(argument.name)];
    Shape shape = argument.shape;
    if (argument.nibble_axis) shape[*argument.nibble_axis] *= 2;
    const std::string text =
        fmt::format("{} {}", argument.nibble_axis ? "INT4" : describe(argument.type), shape);
    if (entry.is_null() || argument.name.ends_with("Ref")) {
      entry = text;
    } else {
      entry.get_ref<std::string&>() += ", " + text;
    }
  }
  return details;
}

class TraceFile final : public runtime::Observer {
 public:
  explicit TraceFile(const std::string& path) : path_(path), file_(std::fopen(path.c_str(), "we")) {
    if (file_ == nullptr) {
      fail(Status::invalid_argument, "FOOTHILL_TRACE is \"{}\", which cannot be written: {}", path,
           std::generic_category().message(errno));
    }
    // Whole events are written from `pending_`, so a crash or a fork leaves no part of one.
    std::setvbuf(file_, nullptr, _IONBF, 0);
    name("process_name", Track::of_this_thread(), "Host");
    flush();
  }

  void call_began(const Origin& /*call*/) override { Stopwatch<TraceFile>::start(); }

  void call_ended(const Origin& call) override {
    const Span span = Stopwatch<TraceFile>::stop();
    if (!is_worth_showing(call)) return;
    const Track track = Track::of_this_thread();
    const std::scoped_lock lock(mutex_);
    if (named_.insert(track.thread).second) {
      std::array<char, 16> thread{};
      pthread_getname_np(pthread_self(), thread.data(), thread.size());
      name("thread_name", track, thread.data());
    }
    slice(call.function, track, span, Json::object());
  }

  void work_began(const Work& /*work*/) override { Stopwatch<TraceFile>::start(); }

  void work_ended(const Work& work) override {
    const Span span = Stopwatch<TraceFile>::stop();
    const Json details = work.plan != nullptr ? details_of(*work.plan) : Json::object();
    const Track track = work.is_blocking() ? Track::of_this_thread() : Track::of(work.point);
    const std::scoped_lock lock(mutex_);
    if (!work.is_blocking() && named_.insert(track.thread).second) {
      name("process_name", track,
           fmt::format("Device {} (this machine's times, not an NPU's)", work.point.device));
      name("thread_name", track, fmt::format("Stream {}", work.point.stream));
    }
    slice(work.plan != nullptr ? work.plan->name() : work.origin.function, track, span, details);
    if (work.awaited == nullptr) return;
    ++arrows_;
    arrow_end("s", Track::of(work.awaited->point), work.awaited->time);
    arrow_end("f", track, std::max(work.awaited->time, span.begin + (span.end - span.begin) / 2));
  }

  void exiting() override {
    const std::scoped_lock lock(mutex_);
    pending_ += "\n]\n";
    flush();
    std::fclose(std::exchange(file_, nullptr));
  }

 private:
  double microseconds_at(Clock::time_point time) const {
    return std::chrono::duration<double, std::micro>(time - opened_).count();
  }

  // These need the mutex.

  void name(std::string_view kind, Track track, const std::string& text) {
    add({{"ph", "M"}, {"name", kind}, {"args", {{"name", text}}}}, track);
  }

  void slice(std::string_view title, Track track, const Span& span, const Json& details) {
    add({{"ph", "X"},
         {"name", title},
         {"ts", microseconds_at(span.begin)},
         {"dur", span.seconds() * 1e6},
         {"args", details}},
        track);
  }

  void arrow_end(std::string_view phase, Track track, Clock::time_point time) {
    add({{"ph", phase},
         {"name", "event"},
         {"cat", "event"},
         {"id", arrows_},
         {"bp", "e"},
         {"ts", microseconds_at(time)}},
        track);
  }

  void add(Json event, Track track) {
    if (file_ == nullptr) return;
    event["pid"] = track.process;
    event["tid"] = track.thread;
    pending_ += std::exchange(separator_, ",\n");
    pending_ += event.dump(-1, ' ', false, Json::error_handler_t::replace);
    constexpr size_t worth_writing = 1 << 16;
    if (pending_.size() >= worth_writing) flush();
  }

  void flush() {
    if (!std::ferror(file_) && std::fputs(pending_.c_str(), file_) == EOF) {
      fmt::print(stderr, "foothill: the trace in {} is cut short: {}\n", path_,
                 std::generic_category().message(errno));
    }
    pending_.clear();
  }

  std::string path_;
  Clock::time_point opened_ = Clock::now();
  std::mutex mutex_;
  /// Null once the process exits, though streams may still be working.
  std::FILE* file_;
  std::string pending_;
  const char* separator_ = "[\n";
  std::set<int64_t> named_;
  int64_t arrows_ = 0;
};

}  // namespace

std::unique_ptr<runtime::Observer> make_trace_file(std::string path) {
  if (const size_t place = path.find("%p"); place != std::string::npos)
    path.replace(place, 2, std::to_string(getpid()));
  return std::make_unique<TraceFile>(path);
}

}  // namespace foothill::trace
