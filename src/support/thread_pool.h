// Host threads that share out the items of one loop at a time. Each is a *worker*, and the caller is worker
// 0.
//
// Loops follow each other within microseconds, so idle workers spin for a while before they sleep. A loop
// never waits for a worker that has not joined it.
#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <vector>

#include "support/spin_lock.h"

namespace warpsan {

class ThreadPool {
 public:
  // Returns false to leave the items that nobody has begun.
  using Work = std::function<bool(u32 worker, u64 item)>;

  // The threads start when they are first needed.
  explicit ThreadPool(u32 size) : shares_(size), workers_(size) {}
  ~ThreadPool();

  u32 size() const { return shares_.size(); }
  u32 workers() const { return workers_.load(std::memory_order_relaxed); }
  // Sends the others to sleep. Worker 0 may call this during a loop too.
  void set_workers(u32 workers);
  // Starts them early, and returns. Each runs `warm_up` before it joins any loop.
  void start(void (*warm_up)()) { hire(workers(), warm_up); }
  // Each worker begins with its own run of the items, and then helps the others. An exception ends the loop,
  // and is thrown here.
  void for_each(u64 count, const Work& work);

 private:
  struct alignas(kCacheLine) Share {
    std::atomic<u64> next = 0;
    u64 end = 0;
  };

  static constexpr u32 kOpen = 1U << 31;

  void hire(u32 workers, void (*warm_up)() = nullptr);
  void serve(u32 worker, void (*warm_up)());
  void await_call(u32 last_call);
  void call();
  void take_items(u32 worker);

  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;

  alignas(kCacheLine) std::atomic<u32> calls_ = 0;
  std::atomic<u32> workers_;
  u32 share_count_ = 0;
  std::atomic<bool> is_cut_short_ = false;
  std::atomic<bool> is_dismissed_ = false;
  const Work* work_ = nullptr;

  alignas(kCacheLine) std::atomic<u32> door_ = 0;  // kOpen, and the number of workers inside
  std::atomic<u32> sleepers_ = 0;
};

}  // namespace warpsan
