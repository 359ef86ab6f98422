// Waiting without the kernel, for what another thread is about to finish.
#pragma once

#include <atomic>
#include <thread>

#include "support/integers.h"

namespace warpsan {

inline constexpr size_t kCacheLine = 64;

// One pass of a busy wait. Now and then it gives way, in case the awaited thread has no core.
inline void relax(u32& passes) {
  constexpr u32 kPassesBetweenYields = 256;
  if (++passes % kPassesBetweenYields == 0) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

// Zero-filled memory holds an unlocked one.
class SpinLock {
 public:
  void lock() {
    for (u32 passes = 0; is_held_.exchange(true, std::memory_order_acquire);) {
      while (is_held_.load(std::memory_order_relaxed)) relax(passes);
    }
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace warpsan
