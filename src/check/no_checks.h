// Ignores every event, for launches that are not to be checked.
#pragma once

#include "machine/parallel/events.h"

namespace warpsan::check {

class NoChecks : public machine::Observer, public machine::ParallelObserver, public machine::ClusterObserver {
 public:
  void block_started(u32 /*block_slot*/, u64 /*block*/) override {}
  void block_finished(u32 /*block_slot*/) override {}
  void exited(const machine::Where& /*where*/) override {}
  void accessed(const machine::AccessEvent& /*event*/) override {}
  void accessed_invalidly(const machine::InvalidAccess& /*event*/) override {}
  void used_undefined(const machine::UndefinedUse& /*event*/) override {}
  void fenced(const machine::Where& /*where*/, lower::Fence /*fence*/) override {}
  void on_collective(const machine::CollectiveEvent& /*event*/) override {}
  void on_diverge(const machine::Where& /*where*/) override {}
  void split_barrier(const machine::Where& /*where*/, LaneMask /*absent*/) override {}
  void arrived(const machine::BarrierArrival& /*event*/) override {}
  void barrier_completed(u32 /*block_slot*/, u32 /*id*/) override {}
  void waited(const machine::FragileWait& /*event*/) override {}

  std::unique_ptr<ClusterObserver> new_cluster_observer() override { return std::make_unique<NoChecks>(); }
  bool accept() override { return true; }

  Observer& enter(u32 /*worker*/, u64 /*turn*/, bool /*is_alone*/) override { return *this; }
  bool leave() override { return true; }
};

}  // namespace warpsan::check
