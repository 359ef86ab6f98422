#include "check/async/mbarriers.h"

#include "check/async/misuse.h"
#include "order/fences.h"

namespace warpsan::check {
namespace {

constexpr size_t kPhasesKept = 8;
constexpr u32 kMbarrierBytes = 8;

// What a signal passes on of all that its lanes know, unless it releases that in full.
std::optional<Clock> partly_released(const Clock& known, const BlockOrder& order,
                                     const machine::MbarrierEvent& event) {
  if (event.op.is_tmem()) return order::through_commit(known, order, event.where);
  if (event.op.kind != lower::Async::Kind::kSignal) return order::through_copy(known);
  if (event.op.is_relaxed) return order::without_effects(known);
  if (event.mbarrier.region->block_slot == event.where.block_slot || event.op.scope != lower::Scope::kCta)
    return std::nullopt;
  return order::through_block_scope(known, order, event.where, order::Side::kRelease);
}

bool is_same_thread(const Where& one, const Where& other) {
  return one.block_slot == other.block_slot && one.first_thread() == other.first_thread();
}

// Whether the last copy or commit is a commit, and its phase waits for no other thread's work.
bool ends_with_own_commit(const Mbarriers::State& state) {
  const Mbarriers::Use& last = *state.last_copy;
  if (last.phases + 1 < state.ended) return false;
  const Mbarriers::Phase& phase = last.phases == state.ended ? state.present : state.recent.back();
  return !phase.has_bytes && std::ranges::all_of(phase.commits, [&](const Where& commit) {
    return is_same_thread(commit, last.moment.where);
  });
}

// How many of its phases must have ended for a later commit by the same thread to have arrived.
std::optional<u32> phases_until_commit_after(const Mbarriers::State& state, const Moment& commit,
                                             const LaunchInfo& launch) {
  const auto is_later_commit = [&](const Moment& arrival) {
    return is_same_thread(arrival.where, commit.where) && arrival.time > commit.time &&
           launch.async_at(arrival.where.pc).is_tmem();
  };
  u32 phases = state.ended - state.recent.size();
  for (const Mbarriers::Phase& phase : state.recent) {
    ++phases;
    if (std::ranges::any_of(phase.arrivals, is_later_commit)) return phases;
  }
  return std::nullopt;
}

}  // namespace

void Mbarriers::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) blocks_.emplace_back();
  blocks_[block_slot] = {};
}

template <typename Visit>
void Mbarriers::for_each_live(const machine::Region& region, Span span, const Visit& visit) {
  if (!region.is_shared()) return;
  Block& block = blocks_[region.block_slot];
  const auto base = static_cast<u32>(region.address);
  if (!block.extent.overlaps({base + span.begin, base + span.end})) return;
  const u32 first = base + span.begin - (base + span.begin) % kMbarrierBytes;
  for (auto next = block.states.lower_bound(first);
       next != block.states.end() && next->first < base + span.end; ++next) {
    const u32 offset = next->first - base;
    if (next->second.is_live) visit(next->second, Span{offset, offset + kMbarrierBytes});
  }
}

// A write ends its life, so that the accesses which follow are not blamed too.
void Mbarriers::report_access(State& state, const machine::Region& region, u32 offset, const Where& where,
                              bool writes) {
  MisuseReport(launch_, findings_)
      .live_access(report::location_in(region, offset), where, state.set_up.where, writes);
  state.is_live = !writes;
}

void Mbarriers::accessed(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  const bool writes = access.kind != lower::Access::Kind::kLoad;
  if (!writes && (access.use.is_discarded || !event.region->is_shared())) return;
  if (access.route.sets_up_mbarrier) return;
  blocks_[event.where.block_slot].last_work[event.where.warp] = now(event.where).time;
  for_each_live(*event.region, {event.begin, event.end}, [&](State& state, Span bytes) {
    const LaneMask lanes = event.where.lanes & lanes_where([&](u32 lane) {
                             return bytes.overlaps({event.offset(lane), event.offset(lane) + access.bytes()});
                           });
    if (lanes != 0) report_access(state, *event.region, bytes.begin, event.where.with_lanes(lanes), writes);
  });
}

