// Decides when issued work runs, makes the host wait for it, and proves that a wait can never end.
//
// Work runs inside the call that makes it ready. A thread of ours takes over only while a launch or a host
// function waits for something that the host does with no CUDA call; the run then depends on timing.
//
// A failed launch drops all other work. As on a GPU, the program learns of it when it next waits or asks,
// and from then on the error is sticky. Every method needs the call lock, which a wait lets go of now and
// then.
//
// The host is given order only by a wait or a query that succeeds, never because work happened to end early.
// A deadlock is proved if all other host threads are asleep; otherwise it is declared after a time limit.
#pragma once

#include <chrono>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "cuda/host_threads.h"
#include "cuda/status.h"
#include "cuda/work_queue.h"
#include "order/stream_order.h"
#include "source/host_stack.h"

namespace warpsan::cuda {

// The CUDA call on whose behalf something is done.
struct Call {
  std::string name;  // empty for a launch
  source::HostStack stack;

  // The call that the program is making now.
  static Call here(std::string name) { return {std::move(name), source::capture_host_stack()}; }
};

class Timeline {
 public:
  Timeline(run::Simulator& simulator, report::Sink& sink, CallLock& lock);

  order::StreamOrder& order() { return order_; }
  const WorkQueue& queue() const { return queue_; }

  // Returns what to wait for to see the work done.
  order::Completion submit(u32 stream, const Call& call, Work work, const order::Completions& awaited = {});
  // The same for an operation that has just been added to the order.
  order::Completion submit(order::StreamOrder::Appended appended, const Call& call, Work work);
  // On success, these two order the work before all that the host does next.
  Status wait_for(const order::Completions& work);
  Status query(const order::Completions& work);
  // Returns whether the work could be ended now, with no help from the host. It orders nothing.
  bool run_ahead(const order::Completions& work);
  // Waits as `wait_for` does, but tells the program of no error. It is for the end of a context or the
  // process.
  void drain(const order::Completions& work);

  // The error of a failed launch, once the program has been told of it.
  Status sticky_error() const { return fault_is_known_ ? fault_ : Status::kSuccess; }
  bool has_failed() const { return fault_ != Status::kSuccess; }
  void fail(Status fault);
  // Reports a fault that the program never collected, and lets work run again.
  void clear_fault();

  // Each message is sent once.
  void report(const report::Gap& gap);
  void report_internal_error(const std::exception& error);
  void note_caller();
  void note_host_visible_memory() { has_host_visible_memory_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  // A time in which the host has been waiting or asking, and nothing has been issued or has run.
  struct Stall {
    Clock::time_point since = Clock::now();
    u64 polls = 0;
  };

  bool advance(WorkQueue::Yielded yielded);
  void fail(const WorkQueue::Failure& failure);
  void run_until_done(const order::Completions& work);
  Status conclude_wait(const order::Completions& work);
  bool host_is_blocked() const;
  void count_fruitless_poll();
  void declare_deadlock();
  void settle();
  void send_totals();
  void note_timing_dependence();

  bool needs_watching() const;
  void watch();

  run::Simulator& simulator_;
  report::Sink& sink_;
  CallLock& lock_;
  order::StreamOrder order_;
  WorkQueue queue_;
  report::Totals totals_;
  std::set<std::string> reported_;

  Status fault_ = Status::kSuccess;
  bool fault_is_known_ = false;
  std::optional<report::Gap> uncollected_fault_;

  std::optional<pid_t> first_caller_;
  std::map<pid_t, const order::Completions*> waiters_;
  std::optional<Stall> stall_;
  Clock::time_point last_call_;
  bool has_host_visible_memory_ = false;
  bool is_watched_ = false;
  std::atomic<pid_t> watcher_ = 0;
};

}  // namespace warpsan::cuda
