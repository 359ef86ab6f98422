// What one host thread has for running blocks beside others.
#pragma once

#include "lower/sync_traits.h"
#include "machine/interpreter.h"
#include "machine/parallel/outbox.h"
#include "machine/parallel/undo_log.h"

namespace warpsan::machine {

class Worker {
 public:
  Worker(const Launch& original, const lower::SyncTraits& kernel_traits, WriteTracker& tracker);

  const lower::SyncTraits& traits;
  Launch launch;
  Interpreter interpreter;
  WriteTracker::UndoLog undo_log;
  Outbox* outbox = nullptr;  // of the block that it is running
  bool is_alone = false;     // between rounds

  // For accesses to global memory.
  void before_write(const AccessEvent& event) {
    WriteTracker::RegionState& state = state_for(event);
    undo_log.save(state, event);
    if (is_alone) note_writer(state, event);
  }
  void before_strong_load(const AccessEvent& event);
  WriteTracker::RegionState& state_for(const AccessEvent& event) {
    WriteTracker::RegionState*& recent = recent_states_[event.access_index];
    if (recent == nullptr || &recent->region != event.region) recent = find_state(*event.region);
    return *recent;
  }
  const Destination& destination_of(const AccessEvent& event);
  // Throws unless the host cannot be relying on this strong access while the launch runs.
  void expect_no_host(const AccessEvent& event) const;

 private:
  WriteTracker::RegionState* find_state(Region& region);
  void note_writer(const WriteTracker::RegionState& state, const AccessEvent& event) const;

  WriteTracker& tracker_;
  std::vector<WriteTracker::RegionState*> recent_states_;  // by access
  std::unordered_map<const Region*, WriteTracker::RegionState*> states_by_region_;
  std::vector<const Destination*> recent_destinations_;  // by access
  std::map<std::pair<const Region*, u32>, Destination> destinations_;
};

}  // namespace warpsan::machine
