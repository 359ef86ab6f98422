#include "order/epoch_table.h"

#include <algorithm>
#include <stdexcept>

#include "support/invariant.h"

namespace warpsan::order {

lower::Scope BlockRecord::scope_with(const BlockRecord& other) const {
  if (&other == this) return lower::Scope::kCta;
  if (other.owner != owner) return lower::Scope::kGpu;
  const Clustering clustering = owner->launch->clustering();
  return clustering.cluster_of(index) == clustering.cluster_of(other.index) ? lower::Scope::kCluster
                                                                            : lower::Scope::kGpu;
}

bool BlockRecord::is_known_to(const Clock& clock, Stamp stamp, bool is_load, Tag tag) const {
  if (tag == Tag::kNone ? clock.is_empty() : !has_tags(clock)) return false;
  const auto known = [&](u64 agent) { return time_in(clock, tagged(agent, tag)); };
  const auto is_covered = [&](Reach reach) {
    return stamp.time < known(thread_agent(stamp.thread, reach)) ||
           stamp.time < known(warp_agent(stamp.thread / kWarpSize, reach));
  };
  if (barrier_covers(known(block_agent()), stamp, is_load) || is_covered(Reach::kAll) ||
      (is_load && is_covered(Reach::kLoads)))
    return true;
  return tag == Tag::kNone &&
         (owner->is_known_to(clock) || (is_load && is_known_to(clock, stamp, true, Tag::kLoadsOnly)));
}

void EpochTable::run_out() {
  throw std::overflow_error("4 billion synchronisations with no wait for the whole device");
}

void EpochTable::begin_run(const std::shared_ptr<BlockRecord>& block) {
  runs_.push_back({.start = now_ + 1, .block = block});
  latest_block_ = block.get();
}

std::shared_ptr<OperationRecord> EpochTable::begin(const Operation& operation,
                                                   std::optional<LaunchInfo> launch) {
  auto record = std::make_shared<OperationRecord>(OperationRecord{operation, std::move(launch), tick()});
  streams_.add(record);
  if (is_all_settled()) first_unsettled_ = record->start;
  if (latest_operation_ != nullptr) latest_operation_->next_start = record->start;
  latest_operation_ = record;
  return record;
}

std::shared_ptr<BlockRecord> EpochTable::begin_block(std::shared_ptr<OperationRecord> owner, u64 index) {
  auto block = std::make_shared<BlockRecord>(BlockRecord{.owner = std::move(owner), .index = index});
  block->id = block->start = tick(block);
  return block;
}

Time EpochTable::reserve(u64 count) {
  if (count > kLast - now_) run_out();
  latest_block_ = nullptr;
  return std::exchange(now_, now_ + count) + 1;
}

void EpochTable::assign(const std::vector<std::shared_ptr<BlockRecord>>& blocks) {
  std::vector<Run> runs;
  runs.reserve(blocks.size());
  for (const std::shared_ptr<BlockRecord>& block : blocks)
    runs.push_back({.start = block->start, .block = block});
  runs_.insert(std::ranges::upper_bound(runs_, runs[0].start, {}, &Run::start), runs.begin(), runs.end());
}

size_t EpochTable::run_at(Time time) const {
  const bool is_recent = recent_run_ < runs_.size() && runs_[recent_run_].start <= time &&
                         (recent_run_ + 1 == runs_.size() || time < runs_[recent_run_ + 1].start);
  if (!is_recent) recent_run_ = std::ranges::upper_bound(runs_, time, {}, &Run::start) - runs_.begin() - 1;
  invariant(recent_run_ < runs_.size(), "a time that is not dead has a block");
  return recent_run_;
}

void EpochTable::settle(const StreamClock& past) {
  streams_.settle(past);
  first_unsettled_ = streams_.is_empty() ? 0 : streams_.first_start();
  const auto after_first_live = std::ranges::upper_bound(runs_, dead_watermark(), {}, &Run::start);
  if (2 * (after_first_live - runs_.begin()) > std::ssize(runs_))
    runs_.erase(runs_.begin(), after_first_live - 1);
  if (!is_all_settled()) return;
  runs_.clear();
  latest_block_ = nullptr;
  latest_operation_ = nullptr;
}

bool EpochTable::rewind() {
  if (!is_all_settled() || now_ < Time{1} << 30) return false;
  now_ = 1;
  return true;
}

void EpochTable::forget_unmarked(const std::unordered_set<const OperationRecord*>& kept_whole) {
  std::erase_if(runs_, [&](const Run& run) {
    const BlockRecord& block = *run.block;
    return !run.is_marked && block.is_finished && &block != latest_block_ &&
           !kept_whole.contains(block.owner.get());
  });
  for (Run& run : runs_) run.is_marked = false;
  streams_.forget_unused();
}

}  // namespace warpsan::order