void Mbarriers::issued(const machine::IssueEvent& event) {
  Block& block = blocks_[event.where.block_slot];
  block.last_work[event.where.warp] = now(event.where).time;
  if (block.states.empty() && launch_.cluster_size() == 1) return;
  for (const bool writes : {false, true}) {
    for (const machine::ByteRange& range : writes ? event.writes : event.reads) {
      for_each_live(*range.region, {range.begin, range.end}, [&](State& state, Span bytes) {
        report_access(state, *range.region, bytes.begin, event.where.with_lanes(lane_bit(range.lane)),
                      writes);
      });
    }
  }
}

bool Mbarriers::knows_it_ran(const Viewer& viewer, const Moment& moment) const {
  return moment.lanes_failing(
             [&](Stamp stamp) { return viewer.knows_it_ran(block_of(moment.where), stamp); }) == 0;
}

// Those of the moment's lanes that none of these knows to have run.
LaneMask Mbarriers::lanes_unknown_to(const Where& where, Moment moment) const {
  const BlockOrder& order = orders_[where.block_slot];
  const bool is_own_warp = where.block_slot == moment.where.block_slot && where.warp == moment.where.warp;
  if (is_own_warp) moment.where.lanes &= ~where.lanes;
  const bool are_alike = !is_own_warp && !order.warp(where.warp).has_acquired;
  for (const u32 lane : EachLane(are_alike ? lane_bit(first_lane(where.lanes)) : where.lanes)) {
    const Viewer viewer{order, where.warp, lane};
    moment.where.lanes =
        moment.lanes_failing([&](Stamp stamp) { return viewer.knows_it_ran(block_of(moment.where), stamp); });
  }
  return moment.where.lanes;
}

// A phase is known to have ended if someone saw that, or if it had no bytes or commits and all its arrivals
// are known.
u32 Mbarriers::phases_known(const State& state, const Viewer& viewer, u32 enough) const {
  Time seen = 0;
  for (const Tag tag : order::kExecutedTags)
    seen = std::max(seen, viewer.time_of(order::tagged(state.agent, tag)));
  const u32 known = seen - std::min(seen, state.base);
  const auto is_known = [&](const Moment& arrival) { return knows_it_ran(viewer, arrival); };
  u32 count = state.ended;
  for (auto phase = state.recent.rbegin(); known < enough && count > known && phase != state.recent.rend();
       ++phase, --count) {
    if (!phase->has_bytes && phase->commits.empty() && std::ranges::all_of(phase->arrivals, is_known))
      return count;
  }
  return known;
}

Mbarriers::Use& Mbarriers::use(State& state, const machine::ByteRange& place, const Where& where,
                               bool is_wait) {
  auto found = std::ranges::find_if(state.uses, [&](const Use& each) {
    const Where& other = each.moment.where;
    return other.warp == where.warp && other.lanes == where.lanes && other.block_slot == where.block_slot &&
           each.is_wait == is_wait;
  });
  if (found == state.uses.end()) {
    check_set_up(state, place, where);
    found = state.uses.insert(found, {.is_wait = is_wait});
  }
  found->moment = now(where);
  WarpOrder& warp = orders_[where.block_slot].warp(where.warp);
  warp.mbarrier = {warp.time, where.pc, where.lanes};
  return *found;
}

void Mbarriers::check_set_up(const State& state, const machine::ByteRange& place, const Where& where) {
  const BlockRecord& owner = block_of(state.set_up.where);
  const Stamp stamp = state.set_up.stamp(first_lane(state.set_up.where.lanes));
  LaneMask early = 0;
  bool has_run = true;
  for (const u32 lane : EachLane(where.lanes)) {
    const Viewer viewer{orders_[where.block_slot], where.warp, lane, place.region};
    if (viewer.follows(owner, stamp)) continue;
    const bool knows_of_it = viewer.knows_it_ran(owner, stamp);
    if (knows_of_it && viewer.follows(owner, stamp, false, Tag::kInitFenced)) continue;
    early |= lane_bit(lane);
    has_run &= viewer.follows(owner, stamp, false, Tag::kRan);
  }
  if (early != 0)
    MisuseReport(launch_, findings_).early_use(place, where.with_lanes(early), state.set_up.where, has_run);
}

