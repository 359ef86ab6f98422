// What is known of the synchronisation round a race, and the words for it.
#pragma once

#include "check/cause/causes.h"
#include "check/words.h"

namespace warpsan::check {

struct Evidence : Words {
  Evidence(const Race& unordered, report::Finding& target)
      : Words{unordered.later.launch(), unordered.later.pc(), target},
        race(unordered),
        since(race.earlier.stamp.time),
        in_one_block(race.relation() <= Relation::kBlock),
        warp(race.order->warp(race.later.warp())),
        writer(in_one_block ? race.order->warp(race.earlier.warp()).trail : race.earlier.block->trail),
        reader(in_one_block ? warp.trail : race.later.block->trail) {}

  const Race& race;
  Time since;  // the earlier access
  bool in_one_block;
  const WarpOrder& warp;  // of the later thread
  const Trail& writer;    // the earlier side, whatever it did
  const Trail& reader;

  std::string call_on_line(const Mark& mark) const {
    return fmt::format("{} on {}", launch.call_at(mark.pc), line(mark.pc));
  }
  const lower::Access& access_at(Pc pc) const { return launch.program->accesses[launch.op(pc)->detail]; }
};

// flag_causes.cpp. Returns whether the threads signalled to each other through memory, but not well enough.
bool explain_weak_signal(const Evidence& evidence);
// barrier_causes.cpp
void explain_missing_barrier(const Evidence& evidence);

}  // namespace warpsan::check
