#include "runtime/callbacks.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "core/per_thread.h"

namespace foothill::runtime {
namespace {

struct Subscription {
  uint64_t thread;
  std::shared_ptr<Stream> stream;
  bool ended = false;
};

/// A callback that its stream has reached.
struct Report {
  uint64_t thread;
  const Stream* stream;
  Callback callback;
  /// A stream that waits for the callback goes on when this is destroyed, run or not.
  std::optional<std::promise<void>> holds_stream;
};

struct Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<Subscription> subscriptions;
  std::list<Report> reports;

  auto find(const Stream* stream) {
    return std::ranges::find_if(subscriptions,
                                [&](const auto& s) { return s.stream.get() == stream; });
  }
  bool is_subscribed(uint64_t thread) const {
    return std::ranges::any_of(
        subscriptions, [&](const auto& s) { return s.thread == thread && !s.stream->closed(); });
  }
};

Mailbox& mailbox() {
  static auto* const instance = new Mailbox;
  return *instance;
}

uint64_t this_thread() { return static_cast<uint64_t>(pthread_self()); }

/// Drops the reports of a thread that has ended, which would otherwise hold their streams for ever.
struct Farewell {
  ~Farewell() {
    const std::scoped_lock lock(mailbox().mutex);
    for (Subscription& subscription : mailbox().subscriptions) {
      subscription.ended |= subscription.thread == this_thread();
    }
    mailbox().reports.remove_if(
        [](const Report& report) { return report.thread == this_thread(); });
  }
};

void post(const Stream* stream, Callback callback, std::optional<std::promise<void>> holds_stream) {
  const std::scoped_lock lock(mailbox().mutex);
  const auto subscription = mailbox().find(stream);
  if (subscription == mailbox().subscriptions.end() || subscription->ended) return;
  mailbox().reports.push_back({subscription->thread, stream, callback, std::move(holds_stream)});
  mailbox().changed.notify_all();
}

}  // namespace

void launch_host_function(Stream& stream, Callback callback) {
  stream.submit(Stream::Action::callback, [callback] {
    const CallbackScope scope;
    callback.function(callback.argument);
  });
}

void subscribe(uint64_t thread, const std::shared_ptr<Stream>& stream) {
  const std::scoped_lock lock(mailbox().mutex);
  // Streams that were destroyed while subscribed are remembered by nobody else.
  std::erase_if(mailbox().subscriptions, [](const auto& s) { return s.stream.use_count() == 1; });
  if (mailbox().find(stream.get()) != mailbox().subscriptions.end()) {
    fail(Status::stream_subscription, "`stream` already has a thread subscribed");
  }
  mailbox().subscriptions.push_back({thread, stream});
}

void unsubscribe(uint64_t thread, const std::shared_ptr<Stream>& stream) {
  const std::scoped_lock lock(mailbox().mutex);
  const auto subscription = mailbox().find(stream.get());
  if (subscription == mailbox().subscriptions.end()) {
    fail(Status::stream_subscription, "`stream` has no thread subscribed");
  }
  if (subscription->thread != thread) {
    fail(Status::thread_subscription,
         "`threadId` is not the thread that is subscribed to `stream`");
  }
  mailbox().subscriptions.erase(subscription);
  mailbox().reports.remove_if([&](const Report& report) { return report.stream == stream.get(); });
  mailbox().changed.notify_all();
}

void launch_callback(const std::shared_ptr<Stream>& stream, Callback callback, bool blocks) {
  {
    const std::scoped_lock lock(mailbox().mutex);
    if (mailbox().find(stream.get()) == mailbox().subscriptions.end()) {
      fail(Status::no_callback_thread,
           "`stream` has no thread to run it; call aclrtSubscribeReport first");
    }
  }
  if (!blocks) {
    stream->submit(Stream::Action::notice,
                   [callback, owner = stream.get()] { post(owner, callback, std::nullopt); });
    return;
  }
  stream->submit(Stream::Action::callback, [callback, owner = stream.get()] {
    std::promise<void> promise;
    const std::future<void> ended = promise.get_future();
    post(owner, callback, std::move(promise));
    ended.wait();
  });
}

void process_report(Deadline deadline) {
  per_thread<Farewell>();
  std::unique_lock lock(mailbox().mutex);
  auto next = mailbox().reports.end();
  const auto ready = [&] {
    next = std::ranges::find(mailbox().reports, this_thread(), &Report::thread);
    return next != mailbox().reports.end() || !mailbox().is_subscribed(this_thread());
  };
  if (!deadline) {
    mailbox().changed.wait(lock, ready);
  } else if (!mailbox().changed.wait_until(lock, *deadline, ready)) {
    fail(Status::report_timeout, "no callback came before the timeout");
  }
  if (next == mailbox().reports.end()) {
    fail(Status::thread_subscription, "this thread is subscribed to no stream");
  }

  const Report report = std::move(*next);
  mailbox().reports.erase(next);
  lock.unlock();
  std::optional<CallbackScope> scope;
  if (report.holds_stream) scope.emplace();
  report.callback.function(report.callback.argument);
}

}  // namespace foothill::runtime
