// The one lock that every CUDA call holds.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <thread>

namespace warpsan::cuda {

class CallLock {
 public:
  static constexpr std::chrono::microseconds kPause{500};

  void lock();
  void unlock();
  bool is_held() const { return holder_.load() != std::thread::id(); }
  bool is_held_by_this_thread() const { return holder_.load() == std::this_thread::get_id(); }
  // Whether another thread is about to make a call.
  bool is_wanted() const { return arrivals_ > 0; }

  // The holder lets go for a moment, or while `wait` runs. The program's signal handlers may run meanwhile.
  void pause();
  void pause(const std::function<void()>& wait);

 private:
  // Every way to take the lock ends here, and every way to let go of it in `unlock`.
  void acquire();

  std::mutex mutex_;
  std::atomic<std::thread::id> holder_;
  std::atomic<int> arrivals_ = 0;
};

}  // namespace warpsan::cuda
