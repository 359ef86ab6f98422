// What one host thread has for running blocks beside others.
#pragma once

#include "machine/interpreter.h"
#include "machine/parallel/outbox.h"
#include "machine/parallel/snapshot.h"

namespace warpsan::machine {

// What a kernel's instructions say of how its blocks can talk to each other.
struct SyncTraits {
  explicit SyncTraits(const lower::Program& program);

  bool has_strong_loads = false;  // these three outside shared memory
  bool has_strong_writes = false;
  bool releases = false;
};

class Worker {
 public:
  Worker(const Launch& original, const SyncTraits& kernel_traits, Snapshot& snapshot);

  const SyncTraits& traits;
  Launch launch;
  Interpreter interpreter;
  Snapshot::UndoLog undo_log;
  Outbox* outbox = nullptr;  // of the block that it is running
  bool is_alone = false;     // between rounds

  // For accesses to global memory.
  void before_write(const AccessEvent& event) {
    Snapshot::Part& part = part_of(event);
    undo_log.save(part, event);
    if (is_alone) note_writer(part, event);
  }
  void before_strong_load(const AccessEvent& event);
  Snapshot::Part& part_of(const AccessEvent& event) {
    Snapshot::Part*& recent = recent_parts_[event.access_index];
    if (recent == nullptr || &recent->region != event.region) recent = find_part(*event.region);
    return *recent;
  }
  const Destination& destination_of(const AccessEvent& event);
  // Throws unless the host cannot be relying on this strong access while the launch runs.
  void expect_no_host(const AccessEvent& event) const;

 private:
  Snapshot::Part* find_part(Region& region);
  void note_writer(const Snapshot::Part& part, const AccessEvent& event) const;

  Snapshot& snapshot_;
  std::vector<Snapshot::Part*> recent_parts_;  // by access
  std::unordered_map<const Region*, Snapshot::Part*> parts_;
  std::vector<const Destination*> recent_destinations_;  // by access
  std::map<std::pair<const Region*, u32>, Destination> destinations_;
};

}  // namespace warpsan::machine
