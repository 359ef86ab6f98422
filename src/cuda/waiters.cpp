#include "cuda/waiters.h"

#include <algorithm>

#include "cuda/signals.h"

namespace warpsan::cuda {

using report::HostState;

Waiters::Entry::Entry(Waiters& waiters, std::string_view call, const order::Completions* work)
    : waiters_(waiters),
      position_(waiters.all_.insert(
          waiters.all_.end(),
          {current_thread(), {std::string(call), source::capture_host_stack(), work == nullptr}, work})) {}

bool Waiters::is_blocked(const Waiter& waiter) const {
  return waiter.work != nullptr && !queue_.has_run(*waiter.work);
}

std::set<pid_t> Waiters::threads_to_ignore() const {
  std::set<pid_t> threads{watcher_};
  for (const Waiter& waiter : all_) {
    if (is_blocked(waiter)) threads.insert(waiter.thread);
  }
  return threads;
}

ThreadActivity Waiters::activity() const {
  // A thread that only waits for the call lock looks idle.
  if (!std::ranges::all_of(all_, [&](const Waiter& waiter) { return is_blocked(waiter); }))
    return ThreadActivity::kRunning;
  const ThreadActivity busiest = activity_of_threads(threads_to_ignore());
  return lock_.is_wanted() ? ThreadActivity::kRunning : busiest;
}

HostState::Wakers Waiters::wakers_for(const machine::AwaitedMemory& memory) const {
  const bool is_on_host = !memory.on_host.empty();
  return {.threads = activity() != ThreadActivity::kIdle,
          .signal_handler = is_on_host && has_signal_handlers(),
          .other_process = is_on_host && is_shared_between_processes(memory.on_host)};
}

HostState Waiters::host_state() const {
  HostState host;
  for (const Waiter& waiter : all_) {
    if (!waiter.call.name.empty() || waiter.work != nullptr) host.calls.push_back(waiter.call);
  }
  return host;
}

std::vector<HostState::Thread> Waiters::live_threads() const {
  return cuda::live_threads(threads_to_ignore());
}

}  // namespace warpsan::cuda
