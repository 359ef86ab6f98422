// A launch that is about to run, as its reruns see it.
#pragma once

#include "check/describe.h"
#include "machine/memory_image.h"
#include "machine/state.h"

namespace warpsan::explore {

using machine::Pc;
using machine::Where;

struct Subject {
  const machine::Device& device;
  machine::MemoryImage& memory;
  const machine::LaunchConfig& config;
  const order::LaunchInfo& launch;
  const order::Operation& operation;
  u64 number = 0;  // counted from 1 in its process

  const lower::Program& program() const { return *config.program; }
  // The thread of a finding's site.
  Where where_is(const source::SourceLocation& site) const {
    if (!site.thread) return {.pc = site.position};
    return {.warp = site.thread->warp,
            .block = config.grid.index_of(site.thread->block),
            .pc = site.position,
            .lanes = lane_bit(site.thread->lane)};
  }
  Where where_is(const report::Waiter& waiter, const report::Finding& hang) const {
    return {.warp = waiter.warp,
            .block = config.grid.index_of(waiter.block),
            .pc = hang.sites[waiter.site].position,
            .lanes = waiter.lanes};
  }
};

inline bool in_one_warp(const Where& a, const Where& b) { return a.block == b.block && a.warp == b.warp; }
inline bool share_a_thread(const Where& a, const Where& b) {
  return in_one_warp(a, b) && (a.lanes & b.lanes) != 0;
}

}  // namespace warpsan::explore
