// Turns the machine's events, and the host's calls, into the terms of the reference's order and races.
#pragma once

#include "machine/async/events.h"
#include "reference_races.h"

namespace warpsan::testing {

class Reference : public machine::Observer, public machine::AsyncObserver {
 public:
  // What lies before an operation, or before the host.
  struct Past {
    std::set<u32> operations;
    Knowledge known;

    void join(const Past& other);
  };

  Reference(bool has_idioms, bool is_lockstep) : order_(has_idioms, is_lockstep), races_(order_) {}
  Reference(const Reference& other) : order_(other.order_), races_(order_) { *this = other; }
  Reference& operator=(const Reference& other);

  // Each launch, copy or memset lies between these two calls. The second returns all that lies in its past.
  void begin(const Past& past, const lower::Program* program, Geometry geometry);
  Past end();
  // After a copy or a memset has touched these bytes.
  void transferred(const machine::Region& region, u64 address, u32 size, bool writes);
  void host_waits_for(const Past& past) { races_.host_waits_for(past.operations); }
  // In a parallel run every cluster takes its slots to be the first.
  void count_slots_from(u32 first) { launch_.first_slot = first; }

  const ReferenceRaces& races() const { return races_; }

  void block_started(u32 block_slot, u64 block) override;
  void exited(const machine::Where& where) override { order_.run_together(agents(where)); }
  void accessed(const machine::AccessEvent& event) override;
  void fenced(const machine::Where& where, lower::Fence fence) override {
    order_.fence(agents(where), fence);
  }
  void on_collective(const machine::CollectiveEvent& event) override;
  void on_diverge(const machine::Where& where) override { order_.run_together(agents(where)); }
  void arrived(const machine::BarrierArrival& event) override;
  void barrier_completed(u32 block_slot, u32 id) override { order_.complete(block_at(block_slot), id); }
  void block_finished(u32 block_slot) override;
  void accessed_invalidly(const machine::InvalidAccess& /*event*/) override {}
  void used_undefined(const machine::UndefinedUse& /*event*/) override {}
  void split_barrier(const machine::Where& /*where*/, LaneMask /*absent*/) override {}
  void waited(const machine::FragileWait& /*event*/) override {}

  // Each mbarrier is used for one phase, and every bulk copy comes right after a proxy fence.
  void issued(const machine::IssueEvent& event) override;
  void executed(const machine::Where& where, const lower::Async& op) override;
  void changed(const machine::MbarrierEvent& event) override;
  void tested(const machine::MbarrierTest& event) override;
  void cluster_barrier_completed(u32 first_slot) override;
  void overwriting(const machine::ByteRange& /*range*/) override {}
  void acquired_map(const machine::Where& /*where*/, const machine::ByteRange& /*map*/) override {}
  void misused(const machine::AsyncMisuse& /*event*/) override {}

 private:
  // One lane's asynchronous copy. Its reading and its writing end separately, so each is an agent.
  struct Copy {
    const lower::Async* op = nullptr;
    Moment read;
    Moment write;
    u32 group = 0;
    u32 line = 0;
  };

  struct Issuer {
    std::vector<Copy> copies;
    std::map<lower::Queue, u32> commits;
  };

  // Of an mbarrier, or of a cluster's barrier.
  struct Gate {
    Knowledge arrived;
    Knowledge passed;  // when the last phase ended
  };

  struct Launch {
    Past past;
    u32 number = 0;
    const lower::Program* program = nullptr;
    Geometry geometry;
    u32 first_slot = 0;
    std::map<u32, Agent> blocks;  // by slot
    std::vector<Agent> started;
    std::map<Agent, Issuer> issuers;
    std::map<Location, Gate> gates;
    std::set<std::tuple<const machine::Region*, u32, u32>> reductions;  // with their offsets and sizes
  };

  Agent block_at(u32 block_slot) const { return launch_.blocks.at(launch_.first_slot + block_slot); }
  std::vector<Agent> agents(const machine::Where& where) const;
  Location location_of(const machine::Region& region, u32 offset) const;
  Gate& cluster_gate(u32 block_slot);
  Moment start_copy(Agent issuer);
  void add(Location first, const std::vector<std::optional<u8>>& values, const Touch& touch);

  ReferenceOrder order_;
  ReferenceRaces races_;
  Launch launch_;
};

}  // namespace warpsan::testing
