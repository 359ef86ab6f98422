#include "check/race/history.h"

#include <algorithm>
#include <tuple>

namespace warpsan::check {

void History::add(Stamp stamp, const Site& site) {
  const u32 index = stamps_.size();
  auto group = std::ranges::find(groups_, u32{stamp.site}, &Group::site);
  if (group == groups_.end()) {
    group = groups_.insert(group, {.site = stamp.site, .first = index});
  } else if (const Stamp last = stamps_.back();
             last.site == stamp.site && last.thread == stamp.thread && last.time == stamp.time) {
    return;
  }
  group->newest = std::max(group->newest, stamp.time);
  group->last = index;
  newest_ = std::max(newest_, stamp.time);
  if (site.changes()) last_change_ = index;
  stamps_.push_back(stamp);
}

void History::clear() {
  stamps_.clear();
  groups_.clear();
  newest_ = 0;
  last_change_ = 0;
  compact_at_ = kFirstCompaction;
}

void History::compact(const Sites& sites, const Ledger& ledger, const BlockRecord* own_block,
                      Time dead_floor) {
  struct Entry {
    u32 site;
    Time owner;  // the start of a block, or of the launch for a sealed one
    u32 thread;  // kSealed for a sealed block
    u32 index;

    auto key() const { return std::tie(site, owner, thread); }
    auto operator<=>(const Entry&) const = default;
  };
  constexpr u32 kSealed = ~u32{0};
  std::vector<Entry> entries;
  for (u32 index = 0; index < stamps_.size(); ++index) {
    const Stamp stamp = stamps_[index];
    if (stamp.time < dead_floor) continue;
    const BlockRecord& block = own_block != nullptr ? *own_block : ledger.block_at(stamp.time);
    entries.push_back(block.is_sealed() ? Entry{stamp.site, block.owner->start, kSealed, index}
                                        : Entry{stamp.site, block.start, stamp.thread, index});
  }
  std::sort(entries.begin(), entries.end());

  std::vector<u32> kept;
  for (size_t i = 0; i < entries.size(); ++i) {
    const bool is_first = i == 0 || entries[i - 1].key() != entries[i].key();
    const bool is_last = i + 1 == entries.size() || entries[i + 1].key() != entries[i].key();
    const bool is_outdated_value =
        is_outdated(entries[i].index) && !is_last && !is_outdated(entries[i + 1].index);
    if (is_last || is_outdated_value || (is_first && entries[i].thread == kSealed))
      kept.push_back(entries[i].index);
  }
  std::ranges::sort(kept);
  const std::vector<Stamp> old = std::move(stamps_);
  clear();
  for (const u32 index : kept) add(old[index], sites[old[index].site]);
  compact_at_ = std::max<u32>(kFirstCompaction, 2 * stamps_.size());
}

}  // namespace warpsan::check
