// The part of Timeline that judges a device which can get no further while the host waits for it or polls it.
#include <algorithm>
#include <cstdio>

#include "cuda/signals.h"
#include "cuda/timeline.h"
#include "report/wording/host_waits.h"

namespace warpsan::cuda {
namespace {

using report::HostState;

// A host that asks only now and then may be busy with what will end the wait.
constexpr u64 kFewestPolls = 20;
// A look at the host's threads reads files, so they become rarer as a stall goes on.
constexpr std::chrono::milliseconds kLongestBetweenLooks(100);
constexpr std::chrono::milliseconds kAnnounceAfter(400);

}  // namespace

void Timeline::judge_stall() {
  if (queue_.has_deadlocked_launch()) return give_up_waiting(waiters_.host_state(), true);
  if (!stall_) stall_ = Stall{};
  ++stall_->polls;
  const Clock::time_point now = Clock::now();
  if (now < stall_->next_look) return;
  stall_->next_look = now + std::min<Clock::duration>((now - stall_->since) / 8, kLongestBetweenLooks);

  const machine::AwaitedMemory memory = queue_.awaited_memory();
  HostState::Wakers wakers = waiters_.wakers_for(memory);
  if (memory.is_empty()) {
    // Only a host function holds up the device. It may take as long as it likes, unless it is asleep.
    if (wakers.threads) {
      stall_->since = std::max(stall_->since, now - kAnnounceAfter);
      return;
    }
    wakers.signal_handler = has_signal_handlers();
  }
  if (wakers.any()) return await_host(wakers, memory);
  // A thread may have written memory just before it slept.
  if (!advance(WorkQueue::Yielded::kResume)) give_up_waiting(waiters_.host_state(), !memory.is_empty());
}

void Timeline::await_host(HostState::Wakers wakers, const machine::AwaitedMemory& memory) {
  const Clock::duration waited = Clock::now() - stall_->since;
  if (waited < kAnnounceAfter) return;
  HostState host = waiters_.host_state();
  host.wakers = wakers;
  host.seconds = host_timeout_.count();
  if (const std::string kernel = queue_.waiting_kernel(); announced_.insert(kernel).second)
    std::fputs(report::announce_wait(kernel, host).c_str(), stderr);

  if (waited < host_timeout_ || stall_->polls < kFewestPolls) return;
  host.live_threads = waiters_.live_threads();
  note_timing_dependence();
  give_up_waiting(host, memory.is_global && memory.on_host.empty());
}

void Timeline::give_up_waiting(const HostState& host, bool is_deadlock) {
  if (is_deadlock) {
    queue_.report_deadlock(host);
  } else {
    queue_.finish_checking();
    report(report::describe_endless_wait(queue_.waiting_kernel(), host));
  }
  fail(Status::kLaunchTimeout);
}

}  // namespace warpsan::cuda
