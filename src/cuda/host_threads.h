// The threads of the host program.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <set>

namespace warpsan::cuda {

pid_t current_thread();

// Whether all the process's threads but these were, at one instant, asleep with no time limit: joining a
// thread, say, or idle in a pool. Only one of `except` can then wake them.
bool other_threads_are_asleep(const std::set<pid_t>& except);

// The one lock that every CUDA call holds.
class CallLock {
 public:
  void lock();
  void unlock() { mutex_.unlock(); }
  // Whether another thread is about to make a call.
  bool is_wanted() const { return arrivals_ > 0; }
  // Lets go for a moment. To be called by the holder.
  void pause();

 private:
  std::mutex mutex_;
  std::atomic<int> arrivals_ = 0;
};

}  // namespace warpsan::cuda
