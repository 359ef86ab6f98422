#include "order/l1_cache.h"

#include "lower/sync_traits.h"

namespace warpsan::order {

bool may_read_stale_lines(const OperationRecord& launch) {
  const lower::Program& program = *launch.launch->program;
  bool acquires = false;
  bool polls = false;
  for (const lower::Access& access : program.accesses) {
    if (!access.may_be_global() || !access.acquires_without_fence()) continue;
    acquires = true;
    polls |= access.use.is_poll;
  }
  // A poll may wait for a launch that has yet to start.
  return polls || (acquires && (!launch.follows_all_earlier() || lower::SyncTraits(program).releases));
}

void L1Cache::reset(bool is_tracked) {
  is_tracked_ = is_tracked;
  known_ = unfenced_ = {};
  invalidate();
}

void L1Cache::invalidate() {
  recent_.clear();
  if (!older_.empty()) older_ = {};
}

void L1Cache::learn_of(const Clock& released, const machine::AccessEvent& read) {
  if (!is_tracked_ || released.is_empty()) return;
  for (const auto& [number, pc] : recent_) older_.try_emplace(number, Line{known_, pc});
  recent_.clear();
  known_.join(released);
  if (!read.access->acquires_without_fence()) return;
  unfenced_.join(released);
  last_flag_read_ = read.where.pc;
}

const L1Cache::Line* L1Cache::line_at(u64 address) const {
  const auto found = older_.find(address / kLineBytes);
  return found != older_.end() ? &found->second : nullptr;
}

LaneMask L1Cache::fill(const machine::AccessEvent& event) {
  if (recent_.size() >= sort_at_) {
    std::ranges::stable_sort(recent_, {}, &std::pair<u64, Pc>::first);
    const auto is_same_line = [](const auto& a, const auto& b) { return a.first == b.first; };
    recent_.erase(std::unique(recent_.begin(), recent_.end(), is_same_line), recent_.end());
    sort_at_ = kFirstSort + 2 * recent_.size();
  }
  const u64 base = event.region->address;
  if (event.pattern->is_contiguous && older_.empty()) {
    for (u64 number = (base + event.begin) / kLineBytes; number * kLineBytes < base + event.end; ++number)
      recent_.emplace_back(number, event.where.pc);
    return 0;
  }
  LaneMask stale = 0;
  for (const u32 lane : EachLane(event.where.lanes)) {
    const u64 number = (base + event.offset(lane)) / kLineBytes;
    if (older_.contains(number)) {
      stale |= lane_bit(lane);
    } else if (recent_.empty() || recent_.back().first != number) {
      recent_.emplace_back(number, event.where.pc);
    }
  }
  return stale;
}

}  // namespace warpsan::order
