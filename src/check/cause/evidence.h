// What is known of the synchronisation round a race between two threads of one launch.
#pragma once

#include "check/cause/explanation.h"

namespace warpsan::check {

struct Evidence {
  Evidence(const Race& unordered, Explanation& explanation)
      : race(unordered),
        out(explanation),
        launch(race.later.launch()),
        program(*launch.program),
        since(race.earlier.stamp.time),
        in_one_block(race.earlier.block == race.later.block),
        warp(race.order->warp(race.later.warp())),
        writer(in_one_block ? race.order->warp(race.earlier.warp()).trail : race.earlier.block->trail),
        reader(in_one_block ? warp.trail : race.later.block->trail),
        first(std::min(race.earlier.pc(), race.later.pc())),
        second(std::max(race.earlier.pc(), race.later.pc())) {}

  const Race& race;
  Explanation& out;
  const LaunchInfo& launch;
  const lower::Program& program;
  Time since;  // the earlier access
  bool in_one_block;
  const WarpOrder& warp;  // of the later thread
  const Trail& writer;    // the earlier side, whatever it did
  const Trail& reader;
  // The two accesses, in the order of the code.
  Pc first;
  Pc second;

  // Whether a report would point at one line for both.
  bool are_on_one_line(Pc a, Pc b) const {
    const source::SourceLocation site_a = program.site(a);
    const source::SourceLocation site_b = program.site(b);
    const source::Frame* frame_a = source::blamed_frame(site_a);
    const source::Frame* frame_b = source::blamed_frame(site_b);
    if (frame_a == nullptr || frame_b == nullptr) return site_a.ptx_line == site_b.ptx_line;
    return frame_a->line == frame_b->line && frame_a->file == frame_b->file;
  }
};

// flag_causes.cpp. Returns whether the threads signalled to each other through memory, but not well enough.
bool explain_weak_signal(const Evidence& evidence);
// barrier_causes.cpp
void explain_missing_barrier(const Evidence& evidence);

}  // namespace warpsan::check
