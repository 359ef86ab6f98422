// The race detector's part for host code: the program's own loads and stores of pinned and managed memory.
//
// Host code is an agent like a copy. Each stretch of its accesses is an operation of the host's stream, or of
// a host function's, and goes through the same filter and judge. Its caller catches only the accesses to
// pages that unfinished work has touched, and learns of those from `take_footprints`.
//
// Polls. Nothing in host code says whether a load is a poll, so the first read of a word that a kernel has
// written strongly gets the value from before that write, as it might on a GPU. A poll then reads again, and
// gets the new value with all that the write released. Until then the read stands as an error. This errs
// towards order for a loop that only happens to reload such a word.
#pragma once

#include <map>

#include "check/race/detector.h"
#include "order/host_footprint.h"

namespace warpsan::check {

using order::HostFootprint;

struct HostAccess {
  const Operation& operation;
  machine::Region& region;
  Span span;
  // Whether work that has been issued has yet to run, and so may still race with it.
  bool is_remembered = false;
};

class HostRaces {
 public:
  explicit HostRaces(RaceDetector& detector) : detector_(detector) {}

  // After a launch has run for a while, and for each range of a copy or a memset.
  void note_launch(const OperationRecord& launch);
  void note_range(const Operation& operation, const machine::Region& region, Span span, bool writes);
  std::vector<HostFootprint> take_footprints() { return std::exchange(footprints_, {}); }

  // Whether the filter shows that such an access has no race.
  bool is_clear(const HostAccess& access, bool writes);
  // These come before the access, and return whether it is an error. `seen` has memory's bytes, and gets
  // those that the read is to see; it is null for a read that is no single load. `incoming` is null if
  // unknown.
  bool read(const HostAccess& access, u8* seen);
  bool write(const HostAccess& access, const u8* incoming);
  // `sum` has the new bytes if the update is an addition, and is otherwise null.
  bool update_atomically(const HostAccess& access, const u8* sum);
  // The host has waited for all that has written the region.
  void note_wait(machine::Region& region);
  // For memory whose polls cannot be seen.
  void acquire_all(const Operation& operation, machine::Region& region);

 private:
  // The last time that some code read a word.
  struct Try {
    u64 launches = 0;  // that had touched host memory by then
    u32 bits = 0;      // in memory
  };

  bool has_acquired() const { return !record_->learnt.is_empty(); }
  const std::shared_ptr<OperationRecord>& record_of(const Operation& operation);
  // Returns whether it is this code's first try. A second for the same news makes the word a polled one.
  bool note_try(const HostAccess& access);
  // Returns whether they differ from memory's.
  static bool put_earlier_values(const HostAccess& access, u8* seen);
  // The host has seen these bytes as they are in memory, or is about to write `incoming` to them.
  static void forget_earlier_values(const HostAccess& access, const u8* incoming = nullptr);
  static void update_earlier_values(const HostAccess& access, const u8* sum);
  void acquire(machine::Region& region, Span span);
  void release(const HostAccess& access);

  RaceDetector& detector_;
  std::vector<HostFootprint> footprints_;
  std::shared_ptr<OperationRecord> record_;   // the latest
  std::map<std::pair<u64, u64>, Try> tries_;  // by address and code
  u64 launches_ = 0;
  Time last_launch_ = 0;
};

}  // namespace warpsan::check
