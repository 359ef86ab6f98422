#include "cuda/work_queue.h"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "host/files.h"
#include "source/names.h"
#include "support/invariant.h"

namespace warpsan::cuda {
namespace {

// Keeps the time between two events above zero, which programs divide by.
constexpr u64 kNanosecondsPerOperation = 1000;

// A launch yields after some 128 tries of a poll, and on a GPU each read of the host's memory takes about a
// microsecond. Virtual time leaves that out, but a wait that counts its tries has to last as long.
constexpr std::chrono::microseconds kLeastTimeBetweenYields(128);

thread_local const order::Operation* own_host_function = nullptr;

// A launch that has found no room has no wait of its own.
bool is_deadlocked(const run::Launch& launch) {
  return launch.steps() > 0 && launch.awaited_memory().is_empty();
}

}  // namespace

const order::Operation* running_host_function() { return own_host_function; }

void WorkQueue::push(order::StreamOrder::Appended appended, Work work) {
  if (std::holds_alternative<KernelWork>(work)) ++launches_;
  if (std::holds_alternative<Action>(work)) ++actions_;
  if (std::holds_alternative<HostWork>(work)) ++host_functions_;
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
    if (std::holds_alternative<HostWork>(first_in(stream).work)) held_back_.push_back(stream);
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
      if (turn != Turn::kIdle && turn != Turn::kEnded) note_polling(task, progress);
      if (turn == Turn::kEnded) pop(stream);
      next = ready_.upper_bound(stream);
    }
  }
  invariant(streams_.empty() || !ready_.empty(), "the oldest queued operation is ready");
  return progress;
}

WorkQueue::Turn WorkQueue::take_turn(Task& task, Yielded yielded) {
  if (auto* kernel = std::get_if<KernelWork>(&task.work)) return run_kernel(task, *kernel, yielded);
  if (std::holds_alternative<HostWork>(task.work)) {
    const bool has_returned = task.host_call.valid() &&
                              task.host_call.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    return has_returned ? Turn::kEnded : Turn::kIdle;
  }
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

void WorkQueue::note_polling(Task& task, Progress& progress) {
  if (task.state != run::LaunchState::kYielded) return;
  const machine::AwaitedMemory polled = task.launch->polled_memory();
  if (polled.is_empty()) return;
  const u64 before = task.nanoseconds;
  task.nanoseconds = std::max(before, task.launch->nanoseconds());
  progress.polled.add(polled);
  std::chrono::nanoseconds time(task.nanoseconds - before);
  if (!polled.on_host.empty() && time < kLeastTimeBetweenYields) time = kLeastTimeBetweenYields;
  progress.polling_time = std::max(progress.polling_time, time);
}

const order::Operation* WorkQueue::next_host_function() const {
  return held_back_.empty() ? nullptr : &first_in(held_back_.front()).operation;
}

const order::Operation* WorkQueue::next_host_function(const order::Completions& work) const {
  for (const u32 stream : held_back_) {
    const order::Operation& operation = first_in(stream).operation;
    const auto follows_it = [&](const order::Completion& each) {
      return each.clock.includes(operation.end());
    };
    if (std::ranges::any_of(work, follows_it)) return &operation;
  }
  return nullptr;
}

std::shared_future<void> WorkQueue::start_host_function(u32 stream) {
  flush_output();
  Task& task = streams_.at(stream).front();
  std::promise<void> returned;
  task.host_call = returned.get_future();
  held_back_.erase(std::ranges::find(held_back_, stream));
  std::thread([operation = task.operation, function = std::move(std::get<HostWork>(task.work).function),
               promise = std::move(returned)]() mutable {
    own_host_function = &operation;
    function();
    own_host_function = nullptr;
    promise.set_value();
  }).detach();
  return task.host_call;
}

void WorkQueue::pop(u32 stream) {
  std::list<Task>& tasks = streams_.at(stream);
  const order::StreamPosition end = tasks.front().operation.end();
  if (std::holds_alternative<KernelWork>(tasks.front().work)) --launches_;
  if (std::holds_alternative<Action>(tasks.front().work)) --actions_;
  if (std::holds_alternative<HostWork>(tasks.front().work)) --host_functions_;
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

std::vector<const WorkQueue::Task*> WorkQueue::stuck_launches() const {
  std::vector<const Task*> stuck;
  for (const u32 stream : ready_) {
    const Task& task = first_in(stream);
    if (task.launch && task.state == run::LaunchState::kStuck) stuck.push_back(&task);
  }
  return stuck;
}

bool WorkQueue::has_deadlocked_launch() const {
  return std::ranges::any_of(stuck_launches(), [](const Task* task) { return is_deadlocked(*task->launch); });
}

machine::AwaitedMemory WorkQueue::awaited_memory() const {
  machine::AwaitedMemory memory;
  for (const Task* task : stuck_launches()) memory.add(task->launch->awaited_memory());
  return memory;
}

std::string WorkQueue::waiting_kernel() const {
  const std::vector<const Task*> stuck = stuck_launches();
  if (stuck.empty()) return "";
  const auto on_host =
      std::ranges::find_if(stuck, [](const Task* task) { return task->launch->waits_on_host_memory(); });
  return source::function_name(
      std::get<KernelWork>((on_host == stuck.end() ? stuck[0] : *on_host)->work).name);
}

void WorkQueue::report_deadlock(const report::HostState& host) {
  const bool has_certain_ones = has_deadlocked_launch();
  for (const Task* task : stuck_launches()) {
    if (!has_certain_ones || is_deadlocked(*task->launch)) {
      task->launch->report_deadlock(host);
    } else {
      task->launch->finish_checking();
    }
  }
}

void WorkQueue::finish_checking() {
  for (const u32 stream : ready_) {
    const Task& task = first_in(stream);
    if (task.launch && task.launch->steps() > 0) task.launch->finish_checking();
  }
}

void WorkQueue::clear() {
  std::map<u32, std::list<Task>> kept;
  for (const u32 stream : held_back_) {
    std::list<Task>& tasks = streams_.at(stream);
    kept[stream].splice(kept[stream].end(), tasks, tasks.begin());
  }
  for (const auto& [stream, tasks] : streams_) operations_done_ += tasks.size();
  launches_ = 0;
  actions_ = 0;
  host_functions_ = held_back_.size();
  streams_ = std::move(kept);
  ready_ = {held_back_.begin(), held_back_.end()};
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

bool WorkQueue::is_running_host_function() const {
  return std::ranges::any_of(ready_, [&](u32 stream) { return first_in(stream).host_call.valid(); });
}

void WorkQueue::flush_output() {
  const std::string output = simulator_.take_output();
  if (!output.empty()) host::print_with_call_lock(output);
}

u64 WorkQueue::nanoseconds() const {
  return simulator_.nanoseconds() + operations_done_ * kNanosecondsPerOperation;
}

}  // namespace warpsan::cuda