void Mbarriers::check_earlier_uses(const State& state, const machine::MbarrierEvent& event) {
  const Viewer viewer = viewer_at(orders_[event.where.block_slot], event.where);
  for (const Use& use : state.uses) {
    const Where& where = use.moment.where;
    const LaneMask late =
        use.moment.lanes_failing([&](Stamp stamp) { return viewer.knows_it_ran(block_of(where), stamp); });
    if (late != 0)
      MisuseReport(launch_, findings_).late_use(event.mbarrier, where.with_lanes(late), event.where);
  }
  const std::optional<Use>& copy = state.last_copy;
  if (!copy || phases_known(state, viewer, copy->phases + 1) > copy->phases) return;
  // One thread's commits arrive on a block's mbarriers in order.
  const auto shows_later_commit = [&](const auto& entry) {
    const std::optional<u32> phases = phases_until_commit_after(entry.second, copy->moment, launch_);
    return phases && phases_known(entry.second, viewer, *phases) >= *phases;
  };
  const Block& block = blocks_[event.mbarrier.region->block_slot];
  if (!ends_with_own_commit(state) || std::ranges::none_of(block.states, shows_later_commit))
    MisuseReport(launch_, findings_).late_use(event.mbarrier, copy->moment.where, event.where);
}

// Bytes hold a phase open only if they are expected before an arrival, or before other such bytes have come.
void Mbarriers::check_expectations(Phase& phase, const machine::MbarrierEvent& event) {
  const Where& where = event.where;
  const bool delivers = event.op.copies() || event.op.delivers;
  if (event.expects_bytes && !event.op.arrives) phase.loose_expectations.push_back(now(where));
  if (event.op.arrives || (delivers && phase.is_held_by_bytes)) {
    phase.is_held_by_bytes |= event.expects_bytes;
    for (Moment& expectation : phase.loose_expectations) {
      const LaneMask loose = lanes_unknown_to(where, expectation);
      phase.is_held_by_bytes |= std::exchange(expectation.where.lanes, loose) != loose;
    }
    std::erase_if(phase.loose_expectations, [](const Moment& each) { return each.where.lanes == 0; });
  }
  if (!event.ends_phase) return;
  for (const Moment& expectation : phase.loose_expectations)
    MisuseReport(launch_, findings_).late_expectation(event.mbarrier, expectation.where);
}

void Mbarriers::check_arrival(State& state, const machine::MbarrierEvent& event) {
  const MisuseReport report(launch_, findings_);
  const bool is_remote = event.where.block_slot != event.mbarrier.region->block_slot;
  if (is_remote && event.op.scope == lower::Scope::kCta) report.narrow_arrival(event.mbarrier, event.where);
  const Viewer viewer = viewer_at(orders_[event.where.block_slot], event.where);
  if (phases_known(state, viewer, state.ended) >= state.ended) return;
  const Phase& last = state.recent.back();
  const auto is_known = [&](const Moment& arrival) { return knows_it_ran(viewer, arrival); };
  if (last.has_bytes && std::ranges::all_of(last.arrivals, is_known)) {
    state.present.has_begun_early = true;
    return report.arrival_before_bytes(event.mbarrier, event.where, state.ended);
  }
  // Only a later commit by the same thread is sure to arrive after a commit.
  for (const Where& commit : last.commits) {
    if (!event.op.is_tmem() || !is_same_thread(commit, event.where))
      return report.overtaking_arrival(event.mbarrier, event.where, commit, state.ended);
  }
  // In the place of an arrival that stands for some work, it would let the waiters go on too early.
  for (const Moment& work : last.work) {
    const Where& other = work.where;
    const bool is_own_warp = other.block_slot == event.where.block_slot && other.warp == event.where.warp;
    if (!is_own_warp && !is_known(work))
      return report.overtaking_arrival(event.mbarrier, event.where, other, state.ended);
  }
  // Lanes that end a phase together with these are no news to them.
  const bool follows_own_warp = last.arrivals.size() == 1 && last.arrivals[0].where.pc == event.where.pc &&
                                last.arrivals[0].where.warp == event.where.warp;
  if (!follows_own_warp) report.early_arrival(event.mbarrier, event.where, state.ended);
}

