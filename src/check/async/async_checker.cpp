#include "check/async/async_checker.h"

#include "check/async/accumulators.h"
#include "check/async/issue_check.h"
#include "check/async/misuse.h"
#include "lower/sync_traits.h"

namespace warpsan::check {
namespace {

using lower::Access;
using lower::Async;
using lower::Proxy;

bool signals_to_other_blocks(const lower::Program& program) {
  const lower::SyncTraits traits(program);
  return traits.releases && traits.has_strong_writes;
}

}  // namespace

bool AsyncChecker::is_needed_for(const LaunchInfo& launch) {
  const lower::Program& program = *launch.program;
  return !program.async.empty() || launch.cluster_size() > 1 ||
         std::ranges::any_of(program.matrices, &lower::Matrix::is_wgmma) ||
         std::ranges::any_of(program.matrices, &lower::Matrix::has_selectors) ||
         std::ranges::any_of(program.accesses,
                             [](const Access& access) { return access.route.tests_mbarrier; });
}

AsyncChecker::AsyncChecker(const LaunchInfo& launch, LaunchRaces& races, Departures& departures,
                           Findings& findings)
    : launch_(launch),
      races_(races),
      findings_(findings),
      signals_(signals_to_other_blocks(*launch.program)),
      global_([this](const AsyncOp& async_op) { return is_over(async_op); }),
      state_{{launch, races.blocks(), findings}},
      clusters_(launch, races.blocks(), findings),
      aligned_barriers_(launch, departures, findings) {
  races.explain_with(state_);
  const lower::Program& program = *launch.program;
  const auto uses = [&](Proxy proxy) -> bool& { return uses_proxy_[static_cast<size_t>(proxy)]; };
  uses(Proxy::kShared) = std::ranges::any_of(program.matrices, &lower::Matrix::is_wgmma);
  for (const Async& op : program.async) {
    writes_maps_ |= op.kind == Async::Kind::kReplace || op.kind == Async::Kind::kAcquireMap;
    has_bulk_copies_into_shared_ |= op.is_bulk_into_shared();
    uses(Proxy::kShared) |= op.is_tmem() && op.tmem.reads_shared_memory();
    if (!op.is_bulk()) continue;
    uses(Proxy::kShared) = true;
    uses(Proxy::kGlobal) |= op.reduces() || program.accesses[op.source_access].space != lower::Space::kShared;
    uses(Proxy::kTensorMap) |= op.kind == Async::Kind::kTensorCopy;
  }
  if (std::ranges::none_of(program.async, [](const Async& op) { return op.is_tmem(); })) return;
  tmem_ = std::make_unique<TmemChecker>(launch, races, state_, clusters_, findings,
                                        std::bind_front(&AsyncChecker::check_issue, this));
}

void AsyncChecker::block_started(u32 block_slot) {
  if (block_slot == blocks_.size()) {
    blocks_.emplace_back();
    state_.groups.emplace_back();
  }
  Block& block = blocks_[block_slot];
  block.async_ops.clear();
  block.stores.clear();
  block.loads.clear();
  block.unused_loads.clear();
  state_.groups[block_slot].start(launch_.warps());
  block.published_ops = {};
  state_.mbarriers.block_started(block_slot);
  clusters_.block_started(block_slot);
  aligned_barriers_.block_started(block_slot);
  if (tmem_ != nullptr) tmem_->block_started(block_slot);
}

void AsyncChecker::block_finished(u32 block_slot) {
  clusters_.block_finished(block_slot);
  aligned_barriers_.settle(block_slot);
  const MisuseReport misuse(launch_, findings_);
  Groups& groups = state_.groups[block_slot];
  groups.for_each_pending_store([&](const AsyncOp& async_op) { misuse.pending_at_exit(async_op); });
  groups.for_each_partial_product(
      [&](const Where& where, u32 absent) { misuse.partial_product(where, absent); });
}

// Unless it has been published, only its own cluster can know of its issue without knowing of its end.
bool AsyncChecker::is_over(const AsyncOp& async_op) const {
  if (async_op.is_published) return false;
  return async_op.block->is_finished ||
         (launch_.cluster_size() == 1 && async_op.is_over_for_block(races_.block(async_op.where.block_slot)));
}

bool AsyncChecker::may_race(const machine::AccessEvent& event, u32 lane, const AsyncPart& part) {
  if (part.writes && part.async_op.reduces() && event.access->kind == Access::Kind::kAtomic) return false;
  const Viewer viewer{races_.block(event.where.block_slot), event.where.warp, lane, event.region};
  return !part.async_op.has_ended_for(viewer, part.lane, part.writes);
}

void AsyncChecker::check_shared(const machine::AccessEvent& event) {
  const Where& where = event.where;
  const bool writes = event.access->kind != Access::Kind::kLoad;
  const BlockOrder& order = races_.block(where.block_slot);
  Block& owner = blocks_[event.region->block_slot];
  clusters_.reached(where, *event.region, !writes, false);
  if (writes && uses_proxy_[static_cast<size_t>(Proxy::kShared)])
    owner.stores.add(event, order.warp(where.warp).time);
  if (has_bulk_copies_into_shared_) note_for_bulk_copies(event);

  const auto base = static_cast<u32>(event.region->address);
  if (!owner.async_ops.may_meet({base + event.begin, base + event.end}, writes)) return;
  KnownComplete known_complete(order, where.warp);
  for (const u32 lane : EachLane(where.lanes)) {
    const Span span{event.offset(lane), event.offset(lane) + event.access->bytes()};
    owner.async_ops.for_each_conflict({base + span.begin, base + span.end}, writes,
                                      [&](const AsyncPart& part, u32 /*address*/) {
                                        if (!known_complete.has(part.async_op) && may_race(event, lane, part))
                                          races_.suspect(*event.region, span);
                                      });
  }
}

void AsyncChecker::note_for_bulk_copies(const machine::AccessEvent& event) {
  const Where& where = event.where;
  SharedLoads& loads = blocks_[event.region->block_slot].loads;
  if (event.access->kind != Access::Kind::kLoad) return loads.note_store(event);
  if (event.access->use.is_discarded) return;
  const Moment now{where, races_.block(where.block_slot).warp(where.warp).time};
  const auto load = std::make_shared<SharedLoad>(SharedLoad{now, event.access});
  loads.add(event, load);
  blocks_[where.block_slot].unused_loads.add(event.access_index, load);
}

void AsyncChecker::note_use(const Where& where, Pc user) {
  if (tmem_ != nullptr) tmem_->note_use(where, user);
  if (!has_bulk_copies_into_shared_) return;
  const Moment now{where, races_.block(where.block_slot).warp(where.warp).time};
  const std::vector<lower::LoadUse>& uses = launch_.program->load_uses;
  for (auto use = std::ranges::lower_bound(uses, user, {}, &lower::LoadUse::user);
       use != uses.end() && use->user == user; ++use)
    blocks_[where.block_slot].unused_loads.use(*use, now);
}

void AsyncChecker::check_global(const machine::AccessEvent& event) {
  const bool writes = event.access->kind != Access::Kind::kLoad;
  if (writes && event.access->is_strong()) released(event.where);
  if (!global_.may_meet(*event.region, {event.begin, event.end}, writes)) return;
  for (const u32 lane : EachLane(event.where.lanes)) {
    const u32 offset = event.offset(lane);
    global_.for_each_conflict(*event.region, {offset, offset + event.access->bytes()}, writes,
                              [&](const AsyncPart& part) {
                                if (may_race(event, lane, part)) findings_.speculative()->abort_speculation();
                              });
  }
}

void AsyncChecker::accessed(const machine::AccessEvent& event) {
  if (event.access->route.is_async) return;
  if (event.access->kind != Access::Kind::kLoad) note_use(event.where, event.where.pc);
  state_.mbarriers.accessed(event);
  if (event.region->is_shared()) return check_shared(event);
  if (is_attempt()) check_global(event);
}

void AsyncChecker::released(const Where& where) {
  if (signals_ && is_attempt() && published_ops_of(where).released(where, races_.block(where.block_slot)))
    findings_.speculative()->abort_speculation();
}

// A wait for its group frees a copy's map, even if the copy itself ends on an mbarrier.
void AsyncChecker::add_map_reader(const AsyncOp& copy, const machine::ByteRange& map) {
  const auto reader = std::make_shared<AsyncOp>(copy);
  state_.groups[copy.where.block_slot].add_copy(reader);
  if (is_attempt()) return global_.add(reader, {&map, 1}, false);
  const auto values = [&](Span /*piece*/, u32 /*position*/, u32 word) {
    return std::pair(WordValue::in(*map.region, word), WordValue::in(*map.region, word));
  };
  races_.accessed(*map.region, {.async_op = reader, .span = {map.begin, map.end}, .lane = map.lane}, values,
                  nullptr, 0);
}

void AsyncChecker::overwriting(const machine::ByteRange& range) {
  overwritten_.append(*range.region, {range.begin, range.end});
}

void AsyncChecker::check_issue(const machine::IssueEvent& event, const std::shared_ptr<AsyncOp>& async_op) {
  ++issues_;
  note_use(event.where, event.where.pc);
  state_.mbarriers.issued(event);
  IssueCheck(*this, event, async_op).run();
  overwritten_.clear();
}

void AsyncChecker::issued(const machine::IssueEvent& event) {
  const Where& where = event.where;
  BlockOrder& order = races_.block(where.block_slot);
  // A lane that exits leaves its operation behind, as it would an access.
  order.warp(where.warp).touched[1] |= where.lanes;
  const auto async_op = std::make_shared<AsyncOp>(AsyncOp{.where = where,
                                                          .copy = event.copy,
                                                          .block = order.shared_record(),
                                                          .issued = order.warp(where.warp).time,
                                                          .mbarrier = event.mbarrier});
  Groups& groups = state_.groups[where.block_slot];
  if (event.mbarrier) {
    const Mbarriers::State& state = state_.mbarriers.state_of(*event.mbarrier);
    async_op->agent = state.agent;
    async_op->ticket = state.base + state.ended;
  } else if (event.copy != nullptr) {
    groups.add_copy(async_op);
  } else {
    groups.add_product(*async_op, launch_.op(where.pc)->detail);
  }
  check_issue(event, async_op);

  const auto is_global = [](std::span<const machine::ByteRange> byte_ranges) {
    return !byte_ranges.empty() && !byte_ranges[0].region->is_shared();
  };
  if (is_attempt() && (is_global(event.reads) || is_global(event.writes))) {
    global_.add(async_op, event.reads, false);
    global_.add(async_op, event.writes, true);
    if (signals_) published_ops_of(where).add(async_op);
  }
  if (event.tensor_map && writes_maps_ && !event.tensor_map->region->is_shared())
    add_map_reader(*async_op, *event.tensor_map);
  if (event.mbarrier && !event.writes.empty())
    clusters_.sent(async_op, *event.writes[0].region, !event.reads.empty() && !is_global(event.reads));
}

void AsyncChecker::acquired_map(const Where& where, const machine::ByteRange& map) {
  if (is_attempt() || map.region->is_shared()) return;
  BlockOrder& order = races_.block(where.block_slot);
  const Viewer viewer = viewer_at(order, where);
  Time known = 0;
  Time unknown = EpochTable::kLast;
  races_.for_each_recent_write(*map.region, {map.begin, map.end}, [&](const Party& write, u32 /*offset*/) {
    if (write.owner != order.record().owner.get()) return;
    known = std::max(known, write.stamp.time + 1);
    if (!viewer.follows(*write.block, write.stamp, false, Tag::kTensorMapProxy))
      unknown = std::min(unknown, write.stamp.time);
  });
  Clock acquired;
  acquired.raise(order::map_agent(map), std::min(known, unknown));
  order.take(where, acquired);
}

void AsyncChecker::fence(const Where& where, Tag tag) {
  BlockOrder& order = races_.block(where.block_slot);
  const Clock known = order.give(where);
  order.take(where, tag == Tag::kSharedProxy ? order::put_shared_under(known, order, tag)
                                             : order::put_under(known, tag));
}

void AsyncChecker::executed(const Where& where, const Async& op) {
  BlockOrder& order = races_.block(where.block_slot);
  switch (op.kind) {
    case Async::Kind::kCommit:
      return state_.groups[where.block_slot].commit(where, op.queue, order);
    case Async::Kind::kWait:
      return state_.groups[where.block_slot].wait(where, op, order);
    case Async::Kind::kProxyFence:
      for (const u32 proxy : EachLane(op.number)) {
        if (uses_proxy_[proxy]) fence(where, order::tag_for(static_cast<Proxy>(proxy)));
      }
      return;
    case Async::Kind::kInitFence:
      return fence(where, Tag::kInitFenced);
    case Async::Kind::kClusterArrive:
      aligned_barriers_.executed(where);
      return clusters_.arrived(where, op.is_relaxed);
    case Async::Kind::kClusterWait:
      aligned_barriers_.executed(where);
      return clusters_.waited(where);
    default:
      return check_accumulator(launch_, where, op, state_.groups[where.block_slot], findings_);
  }
}

void AsyncChecker::changed(const machine::MbarrierEvent& event) {
  clusters_.reached(event.where, *event.mbarrier.region, false, true);
  state_.mbarriers.changed(event, event.op.is_tmem() ? tmem_->committed(event) : Clock());
}

void AsyncChecker::cluster_barrier_completed(u32 first_slot) {
  clusters_.met(first_slot);
  for (u32 rank = 0; rank < launch_.cluster_size(); ++rank) aligned_barriers_.settle(first_slot + rank);
}

void AsyncChecker::misused(const machine::AsyncMisuse& event) {
  MisuseReport(launch_, findings_).machine_found(event);
}

}  // namespace warpsan::check
