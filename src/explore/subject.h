// A launch that is about to run, as its replays see it.
#pragma once

#include "report/wording/names.h"
#include "run/replay.h"

namespace warpsan::explore {

using machine::Pc;
using machine::Where;
using run::Replay;

struct Subject {
  run::Checkpoint& checkpoint;
  const order::LaunchInfo& launch;
  const order::Operation& operation;

  const Settings& settings() const { return checkpoint.device().settings; }
  u64 number() const { return checkpoint.launch().number; }
  const lower::Program& program() const { return *launch.program; }
  // The thread of a finding's site.
  Where where_is(const source::SourceLocation& site) const {
    if (!site.thread) return {.pc = site.position};
    return {.warp = site.thread->warp,
            .block = launch.grid.index_of(site.thread->block),
            .pc = site.position,
            .lanes = lane_bit(site.thread->lane)};
  }
  Where where_is(const report::Waiter& waiter, const report::Finding& hang) const {
    return {.warp = waiter.warp,
            .block = launch.grid.index_of(waiter.block),
            .pc = hang.sites[waiter.site].position,
            .lanes = waiter.lanes};
  }
};

inline bool is_race(const report::Finding& finding) { return finding.kind == report::Kind::kDataRace; }
inline bool is_error(const report::Finding& finding) { return finding.severity == report::Severity::kError; }

inline bool in_one_warp(const Where& a, const Where& b) { return a.block == b.block && a.warp == b.warp; }
inline bool share_a_thread(const Where& a, const Where& b) {
  return in_one_warp(a, b) && (a.lanes & b.lanes) != 0;
}

}  // namespace warpsan::explore
