// The operations that have been issued and have not ended.
//
// One is *ready* when its predecessors have ended. They waited for theirs, so its whole past has then run.
// Only the first of each stream can be ready; until it is, it is listed under one predecessor that has not
// ended. So no step visits the streams that are idle or blocked. Ready operations take turns in the order of
// their streams' numbers, which makes a run repeatable. A ready host function is *held back* until it is
// started.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "order/stream_order.h"
#include "run/simulator.h"

namespace warpsan::cuda {

// Work that ends as soon as it starts, such as a copy.
using Action = std::function<void(const order::Operation&)>;

struct KernelWork {
  std::string name;  // mangled
  module::LaunchRequest request;
};

struct HostWork {
  std::function<void()> function;
};

// An event's record or wait has no work; it only carries order.
using Work = std::variant<std::monostate, Action, KernelWork, HostWork>;

// The operation whose HostWork this thread is running, or null.
const order::Operation* running_host_function();

class WorkQueue {
 public:
  enum class Yielded : u8 { kLeave, kResume };

  struct Failure {
    run::LaunchState state = run::LaunchState::kAbandoned;
    std::string kernel;  // mangled
    source::SourceLocation site;
  };

  struct Progress {
    bool ran = false;
    std::optional<Failure> failure;  // of a launch; nothing has run after it
    // What the launches that have yielded poll, and the most virtual time that has passed for one of them.
    machine::AwaitedMemory polled;
    std::chrono::nanoseconds polling_time{};
  };

  explicit WorkQueue(run::Simulator& simulator) : simulator_(simulator) {}

  void push(order::StreamOrder::Appended appended, Work work);
  // Gives every ready operation a turn, and again for as long as one starts or ends.
  Progress advance(Yielded yielded);
  // For the launches that `has_deadlocked_launch` means, or for all if there is none.
  void report_deadlock(const report::HostState& host);
  // The launches will not go on, so their checkers report all that they have.
  void finish_checking();
  // Drops everything, as if it had run. Host functions that are held back stay, since they could have run by
  // now.
  void clear();

  // The host function that has been held back longest, of all or of those that the work follows; or null.
  const order::Operation* next_host_function() const;
  const order::Operation* next_host_function(const order::Completions& work) const;
  // Starts the one that is held back in this stream, on a thread of its own. The result tells when it
  // returns.
  std::shared_future<void> start_host_function(u32 stream);

  bool has_run(const order::Completions& work) const;
  // The part of `clock` that is in the past of everything queued.
  order::StreamClock common_past(const order::StreamClock& clock) const;

  bool is_empty() const { return streams_.empty(); }
  u64 launches() const { return launches_; }
  bool waits_on_host_memory() const;
  bool has_host_functions() const { return host_functions_ > 0; }
  bool is_running_host_function() const;

  // These three are about the launches that are stuck.
  // Whether one waits only on what is its own: barriers, shared memory and the like.
  bool has_deadlocked_launch() const;
  machine::AwaitedMemory awaited_memory() const;
  // The name of one, which waits on the host's memory if any does; or an empty string.
  std::string waiting_kernel() const;

  // Writes what device `printf` has produced to the program's standard output.
  void flush_output();
  // Virtual time.
  u64 nanoseconds() const;

 private:
  struct Task {
    order::Operation operation;
    std::vector<order::StreamPosition> predecessors;  // not yet seen to have ended
    Work work;
    std::unique_ptr<run::Launch> launch;                // once a kernel has started
    run::LaunchState state = run::LaunchState::kStuck;  // of `launch`
    u64 nanoseconds = 0;                                // that `launch` had run for when it last yielded
    std::shared_future<void> host_call;                 // once a host function has started
  };

  enum class Turn : u8 { kIdle, kRan, kStarted, kEnded, kFailed };

  Turn take_turn(Task& task, Yielded yielded);
  Turn run_kernel(Task& task, KernelWork& kernel, Yielded yielded);
  static void note_polling(Task& task, Progress& progress);
  std::vector<const Task*> stuck_launches() const;
  const Task& first_in(u32 stream) const { return streams_.at(stream).front(); }
  bool has_reached(order::StreamPosition position) const;
  // Lists the stream's first task as ready or as blocked.
  void classify_first(u32 stream);
  void pop(u32 stream);

  run::Simulator& simulator_;
  std::map<u32, std::list<Task>> streams_;  // those that have any
  std::set<u32> ready_;
  std::multimap<order::StreamPosition, u32> blocked_;  // by what each waits for
  std::list<u32> held_back_;  // the streams whose host functions are, the earliest first
  u64 launches_ = 0;
  u64 host_functions_ = 0;
  u64 operations_done_ = 0;
};

}  // namespace warpsan::cuda
