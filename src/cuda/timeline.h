// Decides when issued work runs, makes the host wait for it, and proves that a wait can never end.
//
// Kernels and copies run inside the call that makes them ready, but they *end late*: the host is given order
// only by a wait, by a query that is not the first, or by a host function that has started. So a host
// function is held back until a call waits for it, the device can do nothing else, or the host seems to be
// waiting for it by other means. A thread of ours, the *watcher*, takes over while the device needs something
// that the host does with no CUDA call; the run then depends on timing.
//
// A failed launch drops all other work. As on a GPU, the program learns of it when it next waits or asks,
// and from then on the error is sticky. Every method needs the call lock, which a wait lets go of now and
// then, and always while it waits for a host function.
//
// A deadlock is proved if nothing outside the device could end the wait. Otherwise the host gets
// `--host-timeout`, and meanwhile the clocks of the kernels that wait keep to real time. Only a deadlock that
// is declared after that limit can be wrong, and it says so.
#pragma once

#include <chrono>
#include <exception>
#include <optional>
#include <set>
#include <string>

#include "cuda/first_queries.h"
#include "cuda/host_function_timer.h"
#include "cuda/status.h"
#include "cuda/waiters.h"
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
  Timeline(run::Simulator& simulator, report::Sink& sink, CallLock& lock, std::chrono::seconds host_timeout);

  order::StreamOrder& order() { return order_; }
  const WorkQueue& queue() const { return queue_; }

  // Returns what to wait for to see the work done.
  order::Completion submit(u32 stream, const Call& call, Work work, const order::Completions& awaited = {});
  // The same for an operation that has just been added to the order.
  order::Completion submit(order::StreamOrder::Appended appended, const Call& call, Work work);
  // On success, these two order the work before all that the host does next. `call` is the name of the CUDA
  // call, and `event` the handle of the event that it asks, if any.
  Status wait_for(const order::Completions& work, std::string_view call);
  Status query(const order::Completions& work, std::string_view call, u64 event = 0);
  // Returns whether the work could be ended now, with no help from the host. It orders only what comes before
  // the host functions that it runs.
  bool run_ahead(const order::Completions& work);
  // Waits as `wait_for` does, but tells the program of no error. It is for the end of a context or, with no
  // call, of the process.
  void drain(const order::Completions& work, std::string_view call = {});
  // The process is ending, and its work cannot go on. The checkers report all that they have.
  void report_early_exit();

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
  // For an access by host code to a protected page.
  void note_host_access(u64 page);
  // The next query says "not ready".
  void delay_next_query() { first_queries_.add_one(); }
  // The function is called just before the host's knowledge grows, and again just after.
  void call_round_waits(std::function<void()> function) { round_waits_ = std::move(function); }
  void note_host_visible_memory() { has_host_visible_memory_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  enum class Step : u8 {
    kRan,
    kTooEarly,  // a kernel's clock is ahead of real time, or a host function has only just started
    kStuck,
  };

  // A time in which the host has been waiting or asking, and nothing has been issued or has run.
  struct Stall {
    Clock::time_point since = Clock::now();
    Clock::time_point next_look = since;  // for who could end it
    u64 polls = 0;
  };

  // When real time will have caught up with the kernels that poll this memory.
  struct Lead {
    Clock::time_point until;
    machine::AwaitedMemory memory;
    bool matters = false;  // it has been found that the host could write the memory
  };

  // timeline.cpp
  bool advance(WorkQueue::Yielded yielded);
  void fail(const WorkQueue::Failure& failure);
  Step step_towards(const order::Completions& work);
  bool is_ahead_of_real_time();
  void run_host_function(const order::Operation& operation);
  bool run_overdue_host_function();
  void run_until_done(const order::Completions& work, std::string_view call);
  Status conclude_wait(const order::Completions& work);
  // The only place where the host's knowledge grows.
  void settle(const order::Completions& seen);
  void send_totals();
  void note_timing_dependence();

  // stalls.cpp
  void judge_stall();
  void await_host(report::HostState::Wakers wakers, const machine::AwaitedMemory& memory);
  void give_up_waiting(const report::HostState& host, bool is_deadlock);

  // watcher.cpp
  bool needs_watching() const;
  void start_watcher();
  void watch();
  void watch_host_functions();
  void end_process_if_hung();

  run::Simulator& simulator_;
  report::Sink& sink_;
  CallLock& lock_;
  std::chrono::seconds host_timeout_;
  order::StreamOrder order_;
  WorkQueue queue_;
  std::function<void()> round_waits_;
  report::Totals totals_;
  std::set<std::string> reported_;

  Status fault_ = Status::kSuccess;
  bool fault_is_known_ = false;
  std::optional<report::Gap> uncollected_fault_;
  bool has_exited_early_ = false;

  FirstQueries first_queries_;
  HostFunctionTimer host_function_timer_;
  u32 awaited_host_functions_ = 0;  // for which the thread that started them is still waiting
  bool host_functions_block_ = false;

  std::optional<pid_t> first_caller_;
  Waiters waiters_{simulator_, queue_, lock_};
  std::optional<Stall> stall_;
  std::set<std::string> announced_;  // the kernels whose wait has been mentioned on standard error
  Lead lead_;
  Clock::time_point last_call_;
  bool has_host_visible_memory_ = false;
  bool is_watched_ = false;
};

}  // namespace warpsan::cuda
