// What one host thread has for running blocks beside others.
#pragma once

#include "machine/interpreter.h"
#include "machine/parallel/snapshot.h"

namespace warpsan::machine {

// What a kernel's instructions say of how its blocks can talk to each other.
struct Talk {
  explicit Talk(const lower::Program& program);

  bool has_strong_loads = false;  // these three outside shared memory
  bool has_strong_writes = false;
  bool releases = false;
};

// One lane's part in a strong write that waits for the end of the round.
struct Request {
  u32 offset = 0;
  u64 operand = 0;
  u64 value = 0;  // what a CAS swaps in; afterwards, what memory held
};

// A warp's strong write to global memory.
struct HeldWrite {
  u32 warp = 0;
  u32 requests = 0;  // with none, the whole operation is executed when its turn comes
  u32 bytes = 0;
  isa::AtomicUpdate* update = nullptr;
  u8* data = nullptr;
  u32* writers = nullptr;
};

// What a held warp needs, to finish its operation once the requests have been served.
struct Unfinished {
  AccessEvent event;
  Pattern pattern;
  LaneMask requested = 0;
  LaneMask leading = 0;  // the lanes whose requests come first
  std::array<Lanes, 2> old;
};

// A block's held writes, in the order of their issue.
struct Outbox {
  u32 block = 0;
  bool has_whole_operations = false;
  std::vector<HeldWrite> writes;
  std::vector<Request> requests;
  std::vector<Unfinished> unfinished;  // by warp
};

class Hand {
 public:
  Hand(const Launch& original, const Talk& kernel_talk, Snapshot& snapshot);

  const Talk& talk;
  Launch launch;
  Interpreter interpreter;
  Snapshot::Shelf shelf;
  Outbox* outbox = nullptr;  // of the block that it is running
  bool is_alone = false;     // between rounds

  // For accesses to global memory.
  void before_write(const AccessEvent& event) {
    Snapshot::Part& part = part_of(event);
    shelf.save(part, event);
    if (is_alone) note_writer(part, event);
  }
  void before_strong_load(const AccessEvent& event);
  Snapshot::Part& part_of(const AccessEvent& event) {
    Snapshot::Part*& recent = recent_parts_[event.access_index];
    if (recent == nullptr || &recent->region != event.region) recent = find_part(*event.region);
    return *recent;
  }
  // Throws unless the host cannot be relying on this strong access while the launch runs.
  void expect_no_host(const AccessEvent& event) const;

 private:
  Snapshot::Part* find_part(Region& region);
  void note_writer(const Snapshot::Part& part, const AccessEvent& event) const;

  Snapshot& snapshot_;
  std::vector<Snapshot::Part*> recent_parts_;  // by access
  std::unordered_map<const Region*, Snapshot::Part*> parts_;
};

}  // namespace warpsan::machine
