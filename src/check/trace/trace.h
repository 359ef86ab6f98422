// Every access to one region that could still be part of a race, in the order of execution.
//
// The trace is the only record that has to be complete. The filter's cells and the judge's histories are both
// made from it, and can be made again. Nearly all of it is dropped unread at the next barrier or host wait.
#pragma once

#include <span>

#include "check/trace/epoch_view.h"
#include "check/trace/values.h"

namespace warpsan::check {

class Trace {
 public:
  // A place between two entries.
  struct Position {
    u32 accesses = 0;
    u32 ranges = 0;
  };

  std::span<const WarpAccess> accesses() const { return accesses_; }
  std::span<const RangeAccess> ranges() const { return ranges_; }
  const SavedValues& values() const { return values_; }
  Position end() const { return {static_cast<u32>(accesses_.size()), static_cast<u32>(ranges_.size())}; }
  Time newest() const { return newest_; }
  // The grains of all the warp accesses that it has ever had, or-ed together.
  u32 grain() const { return grain_; }
  size_t bytes() const { return entry_bytes_ + values_.bytes(); }

  [[gnu::always_inline]] void add(const machine::AccessEvent& event, Time time, Filing filing) {
    const u32* const steps = needs_steps(*event.pattern) ? steps_of(event) : nullptr;
    const u32 saved = values_.add(event);
    WarpAccess& added = accesses_.emplace_back();
    added.fill(event, time, filing);
    added.steps = steps;
    added.saved = saved;
    entry_bytes_ += sizeof(WarpAccess);
    newest_ = std::max(newest_, time);
    grain_ |= grain_of(*event.access);
  }
  // `old` has what a store overwrote, from `position` on. It is null if that is not known.
  void add(RangeAccess range, const SavedBytes* old, u32 position);

  // These take entries from a journal or another trace, whose values are in `values`.
  WarpAccess adopt(WarpAccess access, const SavedValues& values);
  void insert(Position position, std::span<const WarpAccess> adopted);
  void append(const WarpAccess& access, const SavedValues& values);
  void append(RangeAccess range, const SavedValues& values);

  // Once all its warp accesses are dead. Asynchronous operations that are still in flight stay.
  void drop_dead(const EpochView& view);

 private:
  static constexpr u32 kStepsInChunk = 1024;

  // The steps that an instruction had last time. It is likely to have them again.
  struct RecentSteps {
    u64 pattern_id = 0;
    const u32* steps = nullptr;
  };

  const u32* steps_of(const machine::AccessEvent& event) {
    RecentSteps& recent = recent_steps_[event.access_index % recent_steps_.size()];
    if (recent.pattern_id != event.pattern->id)
      recent = {event.pattern->id,
                copy_steps(*event.pattern, room_for_steps(lane_count(event.pattern->lanes)))};
    return recent.steps;
  }
  u32* room_for_steps(u32 count);

  std::vector<WarpAccess, LargeAllocator<WarpAccess>> accesses_;
  size_t entry_bytes_ = 0;
  Time newest_ = 0;
  u32 grain_ = 0;
  SavedValues values_;
  std::vector<RangeAccess> ranges_;
  std::vector<std::unique_ptr<std::array<u32, kStepsInChunk>>> step_chunks_;
  size_t steps_used_ = 0;  // counted through the chunks
  std::array<RecentSteps, 64> recent_steps_;
};

}  // namespace warpsan::check
