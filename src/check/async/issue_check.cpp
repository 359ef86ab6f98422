#include "check/async/issue_check.h"

namespace warpsan::check {
namespace {

Span span_of(const machine::ByteRange& range) { return {range.begin, range.end}; }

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
  hand_to_detector(event_.reads, lower::Access::Kind::kLoad);
  for (const ByteRange& range : event_.writes)
    range.region->is_shared() ? write_shared(range) : touch_global(range, true);
  hand_to_detector(event_.writes,
                   async_op_->reduces() ? lower::Access::Kind::kAtomic : lower::Access::Kind::kStore);
}

// One lane's ranges in one region go together.
void IssueCheck::hand_to_detector(std::span<const ByteRange> ranges, lower::Access::Kind kind) {
  u32 position = 0;
  while (!ranges.empty()) {
    const ByteRange& first = ranges.front();
    const auto is_apart = [&](const ByteRange& range) {
      return range.region != first.region || range.lane != first.lane;
    };
    const std::span<const ByteRange> pieces(ranges.begin(), std::ranges::find_if(ranges, is_apart));
    ranges = ranges.subspan(pieces.size());
    if (!checker_.is_attempt() || first.region->is_shared()) hand_to_detector(pieces, kind, position, ranges);
    for (const ByteRange& piece : pieces) position += piece.size();
  }
}

// `position` is where their old bytes are, and `later` has the ranges that follow them.
void IssueCheck::hand_to_detector(std::span<const ByteRange> pieces, lower::Access::Kind kind, u32 position,
                                  std::span<const ByteRange> later) {
  machine::Region& region = *pieces[0].region;
  RangeAccess access{.async_op = async_op_, .kind = kind, .lane = pieces[0].lane, .is_quiet = true};
  if (pieces.size() > 1) access.pieces.reserve(pieces.size());
  for (const ByteRange& piece : pieces) {
    access.span.add(span_of(piece));
    access.is_quiet &= piece.is_unchanged;
    if (pieces.size() > 1) access.pieces.push_back(span_of(piece));
  }

  const SavedBytes& old = checker_.overwritten_;
  const auto values = [&](Span piece, u32 bytes_before, u32 word) {
    const WordValue present = WordValue::in(region, word);
    if (kind == lower::Access::Kind::kLoad) return std::pair(present, present);
    const WordValue before =
        present.with(old.value_of(position + bytes_before, piece, word), bytes_in(piece, word));
    // The lanes of a `cp.async` may have one target, and take effect in turn.
    const auto is_same_target = [&](const ByteRange& range) {
      return range.region == &region && range.begin == piece.begin;
    };
    const size_t distance = std::ranges::find_if(later, is_same_target) - later.begin();
    if (!async_op_->is_small_copy() || distance == later.size()) return std::pair(before, present);
    return std::pair(before, old.value_of(position + (distance + 1) * piece.size(), piece, word));
  };
  const SavedBytes* const saved = access.is_store() ? &old : nullptr;
  checker_.races_.accessed(region, std::move(access), std::cref(values), saved, position);
}

AsyncChecker::Block& IssueCheck::begin_in(const ByteRange& range) {
  AsyncChecker::Block& block = checker_.blocks_[range.region->block_slot];
  const u32 rank = lane_bit(range.region->block_slot % checker_.launch_.cluster_size());
  if ((begun_ranks_ & rank) == 0) block.async_ops.begin(async_op_);
  begun_ranks_ |= rank;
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

// Returns whether the two cannot race.
bool IssueCheck::is_clear_of(const ByteRange& range, bool writes, const AsyncPart& part) {
  const AsyncOp& other = part.async_op;
  return (&other == async_op_.get() && part.lane == range.lane) ||
         (writes && part.writes && other.reduces() && async_op_->reduces()) || ended_.has(other) ||
         follows(range, part);
}

void IssueCheck::meet_in_shared(const ByteRange& range, bool writes, const AsyncPart& part, u32 offset) {
  if (!is_clear_of(range, writes, part)) return checker_.races_.suspect(*range.region, span_of(range));
  // The smaller copies write as ordinary stores do.
  const AsyncOp& other = part.async_op;
  const bool needs_fence = !writes && !other.copy->is_bulk();
  if (needs_fence && !fenced_.has(other) && !follows(range, part, Tag::kSharedProxy)) {
    report(range, writes, offset, Party::async(other, part.lane, part.writes), Conflict::kUnfencedCopy);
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
  // A store that is not even ordered is the judge's to report.
  if (!follows(range, block, store) || follows(range, block, store, Tag::kSharedProxy)) return;
  const bool is_read = is_source || async_op_->reduces();
  Conflict conflict = Conflict::kUnfencedShared;
  if (!is_read)
    conflict = has_landed(range, block, store, offset) ? Conflict::kUnfencedTarget : Conflict::kUnfencedStore;
  report(range, !is_read, offset,
         Party::thread(block, store, checker_.launch_.program->accesses[store.site], true), conflict);
}

// A barrier waits for a store, and a load cannot return before it. That load has a check of its own.
bool IssueCheck::has_landed(const ByteRange& range, const BlockRecord& block, Stamp store, u32 offset) const {
  u32 slot = event_.where.block_slot - event_.where.block_slot % checker_.launch_.cluster_size();
  while (&checker_.races_.block(slot).record() != &block) ++slot;
  const BlockOrder& storer = checker_.races_.block(slot);
  const u32 warp = store.thread / kWarpSize;
  const Time last_barrier = std::max({storer.last_barrier().time, storer.warp(warp).named_barrier.time,
                                      checker_.clusters_.last_arrival(slot, warp)});
  return store.time < last_barrier ||
         checker_.blocks_[range.region->block_slot].loads.is_read_back(range.region->address + offset);
}

void IssueCheck::check_load(const ByteRange& range, const SharedLoads::Reader& reader, u32 offset) {
  SharedLoad& load = *reader.load;
  if (load.settled_by == checker_.issues_) return;
  const Moment& made = load.made;
  const BlockRecord& block = checker_.races_.block(made.where.block_slot).record();
  const Viewer issuer = viewer(range);
  const auto is_fenced = [&](u64 agent) { return issuer.knows(agent, made.time, Tag::kSharedProxy); };
  if (is_fenced(block.warp_agent(made.where.warp, Reach::kAll)) ||
      is_fenced(block.warp_agent(made.where.warp, Reach::kLoads))) {
    load.settled_by = checker_.issues_;
    return;
  }
  const auto is_before_issue = [&](Stamp stamp) { return issuer.follows(block, stamp, true); };
  for (const u32 lane : EachLane(reader.lanes)) {
    // A load that is not even ordered is the judge's to report.
    const Stamp stamp = made.stamp(lane);
    if (issuer.follows(block, stamp, true, Tag::kSharedProxy) || !is_before_issue(stamp)) continue;
    const bool is_over = load.used && !holds_for_all(load.used->where.lanes, [&](u32 user) {
                           return !is_before_issue(load.used->stamp(user));
                         });
    load.settled_by = checker_.issues_;
    return report(range, true, offset, Party::thread(block, stamp, *load.access, false),
                  is_over ? Conflict::kUnfencedUsedLoad : Conflict::kUnfencedLoad);
  }
}

void IssueCheck::check_stores(const ByteRange& range, bool is_source) {
  const auto base = static_cast<u32>(range.region->address);
  checker_.blocks_[range.region->block_slot].stores.for_each(range, [&](Stamp store, u32 address) {
    if (store.time != fenced_stores_[store.thread / kWarpSize])
      check_store(range, is_source, store, address - base);
  });
}

void IssueCheck::read_shared(const ByteRange& range) {
  AsyncChecker::Block& block = begin_in(range);
  const auto base = static_cast<u32>(range.region->address);
  block.async_ops.for_each_conflict(addresses_of(range), false, [&](const AsyncPart& part, u32 address) {
    meet_in_shared(range, false, part, address - base);
  });
  check_stores(range, true);
  block.async_ops.add_other(range, false, viewer(range));
}

void IssueCheck::write_shared(const ByteRange& range) {
  AsyncChecker::Block& block = begin_in(range);
  const auto base = static_cast<u32>(range.region->address);
  block.async_ops.for_each_conflict(addresses_of(range), true, [&](const AsyncPart& part, u32 address) {
    meet_in_shared(range, true, part, address - base);
  });
  if (event_.copy->is_bulk()) {
    check_stores(range, false);
    block.loads.overwrite(
        range, [&](const SharedLoads::Reader& reader) { check_load(range, reader, reader.address - base); });
  }
  if (async_op_->reduces()) return block.async_ops.add_other(range, true, viewer(range));
  block.async_ops.add_write(range);
  block.stores.erase(range);
}

void IssueCheck::touch_global(const ByteRange& range, bool writes) {
  if (checker_.global_.may_meet(*range.region, span_of(range), writes)) {
    checker_.global_.for_each_conflict(*range.region, span_of(range), writes, [&](const AsyncPart& part) {
      if (!is_clear_of(range, writes, part)) checker_.findings_.speculative()->abort_speculation();
    });
  }
  if ((!writes || async_op_->reduces()) && event_.copy->is_bulk())
    check_global_proxy(range, lower::Proxy::kGlobal);
}

// A write that is not even ordered is the judge's to report.
void IssueCheck::check_global_proxy(const ByteRange& range, lower::Proxy proxy) {
  if (checker_.is_attempt() || range.region->is_shared()) return;
  checker_.races_.for_each_recent_write(*range.region, span_of(range), [&](const Party& write, u32 offset) {
    if (write.owner != order_.record().owner.get()) return;
    const bool is_same_proxy =
        proxy == lower::Proxy::kGlobal && (write.async_op != nullptr || write.access->route.is_async);
    if (is_same_proxy || !follows(range, *write.block, write.stamp)) return;
    const auto has_write = [&](const Viewer& issuer) {
      return proxy == lower::Proxy::kGlobal
                 ? issuer.follows(*write.block, write.stamp, false, Tag::kGlobalProxy)
                 : issuer.knows(order::map_agent(range), write.stamp.time);
    };
    if (holds_for_issuers(range, has_write)) return;
    report(range, false, offset, write,
           proxy == lower::Proxy::kGlobal ? Conflict::kUnfencedGlobal : Conflict::kUnfencedMap);
  });
}

}  // namespace warpsan::check
