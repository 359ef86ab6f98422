// The machine has proved that no thread can go on. What is left is to say why: of the causes below, the first
// that fits is given. It can be the wrong one where a launch has several faults, but the hang is certain.
#include "check/hang/hangs.h"

#include <algorithm>

#include "check/hang/stuck_mbarriers.h"
#include "check/hang/waiters.h"

namespace warpsan::check {
namespace {

using namespace cause;
using namespace repair;
using machine::Wait;

class HangDiagnosis {
 public:
  HangDiagnosis(const LaunchInfo& launch, const machine::Stall& stall, const Locks& locks)
      : launch_(launch), stall_(stall), locks_(locks), groups_(group_waits(*launch.program, stall)) {}

  Diagnosis diagnose(const report::HostState& host) {
    const HangCause cause = find_cause();
    if (!host.live_threads.empty()) repairs_.emplace_back(ChangeLaunch::kGiveHostMoreTime);
    return {kind_, Severity::kError, &launch_,
            fault::Hang{groups_, sample_waiters(*launch_.program, stall_, locks_, groups_), cause, host},
            repairs_};
  }

 private:
  HangCause find_cause() {
    if (const Wait& wait = groups_[0].example; wait.kind == Wait::Kind::kRegisters) {
      repairs_ = {ChangeRegisters::kBalance};
      return TooFewRegisters{wait};
    }
    // Other warps wait for what an allocation leads to. A deallocation is rather held up by them.
    if (const auto stuck = std::ranges::find_if(groups_, std::bind_front(&HangDiagnosis::allocates, this));
        stuck != groups_.end())
      return explain_allocation(stuck);
    if (std::ranges::any_of(stall_.waits, [](const Wait& wait) { return wait.mbarrier != nullptr; })) {
      StuckMbarriers stuck = find_stuck_mbarriers(launch_, stall_);
      repairs_ = repairs_for(stuck);
      return stuck;
    }
    const Wait first = groups_[0].example;
    if (first.kind == Wait::Kind::kSpin) return explain_spin(first);
    if (first.kind == Wait::Kind::kPeer) return explain_allocation(groups_.begin());
    if (const auto cluster = find_group(Wait::Kind::kCluster); cluster != groups_.end()) {
      const Wait& wait = cluster->example;
      const bool has_not_arrived = wait.missing != 0;
      repairs_ = {ChangeBarrier{
          has_not_arrived ? ChangeBarrier::kArriveBeforeWait : ChangeBarrier::kReachEquallyOften,
          wait.where.pc}};
      return MissingThreads{wait};
    }
    if (const auto warpgroup = find_group(Wait::Kind::kWarpgroup); warpgroup != groups_.end()) {
      repairs_ = {ChangeControlFlow{ChangeControlFlow::kWaitInWholeWarpgroup, warpgroup->example.where.pc}};
      return MissingThreads{warpgroup->example};
    }
    if (groups_.back().example.kind == Wait::Kind::kCollective) return explain_collective();
    if (launch_.op(first.where.pc)->as<lower::Barrier>().has_count)
      repairs_ = {ChangeBarrier{ChangeBarrier::kMatchCount, first.where.pc}};
    return MissingThreads{first};
  }

  std::vector<fault::Hang::Group>::iterator find_group(Wait::Kind kind) {
    return std::ranges::find(groups_, kind,
                             [](const fault::Hang::Group& group) { return group.example.kind; });
  }

  bool allocates(const fault::Hang::Group& group) const {
    const Wait& wait = group.example;
    return wait.allocations != nullptr &&
           launch_.async_at(wait.where.pc).is_tmem(lower::TmemOp::Kind::kAllocate);
  }

  HangCause explain_allocation(std::vector<fault::Hang::Group>::iterator group) {
    std::rotate(groups_.begin(), group, group + 1);
    const Wait& wait = groups_[0].example;
    repairs_ = {wait.kind == Wait::Kind::kPeer ? ChangeAllocation::kAgreeInPair
                                               : ChangeAllocation::kFreeFirst};
    return StuckAllocation{wait};
  }

  // The mask is at fault, so its collective is shown before the barriers at which the other lanes wait.
  HangCause explain_collective() {
    std::rotate(groups_.begin(), find_group(Wait::Kind::kCollective), groups_.end());
    kind_ = Kind::kWarpMask;
    repairs_ = {ChangeMask{ChangeMask::kBallotBeforeBranch, groups_[0].example.where.pc}};
    return MissingThreads{groups_[0].example};
  }

