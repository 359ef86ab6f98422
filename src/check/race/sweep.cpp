// Frees the records of launches that later ones have replaced in every shadow, for programs that seldom wait.
#include "check/race/detector.h"

namespace warpsan::check {
namespace {

// The cells of a region of this size take about as much room as the records of one launch.
constexpr u64 kRegionBytesPerRecord = 256;

// Returns the number of times that it has looked at.
u64 mark_times(Shadow& shadow, u32 region_size, EpochTable& epochs) {
  u64 count = 0;
  const auto mark = [&](Time time) {
    epochs.mark(time);
    ++count;
  };
  for (const AccessLog* log : {&shadow.loads, &shadow.atomics, &shadow.stores}) {
    for (const AccessLog::Entry& entry : log->entries()) mark(entry.time);
  }
  if (std::max(shadow.write_extent.newest(), shadow.read_extent.newest()) < epochs.dead_watermark())
    return count;

  const auto [first, last] = shadow.stamped_part(0, region_size);
  for (u32 granule = first >> shadow.shift(); u64{granule} << shadow.shift() < last; ++granule) {
    mark(shadow.reads()[granule].time);
    for (const Stamp stamp : shadow.write_or_history(granule)) mark(stamp.time);
  }
  return count;
}

}  // namespace

void RaceDetector::sweep(machine::GlobalMemory& memory) {
  const u64 largest_drained = kRegionBytesPerRecord * sweep_at_;
  u64 work = 0;
  std::unordered_set<const OperationRecord*> journalled;
  memory.for_each_region([&](machine::Region& region) {
    ++work;
    if (region.notes == nullptr) return;
    Shadow& shadow = Shadow::of(region);
    // In the cells, a later access takes the place of an earlier one, as it does not in a log or a journal.
    if (region.size <= largest_drained) {
      if (!shadow.journals.empty()) shadow.replay_journals(global_horizon());
      shadow.drain_logs(global_horizon());
    }
    for (const JournalPart& part : shadow.journals) journalled.insert(&part.journal->launch());
    work += mark_times(shadow, region.size, epochs_);
  });
  epochs_.forget_unmarked(journalled);

  // Each launch pays for looking at this many times, at most.
  constexpr u64 kWorkPerRecord = 1024;
  sweep_at_ = std::max({kFirstSweep, 2 * u64{epochs_.record_count()}, work / kWorkPerRecord});
}

}  // namespace warpsan::check
