// Shows, while many workers run one launch, that no two of its accesses to a region can be a finding.
//
// Each line of 64 words lists the launch's accesses to it, as whole warp accesses. A new one is compared
// with those that share a word with it, and nearly always there are none. The answer does not depend on which
// of two accesses comes first, unless one happens before the other.
#pragma once

#include "check/race/journal.h"
#include "check/vocabulary.h"
#include "support/spin_lock.h"

namespace warpsan::check {

// Whether two instructions' accesses are no finding, however they meet.
inline bool never_conflict(const AccessKind& a, const AccessKind& b) {
  const bool is_cached = (a.access->is_read_only && b.writes) || (b.access->is_read_only && a.writes);
  return !is_cached && conflict_between(a, b, lower::Scope::kGpu, 0) == Conflict::kNone;
}

// A warp access, as it is entered.
struct Visitor {
  const machine::AccessEvent& event;
  JournalEntry& entry;
  const BlockOrder& order;
  const AccessKinds& sites;
  // By block: its record when it last released, or null.
  const std::vector<std::unique_ptr<BlockRecord>>& released;
  Arena& room;
};

struct Visit {
  Visit* earlier;
  const JournalEntry* entry;
  u64 words;
  u32 block;
};

struct alignas(kCacheLine) Line {
  static constexpr u32 kWords = 64;
  static constexpr u32 kKinds = 3;  // of lower::Access

  SpinLock lock;
  std::array<bool, kKinds> is_mixed;  // its accesses of that kind differ in what they conflict with
  u32 attempt;                        // the rest is stale unless this is the present one
  std::array<u64, kKinds> words;
  std::array<Visit*, kKinds> latest;
};

class LineLists {
 public:
  // `lines` is the region's own, and is kept from one attempt to the next.
  LineLists(Line* lines, u32 attempt) : lines_(lines), attempt_(attempt) {}

  // Returns false if the access may be in a finding.
  bool enter(const Visitor& visitor) const;
  void prefetch(u32 offset) const { __builtin_prefetch(lines_ + offset / (4 * Line::kWords), 1); }

 private:
  Line* lines_;
  u32 attempt_;
};

}  // namespace warpsan::check
