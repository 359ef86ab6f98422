// The accesses to global memory of a launch that ran in parallel, and was shown to have no race.
//
// Only work on another stream can still meet them, so they stay as the workers wrote them down, and nearly
// all are dropped unread at the next host wait. Their times are their blocks' own, until they go into the
// cells.
#pragma once

#include <deque>

#include "check/race/extent.h"
#include "check/race/sites.h"
#include "check/vocabulary.h"
#include "support/arena.h"

namespace warpsan::check {

struct JournalEntry {
  const u32* steps;  // of the lanes that took part; null if it is contiguous, or has one address
  Time time;
  LaneMask lanes;
  u32 begin;
  LaneMask quiet;  // the lanes whose store left memory as it was, or whose CAS failed
  u32 site;        // its instruction's first
  u16 region;      // numbered within the journal
  u8 warp;
  bool is_contiguous : 1;
  bool follows_read : 1;   // the launch had already read some of its words,
  bool follows_write : 1;  // or written them

  // The lanes that took no part have a valid one too.
  Lanes offsets(u32 bytes) const {
    Lanes result = broadcast(begin);
    if (is_contiguous) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += lane * bytes;
    } else if (steps != nullptr && lanes == kAllLanes) {
      for (u32 lane = 0; lane < kWarpSize; ++lane) result[lane] += steps[lane];
    } else if (const u32* kept = steps) {
      for (const u32 lane : EachLane(lanes)) result[lane] += *kept++;
    }
    return result;
  }
};

class Journal {
 public:
  // Entries that one block wrote in one turn.
  struct Run {
    u64 turn = 0;
    u32 block = 0;
    u32 count = 0;
    const JournalEntry* first = nullptr;

    std::span<const JournalEntry> entries() const { return {first, count}; }
  };

  // What one worker has written.
  class Pages {
   public:
    // The entries that follow are this block's.
    void begin_turn(u64 turn, u32 block) {
      next_run_ = {.turn = turn, .block = block};
      next_entry_ = nullptr;
    }
    JournalEntry& add(const machine::AccessEvent& event, u32 site, u16 region, Time time);
    // What the entries since the last call would take if none shared its steps, which does not depend on
    // the worker that wrote them.
    u64 take_nominal_bytes() { return std::exchange(nominal_bytes_, 0); }

   private:
    friend class Journal;

    struct Kept {
      u64 id = 0;
      const u32* steps = nullptr;
    };

    const u32* keep(const machine::Pattern& pattern);

    Arena entries_;
    Arena steps_;
    std::vector<Run> runs_;
    Run next_run_;
    const JournalEntry* next_entry_ = nullptr;  // that would lengthen the last run
    u64 nominal_bytes_ = 0;
    std::array<Kept, 64> recent_;
  };

  struct Block {
    Time start = 0;  // in its own time
    Time length = 0;
  };

  Journal(std::shared_ptr<OperationRecord> launch, u32 workers);

  const OperationRecord& launch() const { return *launch_; }
  Pages& pages(u32 worker) { return pages_[worker].pages; }
  // Any worker may call this, for a block that it has finished.
  void end_block(u32 worker, const std::shared_ptr<BlockRecord>& record, Time now);
  // Takes the launch's times from the epoch table, and returns the last.
  Time close(EpochTable& epochs);
  void discard();
  bool has_releases() const;

  // Their entries are in an order that is the same for any workers, and that agrees with happens-before.
  std::span<const Run> runs();
  // What has to be added to the times of a block's entries. The epoch table then knows the launch's blocks.
  Time time_offset(u32 block) {
    if (time_offsets_.empty()) assign_times();
    return time_offsets_[block];
  }

 private:
  struct alignas(64) WorkerState {
    Pages pages;
    std::vector<std::shared_ptr<BlockRecord>> records;  // of the blocks that released, or left a trail
  };

  void assign_times();

  std::shared_ptr<OperationRecord> launch_;
  std::vector<WorkerState> pages_;
  std::vector<Block> blocks_;
  EpochTable* epochs_ = nullptr;
  Time first_time_ = 0;
  // These are made when the entries are first needed.
  std::vector<Run> runs_;
  std::vector<Time> time_offsets_;
};

inline JournalEntry& Journal::Pages::add(const machine::AccessEvent& event, u32 site, u16 region, Time time) {
  const machine::Pattern& pattern = *event.pattern;
  const u32* steps = nullptr;
  nominal_bytes_ += sizeof(JournalEntry);
  if (pattern.span != 0 && !pattern.is_contiguous) {
    Kept& recent = recent_[event.access_index % recent_.size()];
    if (recent.id != pattern.id) recent = {pattern.id, keep(pattern)};
    steps = recent.steps;
    nominal_bytes_ += sizeof(u32) * lane_count(pattern.lanes);
  }
  auto* const entry = entries_.take<JournalEntry>();
  if (std::exchange(next_entry_, entry + 1) != entry) runs_.emplace_back(next_run_).first = entry;
  ++runs_.back().count;
  return *entry = {.steps = steps,
                   .time = time,
                   .lanes = event.where.lanes,
                   .begin = event.begin,
                   .quiet = event.failed,
                   .site = site,
                   .region = region,
                   .warp = static_cast<u8>(event.where.warp),
                   .is_contiguous = pattern.is_contiguous};
}

// What a journal holds of one region.
struct JournalPart {
  std::shared_ptr<Journal> journal;
  u16 region = 0;
  Span reads;
  Span writes;
  bool has_earlier_writes = false;  // that were not dead when the launch began
};

}  // namespace warpsan::check
