// Checks that all the lanes of a warp execute the same `barrier.cluster`, where that is `.aligned`.
//
// A lane arrives once in each phase, and waits once before the next ends. So the lanes that do either between
// the ends of two phases belong together, however far apart they run.
#pragma once

#include "check/departures.h"
#include "check/findings.h"

namespace warpsan::check {

class AlignedBarriers {
 public:
  AlignedBarriers(const LaunchInfo& launch, Departures& departures, Findings& findings)
      : launch_(launch), departures_(departures), findings_(findings) {}

  void block_started(u32 block_slot);
  void executed(const Where& where);
  // A phase has ended, or the block has.
  void settle(u32 block_slot);

 private:
  bool is_aligned(const Where& where) const { return launch_.async_at(where.pc).is_aligned; }
  void report(const Where& aligned, const Where& others, bool went_round);

  const LaunchInfo& launch_;
  Departures& departures_;
  Findings& findings_;
  // By slot, and by warp and kind: the first instruction, with all the lanes that have executed any.
  std::vector<std::map<std::pair<u32, lower::Async::Kind>, Where>> blocks_;
};

}  // namespace warpsan::check
