#include "check/race/ledger.h"

#include <algorithm>
#include <stdexcept>

namespace warpsan::check {

bool BlockRecord::is_known_to(const Clock& clock, Stamp stamp, bool is_load) const {
  if (clock.is_empty()) return false;
  const auto known = [&](u64 agent) {
    const Time time = clock.at(agent);
    return time != 0 ? time + clock_offset : 0;
  };
  const auto is_covered = [&](Reach reach) {
    return stamp.time < known(thread_agent(stamp.thread, reach)) ||
           stamp.time < known(warp_agent(stamp.thread / kWarpSize, reach));
  };
  return barrier_covers(known(block_agent()), stamp, is_load) || is_covered(Reach::kAll) ||
         (is_load && is_covered(Reach::kLoads)) || owner->is_known_to(clock);
}

void Ledger::run_out() {
  throw std::overflow_error("4 billion synchronisations with no wait for the whole device");
}

void Ledger::begin_run(const std::shared_ptr<BlockRecord>& block) {
  runs_.push_back({now_ + 1, block});
  latest_block_ = block.get();
}

std::shared_ptr<OperationRecord> Ledger::begin(const Operation& operation, std::optional<LaunchInfo> launch) {
  auto record = std::make_shared<OperationRecord>(OperationRecord{operation, std::move(launch), tick()});
  record->floor = record->start;
  record->known = known_to_host_;
  unsettled_by_stream_.resize(std::max<size_t>(unsettled_by_stream_.size(), operation.stream + 1));
  for (const auto& stream : unsettled_by_stream_) {
    const auto unordered =
        std::ranges::partition_point(stream, [&](const auto& each) { return each->precedes(*record); });
    if (unordered != stream.end()) record->floor = std::min(record->floor, (*unordered)->start);
    if (unordered == stream.begin()) continue;
    const OperationRecord& before = **std::prev(unordered);
    record->known.join(before.known);
    record->known.join(before.learnt);
    record->known.raise(OperationRecord::stream_agent(before.operation.stream), before.operation.index + 1);
  }
  if (!unsettled_.empty()) unsettled_.back()->next_start = record->start;
  unsettled_.push_back(record);
  first_unsettled_ = unsettled_.front()->start;
  unsettled_by_stream_[operation.stream].push_back(record);
  return record;
}

std::shared_ptr<BlockRecord> Ledger::begin_block(std::shared_ptr<OperationRecord> owner, u64 index) {
  auto block = std::make_shared<BlockRecord>(BlockRecord{.owner = std::move(owner), .index = index});
  block->id = block->start = tick(block);
  return block;
}

Time Ledger::reserve(u64 count) {
  if (count > kLast - now_) run_out();
  latest_block_ = nullptr;
  return std::exchange(now_, now_ + count) + 1;
}

void Ledger::assign(const std::vector<std::shared_ptr<BlockRecord>>& blocks) {
  std::vector<Run> runs;
  runs.reserve(blocks.size());
  for (const std::shared_ptr<BlockRecord>& block : blocks) runs.push_back({block->start, block});
  runs_.insert(std::ranges::upper_bound(runs_, runs[0].start, {}, &Run::start), runs.begin(), runs.end());
}

const BlockRecord& Ledger::block_at(Time time) const {
  const bool is_recent = recent_run_ < runs_.size() && runs_[recent_run_].start <= time &&
                         (recent_run_ + 1 == runs_.size() || time < runs_[recent_run_ + 1].start);
  if (!is_recent) recent_run_ = std::ranges::upper_bound(runs_, time, {}, &Run::start) - runs_.begin() - 1;
  return *runs_[recent_run_].block;
}

void Ledger::settle(const StreamClock& past) {
  for (u32 id = 0; id < unsettled_by_stream_.size(); ++id) {
    auto& stream = unsettled_by_stream_[id];
    for (; !stream.empty() && stream.front()->operation.index < past.at(id); stream.pop_front()) {
      stream.front()->is_settled = true;
      known_to_host_.join(stream.front()->learnt);
    }
  }
  while (!unsettled_.empty() && unsettled_.front()->is_settled) unsettled_.pop_front();
  first_unsettled_ = unsettled_.empty() ? 0 : unsettled_.front()->start;
  while (runs_.size() > 1 && runs_[1].start <= dead_floor()) runs_.pop_front();
  if (!unsettled_.empty()) return;
  runs_.clear();
  latest_block_ = nullptr;
  known_to_host_ = {};
}

bool Ledger::rewind() {
  if (!unsettled_.empty() || now_ < Time{1} << 30) return false;
  now_ = 1;
  return true;
}

}  // namespace warpsan::check
