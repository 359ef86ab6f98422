#include "cuda/work_queue.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>

#include "support/invariant.h"

namespace warpsan::cuda {
namespace {

// A host function that returns within this time has run inside the call that made it ready, so the run
// does not depend on timing. A slower one may be waiting for that very caller, and is left running.
constexpr std::chrono::seconds kHostFunctionGrace(1);

// Keeps the time between two events above zero, which programs divide by.
constexpr u64 kNanosecondsPerOperation = 1000;

thread_local bool in_host_function = false;

}  // namespace

bool is_in_host_function() { return in_host_function; }

void WorkQueue::push(order::StreamOrder::Appended appended, Work work) {
  if (std::holds_alternative<KernelWork>(work)) ++launches_;
  const u32 stream = appended.operation.stream;
  std::list<Task>& tasks = streams_[stream];
  tasks.push_back({std::move(appended.operation), std::move(appended.predecessors), std::move(work)});
  if (tasks.size() == 1) classify_first(stream);
}

void WorkQueue::classify_first(u32 stream) {
  std::vector<order::StreamPosition>& predecessors = streams_.at(stream).front().predecessors;
  while (!predecessors.empty() && has_reached(predecessors.back())) predecessors.pop_back();
  if (predecessors.empty()) {
    ready_.insert(stream);
  } else {
    blocked_.emplace(predecessors.back(), stream);
  }
}

WorkQueue::Progress WorkQueue::advance(Yielded yielded) {
  Progress progress;
  for (bool again = true; again;) {
    again = false;
    for (auto next = ready_.begin(); next != ready_.end();) {
      const u32 stream = *next;
      Task& task = streams_.at(stream).front();
      const Turn turn = take_turn(task, yielded);
      progress.ran |= turn != Turn::kIdle;
      again |= turn == Turn::kStarted || turn == Turn::kEnded;
      if (turn == Turn::kFailed) {
        const bool has_site = task.state != run::LaunchState::kAbandoned;
        progress.failure = Failure{task.state, std::get<KernelWork>(task.work).name,
                                   has_site ? task.launch->failure_site() : source::SourceLocation{}};
        return progress;
      }
      if (turn == Turn::kEnded) pop(stream);
      next = ready_.upper_bound(stream);
    }
  }
  invariant(streams_.empty() || !ready_.empty(), "the oldest queued operation is ready");
  return progress;
}

WorkQueue::Turn WorkQueue::take_turn(Task& task, Yielded yielded) {
  if (auto* kernel = std::get_if<KernelWork>(&task.work)) return run_kernel(task, *kernel, yielded);
  if (auto* host = std::get_if<HostWork>(&task.work)) return run_host_function(task, *host);
  if (auto* action = std::get_if<Action>(&task.work)) (*action)(task.operation);
  return Turn::kEnded;
}

WorkQueue::Turn WorkQueue::run_kernel(Task& task, KernelWork& kernel, Yielded yielded) {
  if (task.state == run::LaunchState::kYielded && yielded == Yielded::kLeave) return Turn::kIdle;
  const bool starts = !task.launch;
  if (starts) task.launch = simulator_.start(task.operation, kernel.request);

  const u64 steps_before = task.launch->steps();
  task.state = task.launch->run();
  if (task.state == run::LaunchState::kFinished) return Turn::kEnded;
  if (task.state != run::LaunchState::kStuck && task.state != run::LaunchState::kYielded)
    return Turn::kFailed;
  if (starts) return Turn::kStarted;
  return task.state == run::LaunchState::kYielded || task.launch->steps() != steps_before ? Turn::kRan
                                                                                          : Turn::kIdle;
}

WorkQueue::Turn WorkQueue::run_host_function(Task& task, HostWork& host) {
  std::chrono::seconds grace(0);
  if (!task.host_call.valid()) {
    flush_output();
    std::promise<void> returned;
    task.host_call = returned.get_future();
    std::thread([function = std::move(host.function), promise = std::move(returned)]() mutable {
      in_host_function = true;
      function();
      promise.set_value();
    }).detach();
    if (!host_functions_block_) grace = kHostFunctionGrace;
  }
  if (task.host_call.wait_for(grace) == std::future_status::ready) return Turn::kEnded;
  host_functions_block_ = true;
  return Turn::kIdle;
}

void WorkQueue::pop(u32 stream) {
  std::list<Task>& tasks = streams_.at(stream);
  const order::StreamPosition end = tasks.front().operation.end();
  if (std::holds_alternative<KernelWork>(tasks.front().work)) --launches_;
  ++operations_done_;
  tasks.pop_front();
  ready_.erase(stream);
  if (tasks.empty()) {
    streams_.erase(stream);
  } else {
    classify_first(stream);
  }
  while (blocked_.contains(end)) classify_first(blocked_.extract(end).mapped());
}

void WorkQueue::report_deadlock() {
  for (const u32 stream : ready_) {
    if (first_in(stream).launch) first_in(stream).launch->report_deadlock();
  }
}

void WorkQueue::clear() {
  for (const auto& [stream, tasks] : streams_) operations_done_ += tasks.size();
  launches_ = 0;
  streams_.clear();
  ready_.clear();
  blocked_.clear();
}

// Only a position that has been issued can be named, so whatever is not queued has run.
bool WorkQueue::has_reached(order::StreamPosition position) const {
  const auto entry = streams_.find(position.stream);
  return entry == streams_.end() || position.count <= entry->second.front().operation.index;
}

bool WorkQueue::has_run(const order::Completions& work) const {
  return std::ranges::all_of(work, [&](const order::Completion& each) { return has_reached(each.position); });
}

order::StreamClock WorkQueue::common_past(const order::StreamClock& clock) const {
  // The past of any other operation includes that of one which is ready.
  order::StreamClock common = clock;
  for (const u32 stream : ready_) common.meet(first_in(stream).operation.past);
  return common;
}

bool WorkQueue::waits_on_host_memory() const {
  return std::ranges::any_of(ready_, [&](u32 stream) {
    const Task& task = first_in(stream);
    return task.launch && task.state == run::LaunchState::kStuck && task.launch->waits_on_host_memory();
  });
}

bool WorkQueue::waits_on_host_function() const {
  return std::ranges::any_of(ready_, [&](u32 stream) { return first_in(stream).host_call.valid(); });
}

void WorkQueue::flush_output() {
  const std::string output = simulator_.take_output();
  if (output.empty()) return;
  std::fwrite(output.data(), 1, output.size(), stdout);
  std::fflush(stdout);
}

u64 WorkQueue::nanoseconds() const {
  return simulator_.nanoseconds() + operations_done_ * kNanosecondsPerOperation;
}

}  // namespace warpsan::cuda