void Mbarriers::set_up(const machine::MbarrierEvent& event) {
  State& state = state_at(event.mbarrier);
  check_earlier_uses(state, event);
  if (event.op.kind == lower::Async::Kind::kInvalidate) check_set_up(state, event.mbarrier, event.where);
  state.uses.clear();
  state.last_copy.reset();
  state.is_live = false;
  if (event.op.kind == lower::Async::Kind::kInvalidate) return;
  state = {.agent = block_of(event.where).mbarrier_agent(event.mbarrier.address()),
           .base = state.base + state.ended,
           .is_live = true,
           .set_up = now(event.where)};
  const u32 address = event.mbarrier.address();
  blocks_[event.mbarrier.region->block_slot].extent.add({address, address + kMbarrierBytes});
}

void Mbarriers::release(Phase& phase, const machine::MbarrierEvent& event) {
  const Where& where = event.where;
  BlockOrder& order = orders_[where.block_slot];
  const bool is_remote = event.mbarrier.region->block_slot != where.block_slot;
  Clock released = order.give(where);
  if (std::optional<Clock> part = partly_released(released, order, event)) {
    // This way round, equal entries keep the nodes that the waiters' clocks share, so their joins stay cheap.
    part->join(phase.clock);
    phase.clock = std::move(*part);
    // Such a signal still releases in full what its lanes have fenced.
    released = order::fenced_for(order, where, is_remote ? lower::Scope::kCluster : lower::Scope::kCta);
  } else {
    phase.has_release_by_peer |= is_remote;
  }
  (is_remote ? phase.from_peers : phase.clock).join(released);
}

void Mbarriers::signal(const machine::MbarrierEvent& event) {
  const auto& [where, op, place, ends_phase, reads_state, expects_bytes] = event;
  State& state = state_at(place);
  BlockOrder& order = orders_[where.block_slot];
  use(state, place, where, false).phases = state.ended;
  Phase& phase = state.present;
  if (op.arrives) {
    check_arrival(state, event);
    phase.arrivals.push_back(now(where));
    const Time last_work = blocks_[where.block_slot].last_work[where.warp];
    if (expects_bytes || last_work != 0)
      phase.work.push_back(expects_bytes ? now(where) : Moment{where, last_work});
  }
  if (op.copies()) {
    if (!phase.has_begun_early && phases_known(state, viewer_at(order, where), state.ended) < state.ended)
      MisuseReport(launch_, findings_).early_bytes(place, where, state.ended);
    state.last_copy = {.moment = now(where), .phases = state.ended};
  }
  if (op.is_tmem()) {
    phase.commits.push_back(where);
    state.last_copy = {.moment = now(where), .phases = state.ended};
  } else {
    phase.has_bytes |= op.kind != lower::Async::Kind::kSignal || op.delivers;
  }
  check_expectations(phase, event);
  release(phase, event);
  if (op.kind == lower::Async::Kind::kArriveForCopies) {
    const Time time = order.warp(where.warp).time;
    const bool is_whole = order.warp(where.warp).is_whole(where.lanes);
    if (is_whole) phase.clock.raise(order.record().warp_copies_agent(where.warp), time);
    for (const u32 lane : EachLane(is_whole ? 0 : where.lanes))
      phase.clock.raise(order.record().thread_copies_agent(where.warp * kWarpSize + lane), time);
  }
  if (reads_state) {
    Clock seen;
    seen.raise(order::tagged(state.agent, Tag::kRan), state.base + state.ended);
    order.take(where, seen);
  }
  if (!ends_phase) return;
  phase.clock.raise(state.agent, state.base + ++state.ended);
  state.recent.push_back(std::exchange(phase, {.clock = phase.clock, .from_peers = phase.from_peers}));
  if (state.recent.size() > kPhasesKept) state.recent.pop_front();
}

