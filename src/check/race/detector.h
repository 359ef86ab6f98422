// The race detector: happens-before over threads, asynchronous operations, launches, copies and memsets.
//
// Each region has a Shadow, in which filters clear nearly all accesses and one judge decides the rest. This
// is the part that serves the whole device: the host's calls and waits, and the freeing of what they settle.
//
// It judges order, not outcomes. It does not see an order that a lock gave by luck.
#pragma once

#include "check/race/shadow.h"
#include "support/settings.h"

namespace warpsan::check {

// The bytes that a copy or a memset is about to write.
struct Incoming {
  const u8* bytes = nullptr;
  u32 period = 0;                           // after which a memset's repeat; 0 for a copy
  const machine::Region* source = nullptr;  // that they lie in, if some may be undefined
};

class RaceDetector {
 public:
  RaceDetector(Findings& findings, const Settings& settings)
      : reporter_(findings), has_idioms_(!settings.strict), shadow_settings_{settings.vector_target} {}

  EpochTable& epochs() { return epochs_; }
  // To be changed only before the first access.
  ShadowSettings& shadow_settings() { return shadow_settings_; }

  // Before a copy or a memset touches memory.
  void read(const std::shared_ptr<OperationRecord>& call, machine::Region& region, Span span);
  void write(const std::shared_ptr<OperationRecord>& call, machine::Region& region, Span span,
             Incoming incoming);
  void write_unknown(const std::shared_ptr<OperationRecord>& call, machine::Region& region, Span span,
                     lower::Access::Kind kind);
  // For a stream-ordered allocation or free, which conflicts with any access whatever its value.
  void claim(const std::shared_ptr<OperationRecord>& call, machine::Region& region);

  // The host has waited for this work.
  void settle(const order::StreamClock& past);
  // Frees what the waits have made needless. It visits every region.
  void tidy();
  // Journals grow with each launch until the host waits, so at some point the older ones are compacted.
  void shorten_journals();
  // Frees the records of blocks and operations that later ones have replaced in every trace, for programs
  // that seldom wait. Not during a parallel attempt.
  void sweep();
  bool is_due_for_sweep() const { return epochs_.record_count() >= sweep_at_; }

 private:
  friend class HostRaces;
  friend class LaunchRaces;
  friend class ParallelChecker;

  static constexpr u64 kMostJournalBytes = 256 << 20;
  static constexpr u64 kFirstSweep = 2048;

  // Several workers may call this at once for shared memory, and one at a time for the rest.
  Shadow& shadow_of(machine::Region& region) {
    Shadow& shadow = region.notes != nullptr ? static_cast<Shadow&>(*region.notes) : new_shadow(region);
    if (shadow.awaits_listing) list_as_touched(shadow);
    return shadow;
  }
  void list_as_touched(Shadow& shadow);
  Shadow& new_shadow(machine::Region& region);
  template <typename Visit>
  void for_each_shadow(const Visit& visit);
  EpochView global_view() const { return {epochs_, nullptr, epochs_.dead_watermark()}; }

  void access(machine::Region& region, RangeAccess range, const Judge::RangeValues& values,
              const SavedBytes* old);
  void note_dispute(const Shadow& shadow);
  void keep(std::shared_ptr<Journal> journal, u64 nominal_bytes);

  EpochTable epochs_;
  RaceReporter reporter_;
  bool has_idioms_;
  ShadowSettings shadow_settings_;
  std::vector<std::weak_ptr<Shadow*>> shadows_;              // of global memory
  std::vector<std::weak_ptr<Shadow*>> touched_host_memory_;  // since HostRaces last asked
  SavedBytes overwritten_;

  // The shadows that have rival stores, which all came before this time.
  std::vector<std::weak_ptr<Shadow*>> disputed_;
  Time disputed_until_ = 0;

  u32 attempts_ = 0;
  std::deque<std::pair<std::shared_ptr<Journal>, u64>> journals_;  // and the bytes that each counts as
  u64 journal_bytes_ = 0;
  u64 shorten_at_ = kMostJournalBytes;
  u64 sweep_at_ = kFirstSweep;  // this many records
};

}  // namespace warpsan::check
