// The accesses to global memory of a launch that ran in parallel, and was shown to have no race.
//
// Only work on another stream can still meet them, so they stay as the workers wrote them down, and nearly
// all are dropped unread at the next host wait. Their times are their blocks' own, until they go into a
// region's trace.
#pragma once

#include <atomic>
#include <span>

#include "check/trace/trace.h"
#include "support/arena.h"

namespace warpsan::check {

// What a launch or a host call overwrote is kept only up to this size. Without it, the judge cannot excuse a
// race with an access from before that write.
inline constexpr size_t kMostOverwrittenBytes = 256 << 10;

class Journal {
 public:
  // Entries that one block wrote in one turn.
  struct Run {
    u64 turn = 0;
    u32 block = 0;
    u32 count = 0;
    const WarpAccess* first = nullptr;
    const SavedValues* values = nullptr;

    std::span<const WarpAccess> entries() const { return {first, count}; }
  };

  // What one worker has written.
  class Pages {
   public:
    // The entries that follow are this block's.
    void begin_turn(u64 turn, u32 block) {
      next_run_ = {.turn = turn, .block = block, .values = &values_};
      next_entry_ = nullptr;
    }
    const WarpAccess& add(const machine::AccessEvent& event, u16 region, Time time);
    // What the entries since the last call would take if none shared its steps, which does not depend on
    // the worker that wrote them.
    u64 take_nominal_bytes() { return std::exchange(nominal_bytes_, 0); }

   private:
    friend class Journal;

    struct RecentSteps {
      u64 pattern_id = 0;
      const u32* steps = nullptr;
    };

    u32 save_values(const machine::AccessEvent& event);

    Arena entries_;
    Arena steps_;
    SavedValues values_;
    bool saves_values_ = true;
    size_t counted_value_bytes_ = 0;
    std::atomic<size_t>* all_value_bytes_ = nullptr;  // that the workers have counted so far
    std::vector<Run> runs_;
    Run next_run_;
    const WarpAccess* next_entry_ = nullptr;  // that would lengthen the last run
    u64 nominal_bytes_ = 0;
    std::array<RecentSteps, 64> recent_steps_;
  };

  Journal(std::shared_ptr<OperationRecord> launch, u32 workers);

  const OperationRecord& launch() const { return *launch_; }
  Pages& pages(u32 worker) { return workers_[worker].pages; }
  // Any worker may call this, for a block that it has finished.
  void end_block(u32 worker, const std::shared_ptr<BlockRecord>& record, Time now);
  // Takes the launch's times from the epoch table.
  void close(EpochTable& epochs);
  void discard();

  // These are for a journal that has been closed.
  Time newest() const { return newest_; }
  size_t value_bytes() const { return value_bytes_; }
  bool has_releases() const;
  // Their entries are in an order that is the same for any workers, and that agrees with happens-before.
  std::span<const Run> runs();
  // With the device's time in place of its block's. The epoch table then knows the launch's blocks.
  WarpAccess timed(const Run& run, WarpAccess entry) {
    if (time_offsets_.empty()) assign_times();
    entry.time += time_offsets_[run.block];
    if (value_bytes_ == 0) entry.saved = 0;
    return entry;
  }

 private:
  struct Block {
    Time start = 0;  // in its own time
    Time length = 0;
  };

  struct alignas(64) WorkerState {
    Pages pages;
    std::vector<std::shared_ptr<BlockRecord>> records;  // of the blocks that released, or left a trail
  };

  void assign_times();

  std::shared_ptr<OperationRecord> launch_;
  std::vector<WorkerState> workers_;
  std::vector<Block> blocks_;
  EpochTable* epochs_ = nullptr;
  Time first_time_ = 0;
  Time newest_ = 0;
  size_t value_bytes_ = 0;
  std::atomic<size_t> counted_value_bytes_ = 0;
  // These are made when the entries are first needed.
  std::vector<Run> runs_;
  std::vector<Time> time_offsets_;
};

inline const WarpAccess& Journal::Pages::add(const machine::AccessEvent& event, u16 region, Time time) {
  const machine::Pattern& pattern = *event.pattern;
  const u32* steps = nullptr;
  nominal_bytes_ += sizeof(WarpAccess);
  if (needs_steps(pattern)) {
    RecentSteps& recent = recent_steps_[event.access_index % recent_steps_.size()];
    if (recent.pattern_id != pattern.id)
      recent = {pattern.id, copy_steps(pattern, steps_.take<u32>(lane_count(pattern.lanes)))};
    steps = recent.steps;
    nominal_bytes_ += sizeof(u32) * lane_count(pattern.lanes);
  }
  const u32 saved =
      event.access->kind != lower::Access::Kind::kLoad && saves_values_ ? save_values(event) : 0;
  auto* const entry = entries_.take<WarpAccess>();
  if (entry != next_entry_) runs_.emplace_back(next_run_).first = entry;
  next_entry_ = entry + 1;
  ++runs_.back().count;
  *entry = {.steps = steps};
  entry->fill(event, time, {});
  entry->saved = saved;
  entry->region = region;
  return *entry;
}

}  // namespace warpsan::check
