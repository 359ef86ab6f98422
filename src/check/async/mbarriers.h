// The order that mbarriers give, and the order that their own operations need.
//
// A parity names every other phase. So a wait is taken to have returned at the first such phase that its
// thread could still have met, judged by what it knows to have ended, and it acquires no later one that it
// saw by luck.
#pragma once

#include <deque>
#include <map>

#include "check/findings.h"
#include "check/resident_blocks.h"
#include "check/trace/extent.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class Mbarriers {
 public:
  // The latest operation of its kind by these lanes.
  struct Use {
    Moment moment;
    bool is_wait = false;
    bool has_passed = false;
    bool is_stale = false;  // it passed, but acquired no phase that the one before had not
    u32 parity = 0;
    u32 phases = 0;  // that a wait acquired, or that had ended before a signal
  };

  struct Phase {
    // A wait acquires the first, and all of the second if it has cluster scope. Both have the phases before.
    Clock clock;
    Clock from_peers;
    std::vector<Moment> arrivals;
    std::vector<Moment> work;    // for each arrival: its lanes, at the last thing that a waiter may rely on
    std::vector<Where> commits;  // the arrivals that come only when some `tcgen05` operations have ended
    bool has_release_by_peer = false;
    bool has_bytes = false;
    bool is_held_by_bytes = false;           // some are sure to have been expected in time
    bool has_begun_early = false;            // which has been reported
    std::vector<Moment> loose_expectations;  // that nothing puts before its end
  };

  struct State {
    u64 agent = 0;
    Time base = 0;  // its agent's time when it was set up
    u32 ended = 0;
    bool is_live = false;
    Moment set_up;
    Phase present;
    std::deque<Phase> recent;
    std::vector<Use> uses;
    std::optional<Use> last_copy;  // or commit

    // Null if the thread has not waited on it.
    const Use* last_wait(const Where& thread) const;
  };

  Mbarriers(const LaunchInfo& launch, const ResidentBlocks& orders, Findings& findings)
      : launch_(launch), orders_(orders), findings_(findings) {}

  void block_started(u32 block_slot);
  // For what threads and asynchronous operations do to any memory.
  void accessed(const machine::AccessEvent& event);
  void issued(const machine::IssueEvent& event);
  // `ended` has the work that a commit covers.
  void changed(const machine::MbarrierEvent& event, const Clock& ended);
  void tested(const machine::MbarrierTest& event);

  const State& state_of(const machine::ByteRange& place) const {
    return blocks_[place.region->block_slot].states.at(place.address());
  }
  // The latest arrival by that thread, on any mbarrier.
  std::optional<Moment> last_arrival(const Where& thread) const;

 private:
  struct Block {
    std::map<u32, State> states;  // by address
    Span extent;                  // of their addresses
    // By warp: when it last wrote, touched shared memory, or issued an asynchronous operation.
    std::array<Time, machine::kMostWarps> last_work{};
  };

  State& state_at(const machine::ByteRange& place) {
    return blocks_[place.region->block_slot].states[place.address()];
  }
  Moment now(const Where& where) const { return {where, orders_[where.block_slot].warp(where.warp).time}; }
  const BlockRecord& block_of(const Where& where) const { return orders_[where.block_slot].record(); }
  bool knows_it_ran(const Viewer& viewer, const Moment& moment) const;
  LaneMask lanes_unknown_to(const Where& where, Moment moment) const;
  u32 phases_known(const State& state, const Viewer& viewer, u32 enough) const;
  Use& use(State& state, const machine::ByteRange& place, const Where& where, bool is_wait);
  void set_up(const machine::MbarrierEvent& event);
  void signal(const machine::MbarrierEvent& event);
  void release(Phase& phase, const machine::MbarrierEvent& event);
  void acquire(const State& state, const machine::MbarrierTest& event, LaneMask lanes, u32 phases);
  // Visits each live mbarrier that has a byte in the span, with its own span.
  template <typename Visit>
  void for_each_live(const machine::Region& region, Span span, const Visit& visit);
  void report_access(State& state, const machine::Region& region, u32 offset, const Where& where,
                     bool writes);
  void check_set_up(const State& state, const machine::ByteRange& place, const Where& where);
  void check_earlier_uses(const State& state, const machine::MbarrierEvent& event);
  void check_expectations(Phase& phase, const machine::MbarrierEvent& event);
  void check_arrival(State& state, const machine::MbarrierEvent& event);

  const LaunchInfo& launch_;
  const ResidentBlocks& orders_;
  Findings& findings_;
  std::vector<Block> blocks_;  // by slot
};

}  // namespace warpsan::check
