#include "cuda/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cuda/signals.h"
#include "report/wording/host_waits.h"
#include "source/names.h"

namespace warpsan::cuda {
namespace {

using Yielded = WorkQueue::Yielded;

// A host function that returns within this time has run before anything else does, so the run does not depend
// on timing. A slower one may be waiting for the very thread that started it, and is left running.
constexpr std::chrono::milliseconds kHostFunctionGrace(1000);
constexpr std::chrono::milliseconds kGraceOnceOneHasBlocked(10);

// For the work that is pending when a signal handler or a host function calls `exit`.
constexpr std::chrono::seconds kExitGrace(1);

// By which a kernel's clock may be ahead of real time.
constexpr std::chrono::milliseconds kLongestLead(1);

}  // namespace

Timeline::Timeline(run::Simulator& simulator, report::Sink& sink, CallLock& lock,
                   std::chrono::seconds host_timeout)
    : simulator_(simulator), sink_(sink), lock_(lock), host_timeout_(host_timeout), queue_(simulator) {}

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
  if (!has_failed()) queue_.push(std::move(appended), std::move(work));
  stall_.reset();
  send_totals();
  advance(Yielded::kLeave);
  return order_.last_of(stream);
}

Status Timeline::wait_for(const order::Completions& work, std::string_view call) {
  run_until_done(work, call);
  return conclude_wait(work);
}

Status Timeline::query(const order::Completions& work, std::string_view call, u64 event) {
  if (first_queries_.note(work, event, order_.host())) return Status::kNotReady;
  if (!queue_.has_run(work)) {
    const Waiters::Entry entry(waiters_, call, nullptr);
    if (step_towards(work) == Step::kStuck) judge_stall();
  }
  return queue_.has_run(work) ? conclude_wait(work) : Status::kNotReady;
}

bool Timeline::run_ahead(const order::Completions& work) {
  if (queue_.has_run(work)) return true;
  const Waiters::Entry entry(waiters_, {}, nullptr);
  while (!queue_.has_run(work)) {
    const Step step = step_towards(work);
    if (step == Step::kStuck) return false;
    if (step == Step::kTooEarly) lock_.pause();
  }
  return true;
}

void Timeline::drain(const order::Completions& work, std::string_view call) {
  run_until_done(work, call);
  queue_.flush_output();
  settle(work);
}

void Timeline::report_early_exit() {
  has_exited_early_ = true;
  queue_.finish_checking();
  queue_.flush_output();
  report(report::describe_early_exit());
  send_totals();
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
  if (queue_.next_host_function() != nullptr) host_function_timer_.count_call();
  if (!first_caller_) first_caller_ = current_thread();
  if (first_caller_ != current_thread()) note_timing_dependence();
}

void Timeline::note_host_access(u64 page) {
  if (queue_.next_host_function() != nullptr) host_function_timer_.count_access(page);
}

void Timeline::note_timing_dependence() {
  if (totals_.timing_dependent) return;
  totals_.timing_dependent = true;
  send_totals();
}

bool Timeline::advance(Yielded yielded) {
  const Clock::time_point start = Clock::now();
  WorkQueue::Progress progress = queue_.advance(yielded);
  if (progress.failure) fail(*progress.failure);
  if (progress.ran) stall_.reset();
  if (!progress.polled.is_empty())
    lead_ = {std::max(lead_.until, start) + progress.polling_time, std::move(progress.polled)};
  if (queue_.is_empty()) lead_ = {};
  if (queue_.next_host_function() == nullptr) host_function_timer_.restart();
  totals_.timing_dependent |= queue_.waits_on_host_memory();
  send_totals();

  if (!waiters_.is_watcher()) last_call_ = Clock::now();
  if (!is_watched_ && needs_watching()) start_watcher();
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

Timeline::Step Timeline::step_towards(const order::Completions& work) {
  const bool is_too_early = is_ahead_of_real_time();
  const bool ran = advance(is_too_early ? Yielded::kLeave : Yielded::kResume);
  if (queue_.has_run(work)) return Step::kRan;

  const order::Operation* function = queue_.next_host_function(work);
  // With nothing else to run, the device may be waiting for any of them.
  if (function == nullptr && !ran && !is_too_early && awaited_host_functions_ == 0)
    function = queue_.next_host_function();
  if (function != nullptr) {
    run_host_function(*function);
    return Step::kRan;
  }
  // So may a kernel that keeps polling.
  if (ran && queue_.next_host_function() != nullptr) host_function_timer_.count_call();
  if (run_overdue_host_function() || ran) return Step::kRan;
  return is_too_early || awaited_host_functions_ > 0 ? Step::kTooEarly : Step::kStuck;
}

bool Timeline::is_ahead_of_real_time() {
  if (lead_.until < Clock::now() + kLongestLead) return false;
  if (lead_.matters) return true;
  lead_.matters = queue_.has_host_functions() || waiters_.wakers_for(lead_.memory).any();
  if (!lead_.matters) lead_ = {};
  if (!lead_.memory.on_host.empty()) note_timing_dependence();
  return lead_.matters;
}

void Timeline::run_host_function(const order::Operation& operation) {
  // It may tell another thread at any point of its run.
  settle({{.clock = operation.past}});
  const std::shared_future<void> call = queue_.start_host_function(operation.stream);
  stall_.reset();

  const auto grace = host_functions_block_ ? kGraceOnceOneHasBlocked : kHostFunctionGrace;
  bool has_returned = false;
  ++awaited_host_functions_;
  lock_.pause([&] { has_returned = call.wait_for(grace) == std::future_status::ready; });
  --awaited_host_functions_;
  if (!has_returned) {
    host_functions_block_ = true;
    note_timing_dependence();
  }
  advance(Yielded::kLeave);
}

bool Timeline::run_overdue_host_function() {
  const order::Operation* const function = queue_.next_host_function();
  if (function == nullptr || !host_function_timer_.has_expired()) return false;
  host_function_timer_.restart_shorter();
  note_timing_dependence();
  run_host_function(*function);
  return true;
}

void Timeline::run_until_done(const order::Completions& work, std::string_view call) {
  if (queue_.has_run(work)) return;
  const Waiters::Entry entry(waiters_, call, &work);
  Clock::time_point exit_deadline = Clock::now() + kExitGrace;
  while (!queue_.has_run(work) && !has_exited_early_) {
    const Step step = step_towards(work);
    if (step == Step::kStuck) judge_stall();
    if (queue_.has_run(work)) return;
    if (step != Step::kRan) raise_deferred_signal();
    if (step != Step::kRan || lock_.is_wanted()) lock_.pause();

    if (Clock::now() < exit_deadline) continue;
    exit_deadline = Clock::time_point::max();
    if (running_host_function() == nullptr && !is_exiting_from_signal_handler()) continue;
    report_early_exit();
    fail(Status::kUnknown);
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
  settle(work);
  return Status::kSuccess;
}

void Timeline::settle(const order::Completions& seen) {
  round_waits_();
  order_.host_has_seen(seen);
  round_waits_();
  simulator_.settle(queue_.common_past(order_.host()));
}

void Timeline::send_totals() {
  // A fault that is still to be collected must leave the run incomplete even if the process just vanishes.
  totals_.unfinished_launches = queue_.launches() + (uncollected_fault_ ? 1 : 0);
  simulator_.add_totals(totals_);
  sink_.totals(totals_);
}

}  // namespace warpsan::cuda
