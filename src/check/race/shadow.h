// What the race checker remembers about a region.
//
// The region is cut into granules as wide as its narrowest access so far. Each has a cell: its last write and
// its last read, or else a History. Nothing is ever evicted while it could still take part in a race.
#pragma once

#include "check/race/access_log.h"
#include "check/race/history.h"
#include "check/race/journal.h"
#include "check/vocabulary.h"
#include "support/thread_pool.h"

namespace warpsan::check {

// A copy's or a memset's access.
struct RangeAccess {
  std::shared_ptr<const OperationRecord> owner;
  u32 begin = 0;
  u32 end = 0;
  bool writes = false;
};

// What decides whether a stamp of a region can be forgotten.
struct Horizon {
  const AccessKinds& sites;
  const EpochTable& epochs;
  const BlockRecord* own_block;  // for shared memory
  Time dead_watermark;
  VectorTarget vectors;

  const BlockRecord& block_at(Time time) const {
    return own_block != nullptr ? *own_block : epochs.block_at(time);
  }
};

// For the two stamps of a cell. Where their times are equal, the write has noted a read before it.
inline bool read_precedes_write(Stamp read, Stamp write, const AccessKinds& sites) {
  return read.time < write.time ||
         (read.time == write.time && sites[write.site].effect == Effect::kChangesAgain);
}

class Shadow : public machine::RegionNotes {
 public:
  // In place of a write's time: the rest of the stamp is an index into the histories.
  static constexpr Time kHasHistory = ~Time{0};

  static Shadow& of(machine::Region& region) {
    if (region.notes == nullptr) region.notes = std::make_unique<Shadow>(region);
    return static_cast<Shadow&>(*region.notes);
  }
  explicit Shadow(const machine::Region& region);

  AccessLog loads;
  AccessLog atomics;
  u32 atomic_bytes = 0;  // the width of all in that log
  // Plain stores that met nothing unordered. They come after all that is in the cells.
  AccessLog stores;
  machine::WordSet stored_words;  // by those of them from `stored_watermark` on
  Time stored_watermark = 0;
  bool has_earlier_writes = false;  // before that watermark, but not dead
  // They come after all that is in the cells, and before all that is in the logs.
  std::vector<JournalPart> journals;
  Time newest_journal = 0;
  // These two are for launches that run in parallel.
  Zeroed<u8> lines;
  std::optional<machine::WordSet> written;
  SyncClocks sync_clocks;
  std::vector<RangeAccess> ranges;
  size_t prune_ranges_at = 0;
  // Of the stamps in cells and histories.
  Extent write_extent;
  Extent read_extent;
  Time newest_atomic = 0;
  Time newest_range = 0;

  u32 shift() const { return shift_; }
  Stamp* writes() { return writes_.get(); }
  Stamp* reads() { return reads_.get(); }
  // Makes the cells ready for an access with elements of this width, which may leave stamps in the range.
  void prepare(u32 element_bytes, u32 begin, u32 end) {
    element_bytes = std::min(element_bytes, 1U << (kUnused - 1));
    if (element_bytes < 1U << shift_) refine(std::countr_zero(element_bytes));
    begin_ = std::min(begin_, begin);
    end_ = std::max(end_, end);
  }
  // The part of a range that has had stamps.
  std::pair<u32, u32> stamped_part(u32 begin, u32 end) const {
    return {std::max(begin, begin_), std::min(end, end_)};
  }

  // Whether a copy or a memset has written some of these bytes after that time.
  bool has_range_write_after(Time since, u32 begin, u32 end) const;
  // Whether some of these bytes may have been written since a copy read them.
  bool may_be_outdated(const RangeAccess& range, u32 begin, u32 end) const;

  // Whether an access that does not precede the operation may have written, or read, some of the span.
  bool may_have_unordered(Span span, bool counts_reads, const OperationRecord& later) const;

  void attach(JournalPart part, Time newest, const Horizon& horizon);
  // replay.cpp
  bool journals_may_touch(Span span, bool counts_reads, const OperationRecord& later) const;
  // Those of the launches that started before `kept_from`.
  void replay_journals(const Horizon& horizon, Time kept_from = ~Time{0}, ThreadPool* thread_pool = nullptr);
  void forget_settled_journals();
  u64 cell_bytes_for_journals() const;

  bool has_histories() const { return histories_.size() != free_histories_.size(); }
  History& history_of(u32 granule) {
    return histories_[std::bit_cast<std::array<u32, 2>>(writes()[granule])[1]];
  }
  // A granule's history, or else its last write.
  std::span<const Stamp> write_or_history(u32 granule) {
    const Stamp& write = writes()[granule];
    return write.time == kHasHistory ? history_of(granule).stamps() : std::span(&write, 1);
  }
  // Moves the cell's stamps into a new history, unless it has one.
  History& expand(u32 granule, const Horizon& horizon);
  void collapse(u32 granule);
  void add_to_history(u32 granule, Stamp stamp, const Horizon& horizon);

  // One entry for each group of lanes that had the same effect.
  void log_atomics(const machine::AccessEvent& event, u32 site, Time time, Time watermark) {
    if (event.access->atomic.is_cas) return log_swaps(event, site, time, watermark);
    atomics.add(event, event.where.lanes, site, time, watermark);
  }
  // Moves a log's accesses into the cells.
  void drain(AccessLog& log, const Horizon& horizon);
  void drain_stores(const Horizon& horizon);
  void drain_logs(const Horizon& horizon);
  // A read or an atomic, which all before `watermark` preceded.
  void remember(u32 granule, Stamp stamp, Time watermark, const Horizon& horizon);

 private:
  static constexpr u32 kUnused = 4;

  void log_swaps(const machine::AccessEvent& event, u32 site, Time time, Time watermark);
  void stamp_cells(const AccessLog::Entry& entry, const Lanes& offsets, const Horizon& horizon);
  void refine(u32 shift);
  Stamp new_history();

  u32 size_;
  u32 shift_ = kUnused;
  u32 begin_ = ~u32{0};
  u32 end_ = 0;
  Zeroed<Stamp> writes_;
  Zeroed<Stamp> reads_;
  std::vector<History> histories_;
  std::vector<u32> free_histories_;
};

}  // namespace warpsan::check
