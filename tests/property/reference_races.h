// A slow, obvious race checker. It keeps every access to every byte, and compares each new one with them all.
#pragma once

#include <optional>
#include <set>

#include "reference_order.h"

namespace warpsan::testing {

// The PTX lines of two accesses, the lower first. A copy or a memset has line 0.
using LinePair = std::pair<u32, u32>;

// The races on one byte.
struct RacesAt {
  std::set<LinePair> pairs;
  bool has_error = false;
  // False if the errors are only those that the rulebook lets pass as same-value notes: a store that had
  // been overwritten in order, or a read that was free to see that value anyway.
  bool must_be_reported = false;
};

class ReferenceRaces : public machine::Observer {
 public:
  ReferenceRaces(bool has_idioms, bool is_lockstep) : order_(has_idioms, is_lockstep) {}

  // Each launch, copy or memset lies between these two calls. The second returns all that lies in its past.
  void begin(const Knowledge& past, const lower::Program* program, u32 threads);
  Knowledge end() const;
  // After a copy from these bytes, or a memset of them.
  void transferred(u64 address, std::span<const u8> bytes, bool writes);

  // In a parallel run every block takes its slot to be the first.
  void count_slots_from(u32 first) { first_slot_ = first; }

  const std::map<Location, RacesAt>& races() const { return races_; }
  u64 ordered_conflicts() const { return ordered_conflicts_; }

  void block_started(u32 block_slot, u64 block) override;
  void exited(const machine::Where& where) override { order_.run_together(agents(where)); }
  void accessed(const machine::AccessEvent& event) override;
  void fenced(const machine::Where& where, lower::Fence fence) override;
  void on_collective(const machine::CollectiveEvent& event) override;
  void on_diverge(const machine::Where& where) override { order_.run_together(agents(where)); }
  void arrived(const machine::BarrierArrival& event) override;
  void barrier_completed(u32 block_slot, u32 id) override { order_.complete(block_at(block_slot), id); }

  void block_finished(u32 /*block_slot*/) override {}
  void accessed_invalidly(const machine::InvalidAccess& /*event*/) override {}
  void used_undefined(const machine::UndefinedUse& /*event*/) override {}
  void split_barrier(const machine::Where& /*where*/, LaneMask /*absent*/) override {}
  void waited(const machine::FragileWait& /*event*/) override {}

 private:
  // What one element of an access read or left in memory, less the bytes that are undefined or were not seen.
  using Value = std::array<std::optional<u8>, 8>;

  struct Record {
    Moment moment;
    lower::Access access;
    u32 line = 0;
    bool writes = false;
    bool may_rely_on_value = false;  // a read that is morally strong with an earlier write
    bool is_overwritten = false;     // a store, by one that it precedes
    u64 address = 0;                 // of the element
    Value value;
    u8 changed_bytes = 0;             // by a CAS
    std::optional<u8> ordered_value;  // for a load: the byte as the last write that precedes it left it

    std::optional<u8> byte_at(u64 at) const { return value[at - address]; }
  };

  Agent block_at(u32 block_slot) const { return blocks_.at(first_slot_ + block_slot); }
  std::vector<Agent> agents(const machine::Where& where) const;
  void touch(Agent shared_by, Record record);
  void synchronise(Location word, const Record& record);
  void compare(Location byte, std::span<Record> earlier, const Record& fresh);
  bool precedes(const Record& old, const Record& fresh) const;
  bool are_morally_strong(const Record& a, const Record& b) const;
  bool is_observed(std::span<const Record> from_write, const Record& fresh) const;
  static bool is_error(const Record& old, const Record& fresh, u64 at);

  ReferenceOrder order_;
  Knowledge past_;
  const lower::Program* program_ = nullptr;
  u32 threads_ = 0;
  u32 first_slot_ = 0;
  std::map<u32, Agent> blocks_;  // by slot
  std::vector<Agent> started_;
  std::map<Location, std::vector<Record>> records_;
  std::map<Location, RacesAt> races_;
  u64 ordered_conflicts_ = 0;
};

}  // namespace warpsan::testing
