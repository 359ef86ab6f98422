#pragma once

#include <array>

#include "machine/events.h"

namespace warpsan::testing {

// Shows each event to two observers.
class BothObservers : public machine::Observer {
 public:
  BothObservers(Observer& first, Observer& second) : observers_{&first, &second} {}

  void block_started(u32 block_slot, u64 block) override {
    tell(&Observer::block_started, block_slot, block);
  }
  void block_finished(u32 block_slot) override { tell(&Observer::block_finished, block_slot); }
  void exited(const machine::Where& where) override { tell(&Observer::exited, where); }
  void accessed(const machine::AccessEvent& event) override { tell(&Observer::accessed, event); }
  void accessed_invalidly(const machine::InvalidAccess& event) override {
    tell(&Observer::accessed_invalidly, event);
  }
  void used_undefined(const machine::UndefinedUse& event) override { tell(&Observer::used_undefined, event); }
  void fenced(const machine::Where& where, lower::Fence fence) override {
    tell(&Observer::fenced, where, fence);
  }
  void on_collective(const machine::CollectiveEvent& event) override {
    tell(&Observer::on_collective, event);
  }
  void on_diverge(const machine::Where& where) override { tell(&Observer::on_diverge, where); }
  void split_barrier(const machine::Where& where, LaneMask absent) override {
    tell(&Observer::split_barrier, where, absent);
  }
  void arrived(const machine::BarrierArrival& event) override { tell(&Observer::arrived, event); }
  void barrier_completed(u32 block_slot, u32 id) override {
    tell(&Observer::barrier_completed, block_slot, id);
  }
  void waited(const machine::FragileWait& event) override { tell(&Observer::waited, event); }

 private:
  template <typename Method, typename... Args>
  void tell(Method method, const Args&... args) {
    for (Observer* observer : observers_) (observer->*method)(args...);
  }

  std::array<Observer*, 2> observers_;
};

}  // namespace warpsan::testing
