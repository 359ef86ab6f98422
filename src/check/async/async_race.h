// Describes a race with asynchronous work: where that was issued, which wait would cover it, and why none
// has.
#pragma once

#include "check/async/groups.h"
#include "check/async/mbarriers.h"

namespace warpsan::check {

// One lane's async operation, or else its ordinary access.
struct Actor {
  Where where;
  const AsyncOp* async_op = nullptr;
  const lower::Access* access = nullptr;
  bool writes = false;
  Time time = 0;  // of an earlier ordinary access

  static Actor of(const AsyncPart& part) {
    return {.where = part.async_op.where.with_lanes(lane_bit(part.lane)),
            .async_op = &part.async_op,
            .writes = part.writes};
  }
};

struct AsyncRace {
  enum class Cause : u8 {
    // Errors.
    kUnordered,
    kUnfencedShared,
    kUnfencedGlobal,
    kUnfencedMap,
    // Notes.
    kUnfencedCopy,
    kUnfencedTarget,
    kSameValue,
  };

  Actor earlier;
  Actor later;
  Cause cause = Cause::kUnordered;
  const machine::Region* region = nullptr;
  u32 offset = 0;
  const Groups* groups = nullptr;     // of an earlier product's block
  const BlockOrder* order = nullptr;  // of the later side's
};

struct AsyncRaceReport {
  const LaunchInfo& launch;
  const Mbarriers& mbarriers;
  Findings& findings;

  FindingKey key_for(const AsyncRace& race) const;
  void add(const AsyncRace& race) const;
  void add_early_result(const Where& where, const Groups::Products::Issue& issue,
                        const Groups::Products& products) const;
};

}  // namespace warpsan::check
