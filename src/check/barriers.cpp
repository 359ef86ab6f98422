#include "check/barriers.h"

#include <algorithm>

namespace warpsan::check {

using fault::BadArrival;
using fault::ClashingArrivals;
using repair::ChangeBarrier;

void BarrierChecker::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) blocks_.emplace_back();
  for (Barrier& barrier : blocks_[block_slot]) {
    barrier.current.clear();
    barrier.previous.clear();
    barrier.unawaited.clear();
    barrier.warps = 0;
  }
}

void BarrierChecker::block_finished(u32 block_slot) {
  for (const Barrier& barrier : blocks_[block_slot]) {
    if (barrier.current.empty()) continue;
    const Where& where = barrier.current[0].where;
    findings_.add(
        {Kind::kBarrierMisuse, Severity::kNote, &launch_, BadArrival{BadArrival::kNeverAwaited, where}}, 1,
        where.pc);
  }
}

void BarrierChecker::split(const Where& where, LaneMask absent) {
  const Diagnosis diagnosis{Kind::kBarrierDivergence,
                            Severity::kError,
                            &launch_,
                            fault::SplitBarrier{where, absent},
                            {ChangeBarrier{ChangeBarrier::kMoveOutOfBranch, where.pc}}};
  findings_.add(diagnosis, lane_count(where.lanes), where.pc);
}

bool BarrierChecker::check_operands(const machine::BarrierArrival& event) {
  const u32 most = launch_.warps() * kWarpSize;
  const bool has_bad_count =
      event.barrier.has_count && (event.count == 0 || event.count % kWarpSize != 0 || event.count > most);
  if (event.id < machine::kBarrierCount && !has_bad_count) return true;
  const BadArrival::Kind kind = has_bad_count ? BadArrival::kBadCount : BadArrival::kNoSuchId;
  Diagnosis diagnosis{Kind::kBarrierMisuse, Severity::kError, &launch_,
                      BadArrival{kind, event.where, event.id, event.count}};
  if (has_bad_count) diagnosis.repairs = {ChangeBarrier{ChangeBarrier::kCountWholeWarps, event.where.pc}};
  findings_.add(diagnosis, 1, event.where.pc);
  return false;
}

void BarrierChecker::check_sites(const Where& first, const Where& second) {
  if (first.pc == second.pc || launch_.program->same_source(first.pc, second.pc)) return;
  const Diagnosis diagnosis{Kind::kBarrierDivergence,
                            Severity::kError,
                            &launch_,
                            fault::DifferentBarriers{first, second},
                            {ChangeBarrier{ChangeBarrier::kMoveOutOfBranch, first.pc}}};
  findings_.add(diagnosis, lane_count(second.lanes), first.pc, second.pc);
}

void BarrierChecker::report_counts(const Arrival& arrival, const Arrival& other, u32 id) {
  const ClashingArrivals clash{
      ClashingArrivals::kDifferentCounts, id, {arrival.where, arrival.threads}, {other.where, other.threads}};
  const Arrival& smaller = arrival.threads < other.threads ? arrival : other;
  Diagnosis diagnosis{Kind::kBarrierMisuse,
                      Severity::kError,
                      &launch_,
                      clash,
                      {ChangeBarrier{ChangeBarrier::kUseOwnId, smaller.where.pc}}};
  if (smaller.threads == kWarpSize)
    diagnosis.repairs.emplace_back(ChangeBarrier{ChangeBarrier::kNarrowToWarp, smaller.where.pc});
  findings_.add(diagnosis, 1, arrival.where.pc, other.where.pc);
}

void BarrierChecker::report_clash(ClashingArrivals::Kind kind, const Arrival& arrival, const Arrival& other,
                                  u32 id) {
  const ClashingArrivals clash{kind, id, {arrival.where, arrival.threads}, {other.where, other.threads}};
  Diagnosis diagnosis{Kind::kBarrierMisuse, Severity::kError, &launch_, clash};
  if (kind != ClashingArrivals::kOnlyOneReduces)
    diagnosis.repairs = {ChangeBarrier{ChangeBarrier::kWaitAtEarlierArrival, other.where.pc}};
  findings_.add(diagnosis, 1, arrival.where.pc, other.where.pc);
}

void BarrierChecker::check_against_phase(const Arrival& arrival, const Barrier& barrier, u32 id) {
  const Arrival& first = barrier.current[0];
  if (arrival.threads != first.threads) return report_counts(arrival, first, id);
  if (has_lane(barrier.warps, arrival.where.warp)) {
    const auto own = std::ranges::find(barrier.current, arrival.where.warp,
                                       [](const Arrival& each) { return each.where.warp; });
    report_clash(ClashingArrivals::kSameWarp, arrival, *own, id);
  }
  const bool must_agree = arrival.barrier.aligned && first.barrier.aligned && id == 0 &&
                          !arrival.barrier.has_count && !first.barrier.has_count;
  if (must_agree) {
    check_sites(first.where, arrival.where);
  } else if (arrival.barrier.reduces() != first.barrier.reduces()) {
    report_clash(ClashingArrivals::kOnlyOneReduces, arrival, first, id);
  }
}