  HangCause explain_spin(const Wait& spin) {
    if (const Pc load = spin.loop->hoisted_load; load != kNoPc) {
      repairs_ = {ChangeAccess{ChangeAccess::kAcquiringPoll, load}, UsePrimitive::kFlag};
      return HoistedLoad{load};
    }
    if (spin.object == nullptr) return EndlessLoop{};
    if (const auto starved = std::ranges::find_if(stall_.waits, is_starved); starved != stall_.waits.end())
      return explain_starvation(*starved);
    if (LockCycle cycle = cycle_from(spin); cycle.links.size() > 1) {
      repairs_ = {ChangeControlFlow{ChangeControlFlow::kTakeLocksInOrder, spin.where.pc}};
      return cycle;
    }
    if (stall_.unstarted_blocks > 0) {
      repairs_ = {ChangeLaunch::kShrinkOrSplitGrid, UsePrimitive::kGridBarrier};
      return BlocksDoNotFit{stall_.resident_blocks, stall_.unstarted_blocks, stall_.capacity,
                            stall_.registers};
    }
    repairs_ = {SupplyWrite{location_of(spin)}};
    NoWriterLeft cause{.ended_blocks = launch_.grid.volume() - stall_.resident_blocks};
    if (const Where* holder = locks_.holder_for(spin)) cause.holder = *holder;
    return cause;
  }

  HangCause explain_starvation(const Wait& starved) {
    const Pc spin = std::ranges::find_if(stall_.waits, [&](const Wait& wait) {
                      return in_one_warp(wait, starved);
                    })->where.pc;
    const bool holds_lock = launch_.op(spin)->code == lower::Code::kAtomic &&
                            launch_.access_at(spin).atomic.replaces && starved.kind == Wait::Kind::kJoin;
    if (holds_lock) {
      repairs_ = {ChangeControlFlow{ChangeControlFlow::kLockOneLaneAtATime, spin}, UsePrimitive::kMutex};
    } else {
      repairs_ = {ChangeControlFlow{ChangeControlFlow::kOrderLanesWithoutSpin, spin},
                  UsePrimitive::kOrderedSection};
    }
    repairs_.emplace_back(ChangeLaunch::kRequireVolta);
    return StarvedLanes{starved.where.lanes, holds_lock};
  }

  // The spins that each wait for a lock which the next one holds, the last for the first; or none.
  LockCycle cycle_from(const Wait& spin) const {
    std::vector<const Wait*> chain{&spin};
    constexpr size_t kLongestChain = 64;
    while (chain.size() < kLongestChain && locks_.holder_for(*chain.back()) != nullptr) {
      const auto next = std::ranges::find_if(stall_.waits, [&](const Wait& wait) {
        return wait.kind == Wait::Kind::kSpin && waits_for(*chain.back(), wait, locks_);
      });
      if (next == stall_.waits.end()) break;
      if (const auto again = std::ranges::find(chain, &*next); again != chain.end()) {
        LockCycle cycle;
        for (const Wait* link : std::span(again, chain.end()))
          cycle.links.push_back({*link, *locks_.holder_for(*link)});
        return cycle;
      }
      chain.push_back(&*next);
    }
    return {};
  }

  const LaunchInfo& launch_;
  const machine::Stall& stall_;
  const Locks& locks_;
  std::vector<fault::Hang::Group> groups_;
  Kind kind_ = Kind::kDeadlock;
  std::vector<Repair> repairs_;
};

}  // namespace

void report_stall(const LaunchInfo& launch, const machine::Stall& stall, const Locks& locks,
                  const report::HostState& host, Findings& findings) {
  if (stall.waits.empty()) return;  // it never found room, and the launch that fills the device reports
  findings.add({Checker::kHang, launch.op(stall.waits[0].where.pc)}, 1,
               [&] { return HangDiagnosis(launch, stall, locks).diagnose(host); });
}

void report_fragile_wait(const LaunchInfo& launch, const machine::FragileWait& event, Findings& findings) {
  const Findings::Key key{Checker::kHang, launch.op(event.where.pc), nullptr,
                          1 + static_cast<u32>(event.kind)};
  findings.add(key, lane_count(event.where.lanes), [&] {
    Diagnosis diagnosis{Kind::kDeadlock, Severity::kNote, &launch, event};
    if (event.kind == machine::FragileWait::Kind::kOnLaterBlock) {
      diagnosis.repairs = {ChangeLaunch::kLaunchCooperatively, UsePrimitive::kLaunchResident};
    } else if (event.kind == machine::FragileWait::Kind::kOnOtherLaunch) {
      diagnosis.repairs = {ChangeLaunch::kOrderStreamsWithoutSpin};
    }
    return diagnosis;
  });
}

}  // namespace warpsan::check
