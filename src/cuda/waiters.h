// The host threads that are waiting in CUDA calls, and who is left to help a device that waits in turn.
#pragma once

#include <atomic>
#include <list>
#include <string_view>

#include "cuda/call_lock.h"
#include "cuda/host_threads.h"
#include "cuda/work_queue.h"

namespace warpsan::cuda {

// Every method but `note_watcher` needs the call lock.
class Waiters {
  struct Waiter {
    pid_t thread = 0;
    report::HostState::Call call;
    const order::Completions* work = nullptr;
  };

 public:
  // Lists the calling thread for as long as it lasts. With no `work`, the call returns soon in any case.
  class Entry {
   public:
    Entry(Waiters& waiters, std::string_view call, const order::Completions* work);
    ~Entry() { waiters_.all_.erase(position_); }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

   private:
    Waiters& waiters_;
    std::list<Waiter>::iterator position_;
  };

  Waiters(const WorkQueue& queue, const CallLock& lock) : queue_(queue), lock_(lock) {}

  bool is_empty() const { return all_.empty(); }
  // The calling thread is ours, and so is no part of the host program.
  void note_watcher() { watcher_ = current_thread(); }
  bool is_watcher() const { return watcher_ == current_thread(); }

  // That of the program's busiest thread, among those that are not blocked in a call.
  ThreadActivity activity() const;
  report::HostState::Wakers wakers_for(const machine::AwaitedMemory& memory) const;
  // With only its calls filled in.
  report::HostState host_state() const;
  std::vector<report::HostState::Thread> live_threads() const;

 private:
  bool is_blocked(const Waiter& waiter) const;
  std::set<pid_t> threads_to_ignore() const;

  const WorkQueue& queue_;
  const CallLock& lock_;
  std::list<Waiter> all_;
  std::atomic<pid_t> watcher_ = 0;
};

}  // namespace warpsan::cuda
