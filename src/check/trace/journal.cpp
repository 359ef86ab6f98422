#include "check/trace/journal.h"

#include <cstring>
#include <tuple>

namespace warpsan::check {
namespace {

void shift_times(BlockRecord& block, Time offset) {
  const auto shift = [&](Time& time) { time += time != 0 && time != ~Time{0} ? offset : 0; };
  block.clock_offset = offset;
  shift(block.start);
  for (Mark* mark : {&block.trail.fence, &block.trail.signal, &block.trail.sense}) shift(mark->time);
  for (std::array<Time, 2>& departure : block.departures) std::ranges::for_each(departure, shift);
}

}  // namespace

// It stops only when the launch is sure to have too many.
u32 Journal::Pages::save_values(const machine::AccessEvent& event) {
  constexpr size_t kBytesBetweenCounts = 16 << 10;
  const u32 saved = values_.add(event);
  if (const size_t fresh = values_.bytes() - counted_value_bytes_; fresh >= kBytesBetweenCounts) {
    counted_value_bytes_ += fresh;
    saves_values_ =
        all_value_bytes_->fetch_add(fresh, std::memory_order_relaxed) + fresh <= kMostOverwrittenBytes;
  }
  return saved;
}

Journal::Journal(std::shared_ptr<OperationRecord> launch, u32 workers)
    : launch_(std::move(launch)), workers_(workers), blocks_(launch_->launch->grid.volume()) {
  for (WorkerState& worker : workers_) worker.pages.all_value_bytes_ = &counted_value_bytes_;
}

void Journal::end_block(u32 worker, const std::shared_ptr<BlockRecord>& record, Time now) {
  blocks_[record->index] = {record->start, now - record->start + 1};
  const Trail& trail = record->trail;
  if (record->has_released || (trail.fence.time | trail.signal.time | trail.sense.time) != 0)
    workers_[worker].records.push_back(record);
}

void Journal::close(EpochTable& epochs) {
  u64 length = 0;
  for (const Block& block : blocks_) length += block.length;
  epochs_ = &epochs;
  first_time_ = epochs.reserve(length);
  newest_ = first_time_ + length - 1;

  // The values are kept whole or not at all, so that it does not matter which worker ran which block.
  for (const WorkerState& worker : workers_) value_bytes_ += worker.pages.values_.bytes();
  if (value_bytes_ <= kMostOverwrittenBytes) return;
  value_bytes_ = 0;
  for (WorkerState& worker : workers_) worker.pages.values_ = {};
}

void Journal::discard() {
  workers_.clear();
  blocks_ = {};
  runs_ = {};
  time_offsets_ = {};
}

bool Journal::has_releases() const {
  return std::ranges::any_of(workers_, [](const WorkerState& worker) {
    return std::ranges::any_of(worker.records, &BlockRecord::has_released);
  });
}

std::span<const Journal::Run> Journal::runs() {
  if (!runs_.empty()) return runs_;
  for (const WorkerState& worker : workers_)
    runs_.insert(runs_.end(), worker.pages.runs_.begin(), worker.pages.runs_.end());
  std::ranges::stable_sort(runs_, {}, [](const Run& run) { return std::tie(run.turn, run.block); });
  return runs_;
}

void Journal::assign_times() {
  std::vector<std::shared_ptr<BlockRecord>> records(blocks_.size());
  for (WorkerState& worker : workers_) {
    for (const std::shared_ptr<BlockRecord>& record : worker.records) records[record->index] = record;
  }

  Time next = first_time_;
  for (u32 index = 0; index < blocks_.size(); next += blocks_[index++].length) {
    std::shared_ptr<BlockRecord>& record = records[index];
    if (record == nullptr) {
      record = std::make_shared<BlockRecord>(BlockRecord{.owner = launch_,
                                                         .index = index,
                                                         .id = launch_->first_block_id + index,
                                                         .start = blocks_[index].start,
                                                         .is_finished = true});
    }
    shift_times(*record, time_offsets_.emplace_back(next - blocks_[index].start));
  }
  epochs_->assign(records);
}

}  // namespace warpsan::check
