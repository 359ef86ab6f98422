#include "check/async/issue_check.h"

namespace warpsan::check {
namespace {

Party party_of(const AsyncPart& part) { return Party::async(part.async_op, part.lane, part.writes); }

Party actor_for(const BlockRecord& block, Stamp stamp, const lower::Access& access) {
  return Party::thread(block, stamp, access, access.kind != lower::Access::Kind::kLoad);
}

Span addresses_of(const machine::ByteRange& range) {
  return {range.address(), range.address() + range.size()};
}

}  // namespace

IssueCheck::IssueCheck(AsyncChecker& checker, const machine::IssueEvent& event,
                       const std::shared_ptr<AsyncOp>& async_op)
    : checker_(checker),
      event_(event),
      async_op_(async_op),
      order_(checker.races_.block(event.where.block_slot)),
      ended_(order_, event.where.warp),
      fenced_(order_, event.where.warp, Tag::kSharedProxy) {}

void IssueCheck::run() {
  if (event_.tensor_map) check_global_proxy(*event_.tensor_map, lower::Proxy::kTensorMap);
  for (const ByteRange& range : event_.reads)
    range.region->is_shared() ? read_shared(range) : touch_global(range, false);
  for (const ByteRange& range : event_.writes)
    range.region->is_shared() ? write_shared(range) : touch_global(range, true);
}

AsyncChecker::Block& IssueCheck::begin_in(const ByteRange& range) {
  AsyncChecker::Block& block = checker_.blocks_[range.region->block_slot];
  const u32 rank = lane_bit(range.region->block_slot % checker_.launch_.cluster_size());
  if ((std::exchange(begun_ranks_, begun_ranks_ | rank) & rank) == 0) block.async_ops.begin(async_op_);
  return block;
}

// A range counts once, however many of its words are in the race.
void IssueCheck::report(const ByteRange& range, bool writes, u32 offset, const Party& earlier,
                        Conflict conflict) {
  const Race race{.earlier = earlier,
                  .later = Party::async(*async_op_, range.lane, writes),
                  .conflict = conflict,
                  .region = range.region,
                  .offset = offset,
                  .order = &order_,
                  .async = &checker_.state_};
  FindingKey key = race.key();
  key.serial = range.lane;
  if (last_reported_ != key) checker_.findings_.add(race, 1);
  last_reported_ = key;
}

void IssueCheck::meet_async_op(const ByteRange& range, bool writes, const AsyncPart& part, u32 offset) {
  const AsyncOp& other = part.async_op;
  if ((&other == async_op_.get() && part.lane == range.lane) ||
      (writes && part.writes && other.reduces() && async_op_->reduces()))
    return;
  if (!ended_.has(other) && !follows(range, part)) {
    const bool is_same_value = writes && part.writes && range.is_unchanged;
    return report(range, writes, offset, party_of(part),
                  is_same_value ? Conflict::kSameValue : Conflict::kOrdinary);
  }
  // The smaller copies write as ordinary stores do.
  const bool needs_fence = !writes && range.region->is_shared() && !other.copy->is_bulk();
  if (needs_fence && !fenced_.has(other) && !follows(range, part, Tag::kSharedProxy)) {
    report(range, writes, offset, party_of(part), Conflict::kUnfencedCopy);
    fenced_.add(other);
  }
}

void IssueCheck::check_store(const ByteRange& range, bool is_source, Stamp store, u32 offset) {
  const u32 warp = store.thread / kWarpSize;
  const BlockRecord& block = order_.block_at(store.time);
  const auto is_known_to_warp = [&](Tag tag) {
    const auto known = [&](u64 agent) {
      return order_.known_to_warp(order::tagged(agent, tag), event_.where.warp);
    };
    return store.time < known(block.warp_agent(warp, Reach::kAll)) ||
           (block.departures.empty() && store.time < known(block.block_agent()));
  };
  // The lanes of a warp execute a fence together, but it is no barrier.
  const bool is_ordered_for_warp =
      (&block == &order_.record() && store.time < order_.watermark(true)) || is_known_to_warp(Tag::kNone);
  if (is_ordered_for_warp && is_known_to_warp(Tag::kSharedProxy)) {
    fenced_stores_[warp] = store.time;
    return;
  }
  const bool is_ordered = follows(range, block, store);
  if (is_ordered && follows(range, block, store, false, Tag::kSharedProxy)) return;
  // A target is checked by other means against those that are not ordered.
  if (!is_ordered && !is_source) return;
  const bool is_read = is_source || async_op_->reduces();
  const Conflict unfenced = is_read ? Conflict::kUnfencedShared : Conflict::kUnfencedTarget;
  report(range, !is_read, offset, actor_for(block, store, checker_.launch_.program->accesses[store.site]),
         is_ordered ? unfenced : Conflict::kOrdinary);
}

void IssueCheck::check_stores(const ByteRange& range, bool is_source) {
  const auto base = static_cast<u32>(range.region->address);
  checker_.blocks_[range.region->block_slot].stores.for_each(range, [&](Stamp store, u32 address) {
    if (store.time != fenced_stores_[store.thread / kWarpSize])
      check_store(range, is_source, store, address - base);
  });
}

// Against the ordinary accesses that the race checker has.
void IssueCheck::check_remembered(const ByteRange& range, bool writes) {
  Stamp cleared;
  checker_.races_.recall(
      order_, *range.region, {range.begin, range.end}, writes,
      [&](const BlockRecord& other, Stamp stamp, const AccessKind& site, u32 offset) {
        if (std::bit_cast<u64>(std::exchange(cleared, stamp)) == std::bit_cast<u64>(stamp)) return;
        if (site.is_atomic() && writes && async_op_->reduces()) return;
        if (follows(range, other, stamp, !site.writes)) return;
        report(range, writes, offset, actor_for(other, stamp, *site.access),
               writes && site.is_store() && range.is_unchanged ? Conflict::kSameValue : Conflict::kOrdinary);
      });
}

void IssueCheck::read_shared(const ByteRange& range) {
  AsyncChecker::Block& block = begin_in(range);
  const auto base = static_cast<u32>(range.region->address);
  block.async_ops.for_each_conflict(addresses_of(range), false, [&](const AsyncPart& part, u32 address) {
    meet_async_op(range, false, part, address - base);
  });
  check_stores(range, true);
  if (block.stores.has_strong_writes()) check_remembered(range, false);
  block.async_ops.add_other(range, false, viewer(range));
}

void IssueCheck::write_shared(const ByteRange& range) {
  AsyncChecker::Block& block = begin_in(range);
  const auto base = static_cast<u32>(range.region->address);
  block.async_ops.for_each_conflict(addresses_of(range), true, [&](const AsyncPart& part, u32 address) {
    meet_async_op(range, true, part, address - base);
  });
  check_remembered(range, true);
  if (event_.copy->is_bulk()) check_stores(range, false);
  if (async_op_->reduces()) return block.async_ops.add_other(range, true, viewer(range));
  block.async_ops.add_write(range);
  block.stores.erase(range);
}

void IssueCheck::touch_global(const ByteRange& range, bool writes) {
  const Span span{range.begin, range.end};
  if (checker_.global_.may_meet(*range.region, span, writes)) {
    checker_.global_.for_each_conflict(*range.region, span, writes, [&](const AsyncPart& part, u32 offset) {
      meet_async_op(range, writes, part, offset);
    });
  }
  if ((!writes || async_op_->reduces()) && event_.copy->is_bulk())
    check_global_proxy(range, lower::Proxy::kGlobal);
}

// A write that is not even ordered is the race checker's to report.
void IssueCheck::check_global_proxy(const ByteRange& range, lower::Proxy proxy) {
  if (checker_.findings_.speculative() != nullptr || range.region->is_shared()) return;
  checker_.races_.recall(
      order_, *range.region, {range.begin, range.end}, false,
      [&](const BlockRecord& block, Stamp stamp, const AccessKind& site, u32 offset) {
        const bool is_same_proxy = site.access->route.is_async && proxy == lower::Proxy::kGlobal;
        if (is_same_proxy || block.owner != order_.record().owner || !follows(range, block, stamp)) return;
        const auto has_write = [&](const Viewer& issuer) {
          return proxy == lower::Proxy::kGlobal ? issuer.follows(block, stamp, false, Tag::kGlobalProxy)
                                                : issuer.knows(map_agent(range), stamp.time);
        };
        if (holds_for_issuers(range, has_write)) return;
        report(range, false, offset, actor_for(block, stamp, *site.access),
               proxy == lower::Proxy::kGlobal ? Conflict::kUnfencedGlobal : Conflict::kUnfencedMap);
      });
}

}  // namespace warpsan::check
