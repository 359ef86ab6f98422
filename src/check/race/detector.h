// The race checker: happens-before over threads, launches, copies and memsets.
//
// It follows FastTrack (Flanagan and Freund) in keeping one stamp where one is enough, but never drops an
// access that could still race, and it stamps by barrier interval rather than by thread. It judges order,
// not outcomes. It does not see the host's own loads and stores, nor an order that a lock gave by luck.
#pragma once

#include <functional>

#include "check/race/lone_access.h"
#include "check/race/races.h"
#include "check/resident_blocks.h"
#include "machine/global_memory.h"
#include "support/settings.h"

namespace warpsan::check {

class RaceDetector {
 public:
  RaceDetector(Findings& findings, const Settings& settings)
      : reporter_(findings), has_idioms_(!settings.strict), vectors_(settings.vector_target) {}

  EpochTable& epochs() { return epochs_; }
  const AccessKinds& sites() const { return sites_; }

  // Before a copy or a memset touches a range. For a write, `keeps` says whether it will leave the bytes
  // between two offsets as they are; for a read it is null.
  void access_range(const std::shared_ptr<OperationRecord>& owner, machine::Region& region, u32 begin,
                    u32 end, const std::function<bool(u32, u32)>* keeps);
  // Frees what can be forgotten once the epoch table has been settled.
  void tidy(machine::Region& region, bool forgets_all) const;
  void discard_settled_journals();
  // Journals grow with each launch until the host waits, so at some point the older ones go into the cells.
  void shorten_journals(machine::GlobalMemory& memory, ThreadPool& thread_pool);
  // Frees the records of blocks and operations that no shadow refers to. Not during a parallel attempt.
  void sweep(machine::GlobalMemory& memory);
  bool is_due_for_sweep() const { return epochs_.record_count() >= sweep_at_; }

 private:
  friend class LaunchRaces;
  friend class ParallelChecker;

  static constexpr u64 kFreeJournalBytes = 256 << 20;
  static constexpr u64 kFirstSweep = 2048;

  Horizon global_horizon() const { return {sites_, epochs_, nullptr, epochs_.dead_watermark(), vectors_}; }
  void keep(std::shared_ptr<Journal> journal, u64 nominal_bytes);

  EpochTable epochs_;
  AccessKinds sites_;
  RaceReporter reporter_;
  bool has_idioms_;
  VectorTarget vectors_;
  u32 attempts_ = 0;
  std::deque<std::pair<std::shared_ptr<Journal>, u64>> journals_;  // and what each counts as
  u64 journal_bytes_ = 0;
  u64 shorten_at_ = kFreeJournalBytes;
  u64 sweep_at_ = kFirstSweep;  // this many records
};

// The detector's part in one launch.
class LaunchRaces {
 public:
  // With a `reporter`, its blocks run beside others and keep their own time, and it sees only shared memory.
  LaunchRaces(RaceDetector& detector, std::shared_ptr<OperationRecord> record, RaceReporter* reporter);

  BlockOrder& block(u32 block_slot) { return blocks_[block_slot]; }
  const ResidentBlocks& blocks() const { return blocks_; }
  void block_started(u32 block_slot, u64 index);
  void accessed(const machine::AccessEvent& event) {
    u32& site = first_sites_[event.access_index];
    if (site == 0) site = detector_.sites_.add(*event.access);
    BlockOrder& order = blocks_[event.where.block_slot];
    order.before_access(event);
    Shadow& shadow = Shadow::of(*event.region);
    shadow.prepare(event.access->element_bytes, event.begin, event.end);
    const bool is_shared = event.region->is_shared();
    const Time watermark = is_shared ? order.shared_watermark() : record_->watermark;
    const Time dead_watermark = is_shared ? watermark : detector_.epochs_.dead_watermark();
    // An access is checked before it acquires: had it come earlier, it would have acquired nothing.
    const LoneAccess lone{event,     shadow,         order.warp(event.where.warp), site,
                          watermark, dead_watermark, event.region->is_private()};
    if (!lone.log()) check_cells(event, site, order);
    if (event.access->is_strong() || !shadow.sync_clocks.empty())
      synchronise(event, order, shadow.sync_clocks);
  }
  // recall.cpp: the ordinary accesses to a range that may not precede what the block does now, or for global
  // memory, those of this launch.
  using Recalled = std::function<void(const BlockRecord&, Stamp, const AccessKind&, u32 offset)>;
  void recall(const BlockOrder& order, machine::Region& region, Span span, bool counts_reads,
              const Recalled& visit);
  void finish() { reporter_.finish(*record_); }

 private:
  const EpochTable& epochs() const { return epochs_ != nullptr ? *epochs_ : detector_.epochs_; }
  void check_cells(const machine::AccessEvent& event, u32 site, const BlockOrder& order);
  void synchronise(const machine::AccessEvent& event, BlockOrder& order, SyncClocks& sync_clocks);

  RaceDetector& detector_;
  RaceReporter& reporter_;
  std::unique_ptr<EpochTable> cluster_epochs_;  // for a cluster that runs beside others
  EpochTable* epochs_;
  std::shared_ptr<OperationRecord> record_;
  std::vector<u32>& first_sites_;
  bool has_volatile_stores_;
  ResidentBlocks blocks_;
};

}  // namespace warpsan::check
