// barrier-divergence and barrier-misuse.
#pragma once

#include "check/departures.h"
#include "check/diagnosis.h"
#include "check/findings.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class BarrierChecker {
 public:
  BarrierChecker(const LaunchInfo& launch, Departures& departures, Findings& findings)
      : launch_(launch), departures_(departures), findings_(findings) {}

  void block_started(u32 block_slot);
  void block_finished(u32 block_slot);
  void split(const Where& where, LaneMask absent);
  void arrived(const machine::BarrierArrival& event, const BlockOrder& order);
  void completed(u32 block_slot, u32 id);

 private:
  struct Arrival {
    Where where;
    lower::Barrier barrier;
    u32 threads = 0;  // the count, or that of the whole block
    Time time = 0;
  };

  // A `bar.arrive` in a phase that has ended, by a warp that has not come to that barrier since.
  struct Unawaited {
    Arrival arrival;
    std::shared_ptr<const std::vector<Arrival>> phase;
  };

  struct Barrier {
    std::vector<Arrival> current;
    std::vector<Arrival> previous;
    std::vector<Unawaited> unawaited;
    u32 warps = 0;  // in the current phase
  };

  using Block = std::array<Barrier, machine::kBarrierCount>;

  bool check_operands(const machine::BarrierArrival& event);
  void check_sites(const Where& first, const Where& second);
  void check_against_phase(const Arrival& arrival, const Barrier& barrier, u32 id);
  void check_against_previous_phase(const Arrival& arrival, const Barrier& barrier, u32 id,
                                    const BlockOrder& order);
  void check_against_own_arrival(const Arrival& arrival, Barrier& barrier, u32 id, const BlockOrder& order);
  void report_clash(fault::ClashingArrivals::Kind kind, const Arrival& arrival, const Arrival& other, u32 id);
  void report_counts(const Arrival& arrival, const Arrival& other, u32 id);
  void report_departure(const Departure& departure, const Where& waiting, bool went_round);

  const LaunchInfo& launch_;
  Departures& departures_;
  Findings& findings_;
  std::vector<Block> blocks_;
};

}  // namespace warpsan::check
