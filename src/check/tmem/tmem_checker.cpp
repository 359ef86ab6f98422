#include "check/tmem/tmem_checker.h"

#include "check/tmem/tmem_misuse.h"
#include "order/tmem_order.h"

namespace warpsan::check {
namespace {

using lower::TmemOp;
using machine::ByteRange;
using machine::TmemCell;

bool is_flag_write(const lower::Access& access) {
  return access.is_strong() && access.kind != lower::Access::Kind::kLoad && !access.route.is_async;
}

// Of the ranges of one block, which are sorted.
machine::Columns columns_of(std::span<const ByteRange> ranges) {
  if (ranges.empty()) return {};
  const u32 first = TmemCell::at_offset(ranges.front().begin).column;
  return {first, TmemCell::at_offset(ranges.back().end - 1).column + 1 - first};
}

// Production code sets an mbarrier up with no fence, and the peer uses it once the pair has allocated.
Clock mbarriers_set_up(BlockOrder& order, const Where& where) {
  return order::put_under(order.give(where), Tag::kInitFenced);
}

}  // namespace

TmemChecker::TmemChecker(const LaunchInfo& launch, LaunchRaces& races, AsyncState& state,
                         const Clusters& clusters, Findings& findings, CheckShared check_shared)
    : launch_(launch),
      races_(races),
      state_(state),
      clusters_(clusters),
      findings_(findings),
      check_shared_(std::move(check_shared)),
      has_flags_(std::ranges::any_of(launch.program->accesses, is_flag_write)) {}

void TmemChecker::block_started(u32 block_slot) {
  if (block_slot == tables_.size()) {
    tables_.emplace_back();
    state_.tmem.emplace_back();
  }
  tables_[block_slot].clear();
  state_.tmem[block_slot].start(launch_.warps());
}

void TmemChecker::note_use(const Where& where, Pc user) {
  const Moment now{where, races_.block(where.block_slot).warp(where.warp).time};
  const std::vector<lower::LoadUse>& uses = launch_.program->tmem_load_uses;
  for (auto use = std::ranges::lower_bound(uses, user, {}, &lower::LoadUse::user);
       use != uses.end() && use->user == user; ++use)
    state_.tmem[where.block_slot].use(*use, now);
}

Clock TmemChecker::committed(const machine::MbarrierEvent& event) {
  const Mbarriers::State& mbarrier = state_.mbarriers.state_of(event.mbarrier);
  const u32 slot = event.where.block_slot;
  return state_.tmem[slot].commit(event.where, event.mbarrier, mbarrier.base + mbarrier.ended,
                                  races_.block(slot).record());
}

void TmemChecker::issued(const machine::TmemIssue& event) {
  const Where& where = event.where;
  BlockOrder& order = races_.block(where.block_slot);
  // A lane that exits leaves its operation behind, as it would an access.
  order.warp(where.warp).touched[1] |= where.lanes;
  const auto async_op = std::make_shared<AsyncOp>(AsyncOp{.where = where,
                                                          .copy = &event.op,
                                                          .block = order.shared_record(),
                                                          .issued = order.warp(where.warp).time,
                                                          .tmem = {.accumulator = event.accumulator,
                                                                   .read = columns_of(event.reads),
                                                                   .written = columns_of(event.writes)}});
  state_.tmem[where.block_slot].add(async_op, launch_.op(where.pc)->detail);
  check_shared_({.where = where, .copy = &event.op, .reads = event.shared_reads}, async_op);

  for (const bool writes : {false, true}) {
    Pass pass{async_op, writes};
    for (std::span<const ByteRange> rest = writes ? event.writes : event.reads; !rest.empty();) {
      const auto is_apart = [&](const ByteRange& range) { return range.region != rest.front().region; };
      const size_t count = std::ranges::find_if(rest, is_apart) - rest.begin();
      touch(pass, rest.first(count));
      rest = rest.subspan(count);
    }
  }
  const TmemOp& op = event.op.tmem;
  if (!op.is_transfer() && !op.ends_with_commit()) end_at_once(*async_op, event.partner);
}

// For the ranges of one block.
void TmemChecker::touch(Pass& pass, std::span<const ByteRange> ranges) {
  machine::Region& region = *ranges.front().region;
  const Where& where = pass.async_op->where;
  const Viewer issuer = viewer_at(races_.block(where.block_slot), where);
  SharedAsyncOps& table = tables_[region.block_slot];
  table.begin(pass.async_op);
  RangeAccess access{.async_op = pass.async_op,
                     .kind = pass.writes ? lower::Access::Kind::kStore : lower::Access::Kind::kLoad,
                     .lane = ranges.front().lane};
  for (const ByteRange& range : ranges) {
    const Span span{range.begin, range.end};
    table.for_each_conflict(span, pass.writes, [&](const AsyncPart& earlier, u32 offset) {
      if (pass.met.emplace(&earlier.async_op, earlier.writes).second) meet(pass, earlier, region, offset);
    });
    pass.writes ? table.add_write(range) : table.add_other(range, false, issuer);
    access.span.add(span);
    if (ranges.size() > 1) access.pieces.push_back(span);
  }
  const auto no_values = [](Span /*piece*/, u32 /*position*/, u32 /*word*/) {
    return std::pair<WordValue, WordValue>();
  };
  races_.accessed(region, std::move(access), no_values, nullptr, 0);
}

// With no values, every cell that two operations share has the same verdict. So one is enough for the judge.
void TmemChecker::meet(const Pass& pass, const AsyncPart& earlier, machine::Region& region, u32 offset) {
  const AsyncOp& first = earlier.async_op;
  const AsyncOp& second = *pass.async_op;
  const Where& where = second.where;
  const BlockOrder& order = races_.block(where.block_slot);
  const auto holds_for_issuers = [&](const auto& test) {
    return holds_for_all(where.lanes, [&](u32 lane) {
      return test(Viewer{order, where.warp, lane, &region});
    });
  };
  if (order::is_pipelined_behind({first, earlier.writes}, {second, pass.writes}, viewer_at(order, where))) {
    if (first.agent != second.agent && second.copy->tmem.ends_with_commit())
      state_.tmem[where.block_slot].inherit(second, first);
    return;
  }
  if (holds_for_issuers([&](const Viewer& issuer) { return first.is_awaited_for(issuer); })) return;
  if (!holds_for_issuers(
          [&](const Viewer& issuer) { return first.has_ended_for(issuer, earlier.lane, earlier.writes); }))
    return races_.suspect(region, {offset, offset + 4});
  findings_.add(Race{.earlier = Party::async(first, earlier.lane, earlier.writes),
                     .later = Party::async(second, first_lane(where.lanes), pass.writes),
                     .conflict = Conflict::kUnawaitedLoad,
                     .region = &region,
                     .offset = offset,
                     .order = &order,
                     .async = &state_},
                1);
}

// An allocation and its end are synchronous. That of a pair is one operation, which both warps see end.
void TmemChecker::end_at_once(const AsyncOp& async_op, const std::optional<Where>& partner) {
  Clock ended;
  ended.raise(async_op.agent, async_op.ticket + 1);
  BlockOrder& order = races_.block(async_op.where.block_slot);
  if (partner) {
    BlockOrder& peer = races_.block(partner->block_slot);
    ended.join(mbarriers_set_up(order, async_op.where));
    ended.join(mbarriers_set_up(peer, *partner));
    peer.take(*partner, ended);
  }
  order.take(async_op.where, ended);
}

std::vector<const BlockRecord*> TmemChecker::cluster_of(const Where& where) const {
  std::vector<const BlockRecord*> blocks(launch_.cluster_size());
  const u32 first = where.block_slot - where.block_slot % blocks.size();
  for (u32 rank = 0; rank < blocks.size(); ++rank) blocks[rank] = &races_.block(first + rank).record();
  return blocks;
}

void TmemChecker::executed(const Where& where, TmemOp::Kind kind) {
  BlockOrder& order = races_.block(where.block_slot);
  TmemProgress& progress = state_.tmem[where.block_slot];
  if (kind == TmemOp::Kind::kFenceBefore) {
    order.take(where, progress.issues_of(where, order.record()));
    if (has_flags_) order::release_tmem_work(order, where, cluster_of(where));
  } else if (kind == TmemOp::Kind::kFenceAfter) {
    if (has_flags_) order::acquire_tmem_work(order, where, cluster_of(where));
  } else {
    order.take(where, progress.wait(where, kind == TmemOp::Kind::kWaitForLoads, order.record()));
  }
}

void TmemChecker::turned_to_peer(const Where& where) {
  const u32 rank = where.block_slot % launch_.cluster_size();
  if (clusters_.lanes_ahead_of_start(where, where.block_slot - rank + (rank ^ 1)) == where.lanes)
    misused({.where = where, .kind = machine::TmemMisuse::Kind::kPeerNotStarted});
}

void TmemChecker::misused(const machine::TmemMisuse& event) { report_tmem_misuse(launch_, event, findings_); }

}  // namespace warpsan::check
