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
  take_over();
}

bool CallLock::try_lock() {
  const bool is_taken = mutex_.try_lock();
  if (is_taken) take_over();
  return is_taken;
}

void CallLock::take_over() {
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  if (listener_ != nullptr) listener_->on_locked();
}

void CallLock::unlock() {
  if (listener_ != nullptr) listener_->on_unlocking();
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
