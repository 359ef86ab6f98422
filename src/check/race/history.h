// All the accesses to one granule that still matter, where one write and one read are not enough.
#pragma once

#include <span>
#include <vector>

#include "check/race/sites.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class History {
 public:
  // The stamps of one site, so that a check can pass over those that cannot conflict.
  struct Group {
    u32 site = 0;
    Time newest = 0;
    u32 first = 0;  // indices into the stamps
    u32 last = 0;
  };

  std::span<const Stamp> stamps() const { return stamps_; }  // as they were executed
  std::span<const Group> groups() const { return groups_; }
  Time newest() const { return newest_; }
  // Whether memory has had another value since that access.
  bool is_outdated(u32 index) const { return index < last_change_; }

  void add(Stamp stamp, const AccessKind& site);
  void clear();

  bool is_due_for_compaction() const { return stamps_.size() >= compact_at_; }
  // Drops what is dead, all but a thread's latest access at each site, and all but the first and last of
  // the sealed blocks of a launch, or of a stream's earlier launches. `own_block` is set for shared memory.
  void compact(const AccessKinds& sites, const EpochTable& epochs, const BlockRecord* own_block,
               Time dead_watermark);

 private:
  static constexpr u32 kFirstCompaction = 64;

  std::vector<Stamp> stamps_;
  std::vector<Group> groups_;
  Time newest_ = 0;
  u32 last_change_ = 0;
  u32 compact_at_ = kFirstCompaction;
};

}  // namespace warpsan::check
