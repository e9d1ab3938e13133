#include "runtime/event.h"

#include <utility>

namespace foothill::runtime {

void Event::record(const std::shared_ptr<Stream>& stream) {
  auto record = std::make_shared<Record>(Record{.stream = stream, .capture = stream->capture()});
  if (record->capture) {
    record->progress = record->capture->progress(*stream);
  } else {
    record->ticket = stream->submit(Stream::Action::mark,
                                    [record] { record->time = std::chrono::steady_clock::now(); });
  }
  const std::scoped_lock lock(mutex_);
  latest_ = std::move(record);
}

void Event::reset(Stream& stream) {
  require_plain();
  stream.submit(Stream::Action::mark, [self = shared_from_this(), seen = latest()] {
    const std::scoped_lock lock(self->mutex_);
    if (self->latest_ == seen) self->latest_ = nullptr;
  });
}

void Event::make_wait(Stream& stream) {
  const std::shared_ptr<Record> record = latest();
  if (record && record->capture) return record->capture->follow(stream, record->progress);
  if (!record || record->reached()) return;
  stream.submit(Stream::Action::wait,
                [record, token = wait_token_] { record->stream->wait(record->ticket); });
}

void Event::synchronize() const {
  if (const std::shared_ptr<Record> record = observed()) {
    record->stream->wait(record->ticket);
    record->stream->report_fault();
  }
}

bool Event::complete() const {
  const std::shared_ptr<Record> record = observed();
  return record ? record->reached() : traits_.extended;
}

bool Event::has_pending_waits() const {
  require_plain();
  return wait_token_.use_count() > 1;
}

void Event::require_plain() const {
  if (traits_.extended) {
    fail(Status::invalid_runtime_argument,
         "`event` came from aclrtCreateEventExWithFlag, and such events do not take this call");
  }
}

float Event::milliseconds_between(const Event& start, const Event& end) {
  const auto started = start.timestamp("startEvent");
  const std::chrono::duration<float, std::milli> elapsed = end.timestamp("endEvent") - started;
  if (elapsed.count() < 0) fail(Status::timestamps_reversed, "`endEvent` came before `startEvent`");
  return elapsed.count();
}

std::shared_ptr<Event::Record> Event::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::shared_ptr<Event::Record> Event::observed() const {
  std::shared_ptr<Record> record = latest();
  if (!record || !record->capture) return record;
  if (record->capture->state() == Capture::State::ended) return nullptr;
  record->capture->spoil("waiting for or querying an event");
}

std::chrono::steady_clock::time_point Event::timestamp(std::string_view name) const {
  if (!traits_.timed)
    fail(Status::no_timestamp, "`{}` was created without ACL_EVENT_TIME_LINE", name);
  const std::shared_ptr<Record> record = observed();
  if (!record) fail(Status::no_timestamp, "`{}` has not been recorded", name);
  if (!record->reached()) {
    fail(Status::no_timestamp, "`{}` has not been reached yet; synchronise its stream first", name);
  }
  return record->time;
}

Registry<std::shared_ptr<Event>>& events() {
  static auto* const instance = new Registry<std::shared_ptr<Event>>(HandleKind::event);
  return *instance;
}

}  // namespace foothill::runtime
