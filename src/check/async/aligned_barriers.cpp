#include "check/async/aligned_barriers.h"

#include "check/diagnosis.h"

namespace warpsan::check {

void AlignedBarriers::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) blocks_.emplace_back();
  blocks_[block_slot].clear();
}

void AlignedBarriers::report(const Where& aligned, const Where& others, bool went_round) {
  const Diagnosis diagnosis{Kind::kBarrierDivergence,
                            Severity::kError,
                            &launch_,
                            fault::DividedClusterBarrier{aligned, others, went_round},
                            {repair::ChangeBarrier{repair::ChangeBarrier::kExecuteAsOneWarp, aligned.pc}}};
  findings_.add(diagnosis, lane_count(others.lanes), aligned.pc, others.pc);
}

void AlignedBarriers::executed(const Where& where) {
  const std::pair key(where.warp, launch_.async_at(where.pc).kind);
  Where& first = blocks_[where.block_slot].try_emplace(key, where).first->second;
  // Lanes that arrive twice are reported for that.
  const bool are_others = (first.lanes & where.lanes) == 0;
  if (are_others && (is_aligned(first) || is_aligned(where)) &&
      !launch_.program->same_source(first.pc, where.pc))
    is_aligned(first) ? report(first, where, false) : report(where, first, false);
  first.lanes |= where.lanes;
}

void AlignedBarriers::settle(u32 block_slot) {
  for (const auto& [key, first] : std::exchange(blocks_[block_slot], {})) {
    if (!is_aligned(first)) continue;
    for (const Departure& departure : departures_.of_block(block_slot)) {
      Where absent = departure.where.with_lanes(departure.where.lanes & ~first.lanes);
      absent.pc = departure.last_access;
      if (absent.warp == first.warp && absent.lanes != 0 && departures_.went_round(departure, first.pc))
        report(first, absent, true);
    }
  }
}

}  // namespace warpsan::check
