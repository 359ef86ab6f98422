#include "cuda/timeline.h"

#include <fmt/core.h>

#include <thread>
#include <utility>

#include "cuda/signals.h"
#include "source/names.h"

namespace warpsan::cuda {
namespace {

using Yielded = WorkQueue::Yielded;

// Host code that is still running may yet release a stuck launch, and nothing says when. It gets this long.
constexpr std::chrono::seconds kHostTimeout(5);
constexpr u64 kFewestPolls = 100;

// A host that makes no call for this long may be spinning on memory that unfinished work has yet to write.
constexpr std::chrono::seconds kHostSilence(1);

}  // namespace

Timeline::Timeline(run::Simulator& simulator, report::Sink& sink, CallLock& lock)
    : simulator_(simulator), sink_(sink), lock_(lock), queue_(simulator) {}

order::Completion Timeline::submit(u32 stream, const Call& call, Work work,
                                   const order::Completions& awaited) {
  return submit(order_.append(stream, awaited), call, std::move(work));
}

order::Completion Timeline::submit(order::StreamOrder::Appended appended, const Call& call, Work work) {
  const u32 stream = appended.operation.stream;
  appended.operation.call = call.name;
  appended.operation.host_stack = call.stack;

  if (std::holds_alternative<KernelWork>(work)) {
    queue_.flush_output();
    ++totals_.launches;
  }
  queue_.push(std::move(appended), std::move(work));
  if (has_failed()) queue_.clear();
  stall_.reset();
  send_totals();
  advance(Yielded::kLeave);
  return order_.last_of(stream);
}

Status Timeline::wait_for(const order::Completions& work) {
  run_until_done(work);
  return conclude_wait(work);
}

Status Timeline::query(const order::Completions& work) {
  if (!queue_.has_run(work) && !advance(Yielded::kResume)) count_fruitless_poll();
  return queue_.has_run(work) ? conclude_wait(work) : Status::kNotReady;
}

bool Timeline::run_ahead(const order::Completions& work) {
  while (!queue_.has_run(work)) {
    if (!advance(Yielded::kResume)) return false;
  }
  return true;
}

void Timeline::drain(const order::Completions& work) {
  run_until_done(work);
  queue_.flush_output();
  order_.host_has_seen(work);
  settle();
}

void Timeline::clear_fault() {
  if (uncollected_fault_) report(*uncollected_fault_);
  uncollected_fault_.reset();
  fault_ = Status::kSuccess;
  fault_is_known_ = false;
  send_totals();
}

void Timeline::fail(Status fault) {
  if (!has_failed()) fault_ = fault;
  queue_.clear();
  send_totals();
}

void Timeline::report(const report::Gap& gap) {
  if (reported_.insert(gap.message).second) sink_.gap(gap);
}

void Timeline::report_internal_error(const std::exception& error) {
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  report(is_memory ? report::Gap{report::Gap::Cause::kLimit, "warpsan ran out of host memory"}
                   : report::Gap{report::Gap::Cause::kInternalError, error.what()});
  fail(Status::kUnknown);
}

void Timeline::note_caller() {
  last_call_ = Clock::now();
  if (!first_caller_) first_caller_ = current_thread();
  if (first_caller_ != current_thread()) note_timing_dependence();
}

void Timeline::note_timing_dependence() {
  if (totals_.timing_dependent) return;
  totals_.timing_dependent = true;
  send_totals();
}

bool Timeline::advance(Yielded yielded) {
  const WorkQueue::Progress progress = queue_.advance(yielded);
  if (progress.failure) fail(*progress.failure);
  if (progress.ran) stall_.reset();
  totals_.timing_dependent |= queue_.waits_on_host_memory() || queue_.waits_on_host_function();
  send_totals();

  last_call_ = Clock::now();
  if (!is_watched_ && needs_watching()) {
    std::thread([this] { watch(); }).detach();
    is_watched_ = true;
  }
  return progress.ran;
}

void Timeline::fail(const WorkQueue::Failure& failure) {
  const bool is_assert = failure.state == run::LaunchState::kAssertFailed;
  if (failure.state != run::LaunchState::kAbandoned) {
    uncollected_fault_ =
        report::Gap{.cause = report::Gap::Cause::kProgramFailed,
                    .message = fmt::format("`{}` {}, and the program never collected the error",
                                           source::function_name(failure.kernel),
                                           is_assert ? "failed an assertion" : "trapped"),
                    .site = failure.site,
                    .help = {"check the result of `cudaDeviceSynchronize()` after the launch"}};
  }
  fail(is_assert ? Status::kAssert : Status::kLaunchFailure);
}

void Timeline::run_until_done(const order::Completions& work) {
  waiters_[current_thread()] = &work;
  const std::unique_ptr<Timeline, void (*)(Timeline*)> leave(
      this, [](Timeline* timeline) { timeline->waiters_.erase(current_thread()); });

  while (!queue_.has_run(work)) {
    if (advance(Yielded::kResume)) {
      if (lock_.is_wanted()) lock_.pause();
    } else if (!host_is_blocked()) {
      raise_deferred_signal();
      count_fruitless_poll();
      lock_.pause();
    } else if (!advance(Yielded::kResume)) {  // a thread may have written memory just before it slept
      declare_deadlock();
    }
  }
}

Status Timeline::conclude_wait(const order::Completions& work) {
  queue_.flush_output();
  last_call_ = Clock::now();
  if (has_failed()) {
    fault_is_known_ = true;
    uncollected_fault_.reset();
    send_totals();
    return fault_;
  }
  order_.host_has_seen(work);
  settle();
  return Status::kSuccess;
}

bool Timeline::host_is_blocked() const {
  if (queue_.waits_on_host_function()) return false;
  std::set<pid_t> blocked{watcher_};
  for (const auto& [thread, work] : waiters_) {
    if (queue_.has_run(*work)) return false;
    blocked.insert(thread);
  }
  return other_threads_are_asleep(blocked) && !lock_.is_wanted();
}

void Timeline::count_fruitless_poll() {
  if (!stall_ || queue_.waits_on_host_function()) stall_ = Stall{};
  ++stall_->polls;
  if (stall_->polls < kFewestPolls || Clock::now() - stall_->since < kHostTimeout) return;
  if (!queue_.waits_on_host_memory()) {
    declare_deadlock();
    return;
  }
  report({.cause = report::Gap::Cause::kLimit,
          .message = fmt::format("a kernel has waited {} seconds for the host to write pinned or managed "
                                 "memory; host code is still running, so a deadlock cannot be proved",
                                 kHostTimeout.count())});
  fail(Status::kLaunchTimeout);
}

void Timeline::declare_deadlock() {
  queue_.report_deadlock();
  fail(Status::kLaunchTimeout);
}

void Timeline::settle() { simulator_.settle(queue_.common_past(order_.host())); }

void Timeline::send_totals() {
  // A fault that is still to be collected must leave the run incomplete even if the process just vanishes.
  totals_.unfinished_launches = queue_.launches() + (uncollected_fault_ ? 1 : 0);
  simulator_.add_totals(totals_);
  sink_.totals(totals_);
}

bool Timeline::needs_watching() const {
  return queue_.waits_on_host_function() || queue_.waits_on_host_memory() ||
         (has_host_visible_memory_ && !queue_.is_empty());
}

void Timeline::watch() {
  watcher_ = current_thread();
  const std::scoped_lock hold(lock_);
  try {
    for (bool is_busy = false; needs_watching(); lock_.pause()) {
      const bool is_awaited = queue_.waits_on_host_function() || queue_.waits_on_host_memory();
      if (!waiters_.empty() || !(is_busy || is_awaited || Clock::now() - last_call_ > kHostSilence)) continue;
      is_busy = advance(Yielded::kResume);
      if (is_busy) note_timing_dependence();
    }
  } catch (const std::exception& error) {
    report_internal_error(error);
  }
  is_watched_ = false;
}

}  // namespace warpsan::cuda
