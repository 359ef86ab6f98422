#include "cuda/call_lock.h"

#include "support/held_signals.h"

namespace warpsan::cuda {

void CallLock::lock() {
  ++arrivals_;
  acquire();
  --arrivals_;
}

void CallLock::acquire() {
  mutex_.lock();
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
}

void CallLock::unlock() {
  holder_.store({}, std::memory_order_relaxed);
  mutex_.unlock();
}

void CallLock::pause() {
  pause([] { std::this_thread::sleep_for(kPause); });
}

void CallLock::pause(const std::function<void()>& wait) {
  unlock();
  {
    const AdmittedSignals signals;
    wait();
  }
  acquire();
}

}  // namespace warpsan::cuda
