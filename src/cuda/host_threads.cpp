#include "cuda/host_threads.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace warpsan::cuda {
namespace {

using Task = std::filesystem::path;

std::string line_in(const Task& task, const char* name, std::string_view start = "") {
  std::ifstream file(task / name);
  std::string line;
  while (std::getline(file, line) && !line.starts_with(start)) {}
  return line;
}

// proc(5): the file holds a blocked thread's system call and its arguments.
bool has_no_deadline(const Task& task) {
  std::ifstream file(task / "syscall");
  u64 call = 0;
  u64 word = 0;
  u64 operation = 0;
  u64 value = 0;
  u64 timeout = 0;
  if (!(file >> call >> std::hex >> word >> operation >> value >> timeout)) return false;
#ifdef SYS_pause
  if (call == SYS_pause) return true;
#endif
  if (call == SYS_rt_sigsuspend) return true;
  if (call != SYS_futex || timeout != 0) return false;
  const void* const address = reinterpret_cast<const void*>(word);
  return (operation & FUTEX_PRIVATE_FLAG) != 0 || !is_shared_between_processes({&address, 1});
}

ThreadActivity activity_of(const Task& task) {
  const std::string stat = line_in(task, "stat");
  const size_t end_of_name = stat.rfind(") ");
  const char state = end_of_name == std::string::npos ? 'R' : stat[end_of_name + 2];
  if (state == 'Z') return ThreadActivity::kIdle;  // a main thread that has called `pthread_exit`
  if (state != 'S') return ThreadActivity::kRunning;
  return has_no_deadline(task) ? ThreadActivity::kIdle : ThreadActivity::kSleeping;
}

pid_t id_of(const Task& task) { return std::stoi(task.filename()); }

std::vector<Task> tasks_except(const std::set<pid_t>& except) {
  std::vector<Task> tasks;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (!except.contains(id_of(task))) tasks.push_back(task.path());
  }
  return tasks;
}

struct Glance {
  ThreadActivity busiest = ThreadActivity::kIdle;
  std::string switches;  // changes whenever an idle thread has run

  bool operator==(const Glance&) const = default;
};

Glance glance_at_threads(const std::set<pid_t>& except) {
  Glance glance;
  for (const Task& task : tasks_except(except)) {
    glance.busiest = std::max(glance.busiest, activity_of(task));
    if (glance.busiest == ThreadActivity::kRunning) break;
    if (glance.busiest == ThreadActivity::kIdle)
      glance.switches += task.string() + line_in(task, "status", "voluntary_ctxt_switches");
  }
  return glance;
}

}  // namespace

pid_t current_thread() {
  thread_local const pid_t id = gettid();
  return id;
}

ThreadActivity activity_of_threads(const std::set<pid_t>& except) {
  const Glance first = glance_at_threads(except);
  if (first.busiest != ThreadActivity::kIdle) return first.busiest;
  // A single pass could miss two threads that take turns.
  return first == glance_at_threads(except) ? ThreadActivity::kIdle : ThreadActivity::kRunning;
}

std::vector<report::HostState::Thread> live_threads(const std::set<pid_t>& except) {
  std::vector<report::HostState::Thread> threads;
  for (const Task& task : tasks_except(except)) {
    if (activity_of(task) != ThreadActivity::kIdle)
      threads.push_back({id_of(task), line_in(task, "comm"), id_of(task) == getpid()});
  }
  return threads;
}

bool is_shared_between_processes(std::span<const void* const> addresses) {
  std::ifstream maps("/proc/thread-self/maps");
  u64 start = 0;
  u64 end = 0;
  char dash = 0;
  std::string permissions;
  std::string rest;
  while (maps >> std::hex >> start >> dash >> end >> permissions && std::getline(maps, rest)) {
    const auto is_within = [&](const void* address) {
      return reinterpret_cast<u64>(address) - start < end - start;
    };
    if (permissions.ends_with('s') && std::ranges::any_of(addresses, is_within)) return true;
  }
  return false;
}

}  // namespace warpsan::cuda
