#pragma once

#include <array>

#include "reference.h"

namespace warpsan::testing {

// Shows each event to the checker, and then to the reference.
class BothObservers : public machine::Observer, public machine::AsyncObserver {
 public:
  BothObservers(Observer& checker, Reference& reference)
      : observers_{&checker, &reference}, async_observers_{checker.async(), &reference} {}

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

  AsyncObserver* async() override { return async_observers_[0] != nullptr ? this : nullptr; }
  void overwriting(const machine::ByteRange& range) override {
    tell_async(&AsyncObserver::overwriting, range);
  }
  void issued(const machine::IssueEvent& event) override { tell_async(&AsyncObserver::issued, event); }
  void executed(const machine::Where& where, const lower::Async& op) override {
    tell_async(&AsyncObserver::executed, where, op);
  }
  void acquired_map(const machine::Where& where, const machine::ByteRange& map) override {
    tell_async(&AsyncObserver::acquired_map, where, map);
  }
  void changed(const machine::MbarrierEvent& event) override { tell_async(&AsyncObserver::changed, event); }
  void tested(const machine::MbarrierTest& event) override { tell_async(&AsyncObserver::tested, event); }
  void cluster_barrier_completed(u32 first_slot) override {
    tell_async(&AsyncObserver::cluster_barrier_completed, first_slot);
  }
  void misused(const machine::AsyncMisuse& event) override { tell_async(&AsyncObserver::misused, event); }

 private:
  template <typename Method, typename... Args>
  void tell_async(Method method, const Args&... args) {
    for (AsyncObserver* observer : async_observers_) (observer->*method)(args...);
  }

  template <typename Method, typename... Args>
  void tell(Method method, const Args&... args) {
    for (Observer* observer : observers_) (observer->*method)(args...);
  }

  std::array<Observer*, 2> observers_;
  std::array<AsyncObserver*, 2> async_observers_;
};

}  // namespace warpsan::testing
