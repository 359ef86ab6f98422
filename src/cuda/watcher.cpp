// The part of Timeline that keeps the device going while the host makes no CUDA call.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "cuda/signals.h"
#include "cuda/timeline.h"

namespace warpsan::cuda {
namespace {

// A host that makes no call for this long may be spinning on memory that unfinished work has yet to write.
constexpr std::chrono::seconds kHostSilence(1);
constexpr u64 kPausesBetweenLooksForHang = 200;

}  // namespace

bool Timeline::needs_watching() const {
  return queue_.has_host_functions() || queue_.waits_on_host_memory() ||
         (has_host_visible_memory_ && !queue_.is_empty());
}

void Timeline::start_watcher() {
  std::thread([this] { watch(); }).detach();
  is_watched_ = true;
}

void Timeline::watch() {
  waiters_.note_watcher();
  const std::scoped_lock hold(lock_);
  try {
    bool is_busy = false;
    for (u64 pauses = 1; needs_watching() && !has_exited_early_; lock_.pause(), ++pauses) {
      watch_host_functions();
      const bool is_awaited = queue_.is_running_host_function() || queue_.waits_on_host_memory();
      const bool is_silent = Clock::now() - last_call_ > kHostSilence;
      if (!waiters_.is_empty() || !(is_busy || is_awaited || is_silent)) continue;
      const bool is_too_early = is_ahead_of_real_time();
      const bool ran = advance(is_too_early ? WorkQueue::Yielded::kLeave : WorkQueue::Yielded::kResume);
      if (ran) note_timing_dependence();
      is_busy = ran || is_too_early;
      if (!is_busy && is_silent && pauses % kPausesBetweenLooksForHang == 0) end_process_if_hung();
    }
  } catch (const std::exception& error) {
    report_internal_error(error);
  }
  is_watched_ = false;
}

void Timeline::watch_host_functions() {
  const order::Operation* const next = queue_.next_host_function();
  if (next == nullptr || awaited_host_functions_ > 0) return;
  const ThreadActivity host = waiters_.activity();
  if (host == ThreadActivity::kIdle && waiters_.is_empty()) {
    note_timing_dependence();
    return run_host_function(*next);
  }
  host_function_timer_.count_pause(host);
  run_overdue_host_function();
}

// No call is there to return an error, and the host may be waiting for what the stuck work would have done.
void Timeline::end_process_if_hung() {
  if (queue_.launches() == 0 || queue_.next_host_function() != nullptr) return;
  const bool has_had_its_time = Clock::now() - last_call_ > host_timeout_;
  const bool is_certain = queue_.has_deadlocked_launch();
  if (!is_certain && queue_.awaited_memory().is_empty()) return;
  const bool sleeps_for_host_function = queue_.has_host_functions() &&
                                        !waiters_.wakers_for(queue_.awaited_memory()).any() &&
                                        (has_had_its_time || !has_signal_handlers());
  if (!sleeps_for_host_function && !(is_certain && has_had_its_time)) return;
  if (advance(WorkQueue::Yielded::kResume)) return;
  give_up_waiting({.is_outside_calls = true}, true);
  queue_.flush_output();
  std::fflush(stdout);
  _exit(EXIT_FAILURE);
}

}  // namespace warpsan::cuda
