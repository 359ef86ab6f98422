// Shows, while many workers run one launch, that no two of its accesses to a region can be a finding.
//
// Each line of 64 words lists the launch's accesses to it, as whole warp accesses. A new one is compared
// with those that share a word with it, and nearly always there are none. The answer does not depend on which
// of two accesses comes first, unless one happens before the other.
#pragma once

#include "check/judge/rule.h"
#include "check/trace/journal.h"
#include "check/vocabulary.h"
#include "support/spin_lock.h"

namespace warpsan::check {

// Whether two accesses of these instructions have to be ordered for the attempt to stand. The judge needs to
// know which value a volatile store has replaced, so that is so for a volatile store and any other write.
inline bool need_order(const lower::Access& a, const lower::Access& b, lower::Scope distance) {
  const auto kind_of = [](const lower::Access& access) {
    AccessKind kind = AccessKind::of(access, access.kind != lower::Access::Kind::kLoad);
    kind.changed_bytes = kWholeWord;
    return kind;
  };
  const bool are_writes = kind_of(a).writes && kind_of(b).writes;
  return (are_writes && (a.is_volatile || b.is_volatile)) ||
         conflict_between(kind_of(a), kind_of(b), distance, WordFacts::worst(false)) != Conflict::kNone;
}

// Whether two instructions' accesses are no finding, however they meet.
inline bool never_conflict(const lower::Access& a, const lower::Access& b) {
  const bool is_cached = (a.is_read_only && b.kind != lower::Access::Kind::kLoad) ||
                         (b.is_read_only && a.kind != lower::Access::Kind::kLoad);
  return !is_cached && !need_order(a, b, lower::Scope::kGpu);
}

// A warp access, as it is entered.
struct Visitor {
  const machine::AccessEvent& event;
  const WarpAccess& entry;
  const BlockOrder& order;
  // By block: its record when it last released, or null.
  const std::vector<std::unique_ptr<BlockRecord>>& released;
  Arena& room;
};

struct Visit {
  Visit* earlier;
  const WarpAccess* entry;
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
