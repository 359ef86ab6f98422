#include "check/race/history.h"

#include <algorithm>
#include <tuple>

namespace warpsan::check {
namespace {

// Whose accesses at one site can stand for each other.
struct Author {
  enum class Kind : u8 { kThread, kLaunch, kStream };

  Kind kind = Kind::kThread;
  u32 id = 0;  // the start of the block or of the launch, or the stream's number
  u32 thread = 0;

  auto operator<=>(const Author&) const = default;
};

Author author_of(Stamp stamp, const BlockRecord& block) {
  if (!block.is_sealed()) return {Author::Kind::kThread, block.start, stamp.thread};
  // An access made beside other work may have observed one of its writes, which a later launch's does not
  // show.
  const OperationRecord& launch = *block.owner;
  const bool was_alone = launch.follows_all_earlier() && stamp.time < launch.next_start;
  if (was_alone && !launch.is_latest()) return {Author::Kind::kStream, launch.operation.stream};
  return {Author::Kind::kLaunch, launch.start};
}

}  // namespace

void History::add(Stamp stamp, const AccessKind& site) {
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

void History::compact(const AccessKinds& sites, const EpochTable& epochs, const BlockRecord* own_block,
                      Time dead_watermark) {
  struct Entry {
    u32 site;
    Author author;
    u32 index;

    auto key() const { return std::tie(site, author); }
    auto operator<=>(const Entry&) const = default;
  };
  std::vector<Entry> entries;
  for (u32 index = 0; index < stamps_.size(); ++index) {
    const Stamp stamp = stamps_[index];
    if (stamp.time < dead_watermark) continue;
    const BlockRecord& block = own_block != nullptr ? *own_block : epochs.block_at(stamp.time);
    entries.push_back({stamp.site, author_of(stamp, block), index});
  }
  std::sort(entries.begin(), entries.end());

  std::vector<u32> kept;
  for (size_t i = 0; i < entries.size(); ++i) {
    const bool is_first = i == 0 || entries[i - 1].key() != entries[i].key();
    const bool is_last = i + 1 == entries.size() || entries[i + 1].key() != entries[i].key();
    const bool is_outdated_value =
        is_outdated(entries[i].index) && !is_last && !is_outdated(entries[i + 1].index);
    if (is_last || is_outdated_value || (is_first && entries[i].author.kind != Author::Kind::kThread))
      kept.push_back(entries[i].index);
  }
  std::ranges::sort(kept);
  const std::vector<Stamp> old = std::move(stamps_);
  clear();
  for (const u32 index : kept) add(old[index], sites[old[index].site]);
  compact_at_ = std::max<u32>(kFirstCompaction, 2 * stamps_.size());
}

}  // namespace warpsan::check
