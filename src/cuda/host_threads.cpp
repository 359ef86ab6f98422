#include "cuda/host_threads.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

#include "support/integers.h"

namespace warpsan::cuda {
namespace {

// proc(5): the file holds a blocked thread's system call and its arguments. A futex's fourth is the timeout.
bool sleeps_without_limit(const std::filesystem::path& task) {
  std::ifstream file(task / "syscall");
  u64 call = 0;
  std::string word;
  std::string operation;
  std::string value;
  std::string timeout;
  file >> call >> word >> operation >> value >> timeout;
  return call == SYS_futex && timeout == "0x0";
}

std::string context_switches(const std::filesystem::path& task) {
  std::ifstream file(task / "status");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("voluntary_ctxt_switches")) {}
  return line;
}

// Nothing if a thread is awake; else a text that changes whenever one has run.
std::optional<std::string> describe_sleepers(const std::set<pid_t>& except) {
  std::string description;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (except.contains(std::stoi(task.path().filename()))) continue;
    if (!sleeps_without_limit(task)) return std::nullopt;
    description += task.path().string() + context_switches(task);
  }
  return description;
}

}  // namespace

pid_t current_thread() {
  thread_local const pid_t id = gettid();
  return id;
}

bool other_threads_are_asleep(const std::set<pid_t>& except) {
  // A single pass could miss two threads that take turns.
  const auto first = describe_sleepers(except);
  return first && first == describe_sleepers(except);
}

void CallLock::lock() {
  ++arrivals_;
  mutex_.lock();
  --arrivals_;
}

void CallLock::pause() {
  mutex_.unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(500));
  mutex_.lock();
}

}  // namespace warpsan::cuda