void BarrierChecker::check_against_previous_phase(const Arrival& arrival, const Barrier& barrier, u32 id,
                                                  const BlockOrder& order) {
  if (barrier.previous.empty() || barrier.previous[0].threads == arrival.threads) return;
  for (const Arrival& earlier : barrier.previous) {
    const Stamp stamp{earlier.time, earlier.where.first_thread()};
    if (!viewer_at(order, arrival.where).follows(order.record(), stamp) &&
        earlier.where.warp != arrival.where.warp) {
      return report_counts(arrival, earlier, id);
    }
  }
}

// A phase is known to have ended if all its arrivals are known. A warp arrives as a whole, so any of its
// lanes may know, and of any lane of the other warp.
void BarrierChecker::check_against_own_arrival(const Arrival& arrival, Barrier& barrier, u32 id,
                                               const BlockOrder& order) {
  const Where& where = arrival.where;
  const auto own = std::ranges::find(barrier.unawaited, where.warp,
                                     [](const Unawaited& each) { return each.arrival.where.warp; });
  if (own == barrier.unawaited.end()) return;
  const auto is_known = [&](const Arrival& other) {
    const auto is_news_to = [&](u32 lane) {
      return holds_for_all(other.where.lanes, [&](u32 other_lane) {
        const Stamp stamp = Moment{other.where, other.time}.stamp(other_lane);
        return !Viewer{order, where.warp, lane}.knows_it_ran(order.record(), stamp);
      });
    };
    return other.where.warp == where.warp || !holds_for_all(order.warp(where.warp).live, is_news_to);
  };
  if (!std::ranges::all_of(*own->phase, is_known) && !std::ranges::all_of(barrier.previous, is_known))
    report_clash(ClashingArrivals::kMayBeSamePhase, arrival, own->arrival, id);
  barrier.unawaited.erase(own);
}

void BarrierChecker::arrived(const machine::BarrierArrival& event, const BlockOrder& order) {
  const auto where_is = [&](machine::BarrierPart part) {
    Where where = event.where.with_lanes(part.lanes);
    where.pc = part.pc;
    return where;
  };
  for (const machine::BarrierPart part : event.parts.subspan(1)) {
    if (event.barrier.aligned) check_sites(where_is(event.parts[0]), where_is(part));
  }
  const bool is_valid = check_operands(event);
  Barrier& barrier = blocks_[event.where.block_slot][event.id % machine::kBarrierCount];
  const Arrival arrival{where_is(event.parts[0]), event.barrier,
                        event.barrier.has_count ? event.count : launch_.warps() * kWarpSize,
                        order.warp(event.where.warp).time};
  if (is_valid && !barrier.current.empty()) check_against_phase(arrival, barrier, event.id);
  if (is_valid) check_against_previous_phase(arrival, barrier, event.id, order);
  if (is_valid) check_against_own_arrival(arrival, barrier, event.id, order);
  barrier.current.push_back(arrival);
  barrier.warps |= 1U << event.where.warp;
}

void BarrierChecker::report_departure(const Departure& departure, const Where& waiting, bool went_round) {
  Where absent = departure.where;
  if (went_round) absent.pc = departure.last_access;
  Diagnosis diagnosis{Kind::kBarrierDivergence, went_round ? Severity::kError : Severity::kNote, &launch_,
                      fault::SkippedBarrier{waiting, absent, went_round}};
  if (went_round) diagnosis.repairs = {ChangeBarrier{ChangeBarrier::kMoveOutOfBranch, waiting.pc}};
  findings_.add(diagnosis, lane_count(absent.lanes), waiting.pc, went_round ? absent.pc : kNoPc);
}

void BarrierChecker::completed(u32 block_slot, u32 id) {
  Barrier& barrier = blocks_[block_slot][id];
  const Arrival& first = barrier.current[0];
  for (Departure& departure : departures_.of_block(block_slot)) {
    if (first.barrier.has_count || departure.judged_at == first.where.pc) continue;
    const bool is_first_missed = departure.judged_at == lower::kNone;
    departure.judged_at = first.where.pc;
    const bool went_round = !departure.is_reported && departures_.went_round(departure, first.where.pc);
    departure.is_reported |= went_round;
    if (went_round || is_first_missed) report_departure(departure, first.where, went_round);
  }
  std::shared_ptr<const std::vector<Arrival>> phase;
  for (const Arrival& arrival : barrier.current) {
    if (arrival.barrier.kind != lower::Barrier::Kind::kArrive) continue;
    if (phase == nullptr) phase = std::make_shared<const std::vector<Arrival>>(barrier.current);
    barrier.unawaited.push_back({arrival, phase});
  }
  std::swap(barrier.previous, barrier.current);
  barrier.current.clear();
  barrier.warps = 0;
}

}  // namespace warpsan::check