void Mbarriers::changed(const machine::MbarrierEvent& event, const Clock& ended) {
  if (!ended.is_empty()) state_at(event.mbarrier).present.clock.join(ended);
  const bool is_set_up =
      event.op.kind == lower::Async::Kind::kInit || event.op.kind == lower::Async::Kind::kInvalidate;
  is_set_up ? set_up(event) : signal(event);
}

void Mbarriers::acquire(const State& state, const machine::MbarrierTest& event, LaneMask lanes, u32 phases) {
  if (phases == 0) return;
  const Where where = event.where.with_lanes(lanes);
  const u32 age = state.ended - phases;
  static const Phase forgotten;
  const Phase& phase = age < state.recent.size() ? state.recent.rbegin()[age] : forgotten;
  Clock clock = phase.clock;
  clock.raise(state.agent, state.base + phases);
  BlockOrder& order = orders_[where.block_slot];
  const bool is_narrow = event.access.scope == lower::Scope::kCta;
  if (is_narrow && phase.has_release_by_peer)
    MisuseReport(launch_, findings_).narrow_wait(event.mbarrier, where);
  if (is_narrow)
    clock.join(order::through_block_scope(phase.from_peers, order, where, order::Side::kAcquire));
  if (event.access.acquires() && !is_narrow) {
    clock.join(phase.from_peers);
  } else {
    order::take_at_next_fence(order, where, phase.from_peers, lower::Scope::kCluster);
  }
  if (event.access.acquires()) return order.take(where, clock);
  order::take_at_next_fence(order, where, clock, lower::Scope::kCta);
  clock.join(phase.from_peers);
  order.take(where, order::without_effects(clock));
}

void Mbarriers::tested(const machine::MbarrierTest& event) {
  const Where& where = event.where;
  State& state = state_at(event.mbarrier);
  Use& wait = use(state, event.mbarrier, where, true);
  wait.parity = event.parity;
  wait.has_passed = event.has_passed;
  if (!event.has_passed) return;
  const BlockOrder& order = orders_[where.block_slot];
  const auto first_passing = [&](u32 lane) {
    const u32 known = phases_known(state, {order, where.warp, lane}, std::max(state.ended, 1U) - 1);
    return known % 2 == event.parity ? known + 1 : known;
  };
  const u32 phases_before = wait.phases;
  const bool are_alike = !order.warp(where.warp).has_acquired;
  Lanes phases = broadcast(first_passing(first_lane(where.lanes)));
  for (const u32 lane : EachLane(are_alike ? 0 : where.lanes)) phases[lane] = first_passing(lane);
  for (LaneMask rest = where.lanes; rest != 0;) {
    wait.phases = phases[first_lane(rest)];
    const LaneMask same = rest & lanes_where([&](u32 lane) { return phases[lane] == wait.phases; });
    wait.is_stale = wait.phases == phases_before;
    acquire(state, event, same, wait.phases);
    rest &= ~same;
  }
}

const Mbarriers::Use* Mbarriers::State::last_wait(const Where& thread) const {
  const auto wait = std::ranges::find_if(uses, [&](const Use& use) {
    const Where& where = use.moment.where;
    return use.is_wait && where.block == thread.block && where.warp == thread.warp &&
           (where.lanes & thread.lanes) != 0;
  });
  return wait != uses.end() ? &*wait : nullptr;
}

std::optional<Moment> Mbarriers::last_arrival(const Where& thread) const {
  std::optional<Moment> last;
  for (const Block& block : blocks_) {
    for (const auto& [address, state] : block.states) {
      for (const Use& use : state.uses) {
        const Where& where = use.moment.where;
        const bool is_own =
            where.block == thread.block && where.warp == thread.warp && (where.lanes & thread.lanes) != 0;
        if (is_own && !use.is_wait && launch_.async_at(where.pc).arrives &&
            (!last || use.moment.time > last->time))
          last = use.moment;
      }
    }
  }
  return last;
}

}  // namespace warpsan::check
