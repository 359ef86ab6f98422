#include "cuda/work_queue.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <thread>
#include <utility>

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

void WorkQueue::push(order::Operation operation, Work work) {
  if (operation.stream >= streams_.size()) streams_.resize(operation.stream + 1);
  if (std::holds_alternative<KernelWork>(work)) ++launches_;
  std::deque<Task>& stream = streams_[operation.stream];
  stream.push_back({.operation = std::move(operation), .work = std::move(work)});
}

WorkQueue::Progress WorkQueue::advance(Yielded yielded) {
  Progress progress;
  for (bool again = true; std::exchange(again, false);) {
    for (std::deque<Task>& stream : streams_) {
      if (stream.empty() || !has_run(stream.front().operation.past)) continue;
      Task& task = stream.front();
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
    }
  }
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

void WorkQueue::pop(std::deque<Task>& stream) {
  const Task& task = stream.front();
  done_.raise(task.operation.stream, task.operation.index + 1);
  if (std::holds_alternative<KernelWork>(task.work)) --launches_;
  ++operations_done_;
  stream.pop_front();
}

void WorkQueue::report_deadlock() {
  for (const std::deque<Task>& stream : streams_) {
    if (!stream.empty() && stream.front().launch) stream.front().launch->report_deadlock();
  }
}

void WorkQueue::clear() {
  for (std::deque<Task>& stream : streams_) {
    while (!stream.empty()) pop(stream);
  }
}

bool WorkQueue::has_run(const order::StreamClock& work) const {
  for (u32 id = 0; id < streams_.size(); ++id) {
    if (done_.at(id) < work.at(id)) return false;
  }
  return true;
}

order::StreamClock WorkQueue::common_past(const order::StreamClock& clock) const {
  std::vector<const order::StreamClock*> pasts;
  for (const std::deque<Task>& stream : streams_) {
    if (!stream.empty()) pasts.push_back(&stream.front().operation.past);
  }
  order::StreamClock common;
  for (u32 id = 0; id < streams_.size(); ++id) {
    u64 count = clock.at(id);
    for (const order::StreamClock* past : pasts) count = std::min(count, past->at(id));
    common.raise(id, count);
  }
  return common;
}

bool WorkQueue::is_empty() const {
  return std::all_of(streams_.begin(), streams_.end(), [](const auto& stream) { return stream.empty(); });
}

bool WorkQueue::waits_on_host_memory() const {
  return std::any_of(streams_.begin(), streams_.end(), [](const auto& stream) {
    if (stream.empty()) return false;
    const Task& task = stream.front();
    return task.launch && task.state == run::LaunchState::kStuck && task.launch->waits_on_host_memory();
  });
}

bool WorkQueue::waits_on_host_function() const {
  return std::any_of(streams_.begin(), streams_.end(),
                     [](const auto& stream) { return !stream.empty() && stream.front().host_call.valid(); });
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
