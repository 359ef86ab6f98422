// mbarriers. Their counts are kept beside shared memory, and only the number of their phase in it, so that
// lanes parked on one are woken just when that changes. A store over one takes away its mark of life.
#include "machine/async/async_step.h"

namespace warpsan::machine {
namespace {

using Misuse = AsyncMisuse::Kind;

constexpr u32 kBytes = 8;
constexpr s64 kLargestCount = (1 << 20) - 1;

u32* words_of(const ByteRange& range) { return reinterpret_cast<u32*>(range.data()); }

RangeRequest mbarrier_request(const AsyncStep& at, u32 lane, u64 address) {
  return {at.access(at.op.mbarrier_access), lane, address, kBytes, kBytes};
}

void report(const Step& step, LaneMask lanes, Misuse kind, const ByteRange& range, s64 value = 0,
            s64 limit = 0) {
  tell(step, &AsyncObserver::misused, AsyncMisuse{step.where().with_lanes(lanes), kind, range, value, limit});
}

Mbarrier* expect_live(const Step& step, LaneMask lanes, const ByteRange& range) {
  const u32 rank = range.region->block_slot - step.cta.cluster[0]->block_slot;
  std::map<u32, Mbarrier>& table = step.cta.cluster[rank]->mbarriers;
  const auto found = table.find(range.address());
  const u32* const words = words_of(range);
  if (found != table.end() && words[0] == found->second.phase && words[1] == lower::kLiveMbarrier)
    return &found->second;
  report(step, lanes, Misuse::kUninitialised, range);
  return nullptr;
}

// The lanes among `rest` that have the first one's values in both.
LaneMask alike(LaneMask rest, const Lanes& first, const Lanes& second) {
  const u32 leader = first_lane(rest);
  return rest & lanes_where(
                    [&](u32 lane) { return first[lane] == first[leader] && second[lane] == second[leader]; });
}

void record(Mbarrier& mbarrier, const Mbarrier::Supply& supply) {
  const auto same = std::ranges::find_if(mbarrier.supplies, [&](const Mbarrier::Supply& earlier) {
    return earlier.where.pc == supply.where.pc && earlier.where.warp == supply.where.warp &&
           earlier.where.block == supply.where.block;
  });
  if (same == mbarrier.supplies.end()) return mbarrier.supplies.push_back(supply);
  same->where.lanes |= supply.where.lanes;
  same->arrivals += supply.arrivals;
  same->expected_bytes += supply.expected_bytes;
  same->delivered_bytes += supply.delivered_bytes;
}

// Returns whether the phase has ended.
bool count(const AsyncStep& at, Mbarrier& mbarrier, const ByteRange& range, Mbarrier::Supply supply) {
  const LaneMask lane = supply.where.lanes;
  if (at.op.arrives && supply.arrivals == 0) report(at.step, lane, Misuse::kBadCount, range);
  if (supply.arrivals > mbarrier.pending_arrivals) {
    report(at.step, lane, Misuse::kTooManyArrivals, range, supply.arrivals, mbarrier.pending_arrivals);
    supply.arrivals = mbarrier.pending_arrivals;
  }
  mbarrier.pending_bytes += s64{supply.expected_bytes} - supply.delivered_bytes;
  if (std::abs(mbarrier.pending_bytes) > kLargestCount)
    report(at.step, lane, Misuse::kTooManyBytes, range, mbarrier.pending_bytes, kLargestCount);
  mbarrier.pending_arrivals -= supply.arrivals;
  if (at.op.drops) mbarrier.count -= std::min(supply.arrivals, mbarrier.count);
  if ((supply.arrivals | supply.expected_bytes | supply.delivered_bytes) == 0) return false;
  record(mbarrier, supply);
  show_probes_signal(at, words_of(range));
  if (mbarrier.pending_arrivals != 0 || mbarrier.pending_bytes != 0) return false;

  if (at.op.must_not_complete) report(at.step, lane, Misuse::kCompletes, range);
  words_of(range)[0] = ++mbarrier.phase;
  mbarrier.pending_arrivals = mbarrier.count;
  mbarrier.supplies.clear();
  ++at.step.launch.phases_ended;
  return true;
}

// For lanes that name one mbarrier. Each gets the state from before its signal.
void signal_one(const AsyncStep& at, bool reads_state, std::array<Lanes, 2>& states) {
  const u32 leader = first_lane(at.lanes);
  const std::optional<ByteRange> range =
      expect_range(at.step, mbarrier_request(at, leader, at.wide(Async::kMbarrier, leader)));
  Mbarrier* const mbarrier = range ? expect_live(at.step, at.lanes, *range) : nullptr;
  if (mbarrier == nullptr) return;
  LaneMask in_phase = 0;
  for (const u32 lane : EachLane(at.lanes)) {
    states[0][lane] = mbarrier->phase;
    states[1][lane] = mbarrier->pending_arrivals;
    Mbarrier::Supply supply{at.where().with_lanes(lane_bit(lane)), at.word(Async::kAmount, lane)};
    (at.op.delivers ? supply.delivered_bytes : supply.expected_bytes) = at.word(Async::kExtra, lane);
    const bool ends_phase = count(at, *mbarrier, *range, supply);
    in_phase |= lane_bit(lane);
    const bool is_last = at.lanes >> lane == 1;
    if (!ends_phase && !is_last) continue;
    tell(at.step, &AsyncObserver::changed,
         MbarrierEvent{at.where().with_lanes(std::exchange(in_phase, 0)), at.op, *range, ends_phase,
                       reads_state, !at.op.delivers && supply.expected_bytes != 0});
  }
}

// An invalid mbarrier has been reported, and lets its lanes pass.
bool passes(Step& step, const lower::Op& op, LaneMask lanes) {
  const lower::Access& access = step.launch.program.accesses[op.detail];
  const u32 leader = first_lane(lanes);
  const std::optional<ByteRange> range =
      expect_range(step, {access, leader, step.wide_source(op, lower::kAddressLow, leader), kBytes, kBytes});
  const Mbarrier* const mbarrier = range ? expect_live(step, lanes, *range) : nullptr;
  if (mbarrier == nullptr) return true;
  for (Probe& probe : step.warp.probes) {
    if ((probe.lanes() & lanes) != 0)
      probe.before_access(access, words_of(*range), range->region, range->begin);
  }
  const u32 parity = step.source(op, lower::kFirstValue)[leader] % 2;
  const bool has_passed = mbarrier->phase % 2 != parity;
  tell(step, &AsyncObserver::tested,
       MbarrierTest{step.where().with_lanes(lanes), access, *range, parity, has_passed});
  if (!has_passed) exhaust_spin_budget(step.warp);
  return has_passed;
}

}  // namespace

// The store that follows reports an invalid address.
void set_up_mbarriers(const AsyncStep& at) {
  for (const u32 lane : EachLane(at.lanes)) {
    const std::optional<ByteRange> range =
        find_range(at.step, mbarrier_request(at, lane, at.wide(Async::kMbarrier, lane)));
    if (!range) continue;
    const Where where = at.where().with_lanes(lane_bit(lane));
    if (at.op.kind == Async::Kind::kInit) {
      const u32 count = at.word(Async::kAmount, lane);
      if (count == 0 || count > kLargestCount) report(at.step, where.lanes, Misuse::kBadCount, *range, count);
      at.step.cta.mbarriers[range->address()] = {
          .initialised_at = where, .count = count, .pending_arrivals = count};
    } else if (expect_live(at.step, where.lanes, *range) == nullptr) {
      continue;
    }
    tell(at.step, &AsyncObserver::changed, MbarrierEvent{where, at.op, *range});
  }
}

void signal_mbarriers(const AsyncStep& at, const lower::Op& op) {
  const auto half = [&](u32 index) -> const Lanes& {
    return at.step.registers.read(at.op.sources[Async::kMbarrier + index]);
  };
  std::array<Lanes, 2> states{};
  for (LaneMask rest = at.lanes; rest != 0;) {
    const LaneMask same = alike(rest, half(0), half(1));
    signal_one(at.with_lanes(same), op.result_count != 0, states);
    rest &= ~same;
  }
  for (u32 i = 0; i < op.result_count; ++i) at.step.write(op.operands.results[i], states[i], at.step.lanes);
}

void complete_on_mbarrier(const AsyncStep& at, IssueEvent event, u64 address, u32 bytes) {
  const std::optional<ByteRange> range =
      expect_range(at.step, mbarrier_request(at, first_lane(at.lanes), address));
  Mbarrier* const mbarrier = range ? expect_live(at.step, at.lanes, *range) : nullptr;
  if (mbarrier == nullptr) return;
  const auto group_of = [&](const ByteRange& bytes_of_block) {
    const u32 rank = bytes_of_block.region->block_slot - at.step.cta.cluster[0]->block_slot;
    return at.op.is_for_pair ? rank / 2 : rank;
  };
  if (!event.writes.empty() && group_of(event.writes[0]) != group_of(*range)) {
    at.refuse(at.op.is_for_pair ? "its mbarrier is not in the pair of blocks that it writes to"
                                : "its mbarrier is not in the block that it writes to");
  }
  event.where = at.where();
  event.copy = &at.op;
  event.mbarrier = range;
  at.tell_of_copy(event);
  const bool ends_phase = count(at, *mbarrier, *range, {.where = at.where(), .delivered_bytes = bytes});
  tell(at.step, &AsyncObserver::changed, MbarrierEvent{at.where(), at.op, *range, ends_phase});
}

void arrive_for_commit(const AsyncStep& at, u64 address) {
  const std::optional<ByteRange> range =
      expect_range(at.step, mbarrier_request(at, first_lane(at.lanes), address));
  Mbarrier* const mbarrier = range ? expect_live(at.step, at.lanes, *range) : nullptr;
  if (mbarrier == nullptr) return;
  const bool ends_phase = count(at, *mbarrier, *range, {.where = at.where(), .arrivals = 1});
  tell(at.step, &AsyncObserver::changed, MbarrierEvent{at.where(), at.op, *range, ends_phase});
}

void test_mbarrier(Step& step, const lower::Op& op) {
  step.use(op, lower::kGuard, step.lanes, UndefinedUse::Kind::kBranch);
  const LaneMask lanes = step.lanes & nonzero_lanes(step.source(op, lower::kGuard));
  step.use(op, lower::kAddressLow, lanes, UndefinedUse::Kind::kAddress);
  step.use(op, lower::kFirstValue, lanes, UndefinedUse::Kind::kControlOperand);
  if (!step.warp.probes.empty()) drop_departed_probes(step);
  Lanes results{};
  for (LaneMask rest = lanes; rest != 0;) {
    const LaneMask same =
        alike(rest, step.source(op, lower::kAddressLow), step.source(op, lower::kFirstValue));
    if (passes(step, op, same)) blend(results, broadcast(1), same);
    rest &= ~same;
  }
  step.write(op.operands.results[0], results, step.lanes);
}

}  // namespace warpsan::machine
