#include "check/async/groups.h"

namespace warpsan::check {
namespace {

// Returns whether some lanes' parts are still in flight.
bool cover(AsyncOp& async_op, const Lanes& commits, const Where& where, const lower::Async& wait, Time now) {
  const LaneMask waiting = async_op.open & where.lanes;
  const LaneMask covered =
      waiting & lanes_where([&](u32 lane) { return commits[lane] - async_op.groups[lane] > wait.number; });
  if (const LaneMask missed = waiting & ~covered)
    async_op.missed = {where.pc, commits[first_lane(missed)] - async_op.groups[first_lane(missed)]};
  if (covered == 0) return true;
  if (const LaneMask freed = covered & ~nonzero_lanes(async_op.freed)) {
    blend(async_op.freed, broadcast(now), freed);
    async_op.source_wait = where.pc;
  }
  if (wait.frees_source_only) return true;
  blend(async_op.ended, broadcast(now), covered);
  async_op.last_end = now;
  async_op.target_wait = where.pc;
  async_op.open &= ~covered;
  return async_op.open != 0;
}

}  // namespace

void AsyncOpList::add(const std::shared_ptr<AsyncOp>& async_op) {
  if (async_ops_.size() == async_ops_.capacity()) {
    std::erase_if(async_ops_, std::mem_fn(&std::weak_ptr<AsyncOp>::expired));
    async_ops_.reserve(2 * async_ops_.size());
  }
  async_ops_.push_back(async_op);
}

void AsyncOpList::sift(const std::function<bool(const std::shared_ptr<AsyncOp>&)>& visit) {
  std::erase_if(async_ops_, [&](const std::weak_ptr<AsyncOp>& each) {
    const std::shared_ptr<AsyncOp> async_op = each.lock();
    return async_op == nullptr || !visit(async_op);
  });
}

void Groups::start(u32 warps) {
  warps_.assign(warps, {});
  committed_.assign(divide_up(warps, lower::kWarpsInWarpgroup), {});
}

void Groups::add_copy(const std::shared_ptr<AsyncOp>& async_op) {
  Copies& copies = warps_[async_op->where.warp].copies[static_cast<size_t>(async_op->copy->queue)];
  async_op->groups = copies.commits;
  async_op->open = async_op->where.lanes;
  copies.open.add(async_op);
  if (async_op->copy->is_bulk() && !async_op->mbarrier)
    warps_[async_op->where.warp].stores.push_back(async_op);
}

void Groups::add_product(AsyncOp& async_op, u32 matrix) {
  Products& products = warps_[async_op.where.warp].products;
  async_op.agent = async_op.block->warpgroup_agent(async_op.where.warp);
  async_op.ticket = products.commits;
  ++products.issued;
  products.last_issue = async_op.where;
  products.has_uncommitted = true;
  products.latest[matrix] = {async_op.where, products.commits};
}

void Groups::commit(const Where& where, lower::Queue queue, BlockOrder& order) {
  Warp& warp = warps_[where.warp];
  if (queue == lower::Queue::kProducts) {
    warp.products.has_uncommitted = false;
    Clock& committed = committed_[where.warp / lower::kWarpsInWarpgroup][warp.products.commits++];
    return committed.join(order.give_loads(where));
  }
  Lanes& commits = warp.copies[static_cast<size_t>(queue)].commits;
  for (const u32 lane : EachLane(where.lanes)) ++commits[lane];
}

void Groups::wait(const Where& where, const lower::Async& op, BlockOrder& order) {
  if (op.queue == lower::Queue::kProducts) return wait_for_products(where, op.number, order);
  Copies& copies = warps_[where.warp].copies[static_cast<size_t>(op.queue)];
  const Time now = order.warp(where.warp).time;
  const auto stays = [&](const auto& async_op) {
    // The wait counts as an access, so a lane that then exits takes its knowledge of the end with it.
    for (LaneMask& touched : order.warp(where.warp).touched) touched |= async_op->open & where.lanes;
    return cover(*async_op, copies.commits, where, op, now);
  };
  if (!op.frees_source_only) copies.freed.sift(stays);
  copies.open.sift([&](const std::shared_ptr<AsyncOp>& async_op) {
    if (!stays(async_op)) return false;
    if ((async_op->open & ~nonzero_lanes(async_op->freed)) != 0) return true;
    copies.freed.add(async_op);
    return false;
  });
  std::erase_if(warps_[where.warp].stores,
                [](const auto& store) { return (store->where.lanes & ~nonzero_lanes(store->freed)) == 0; });
}

// The hardware does a product for the whole warpgroup, so one warp's wait stands for all.
void Groups::wait_for_products(const Where& where, u32 pending, BlockOrder& order) {
  Products& products = warps_[where.warp].products;
  products.last_wait = where.pc;
  products.commits_at_last_wait = products.commits;
  products.had_uncommitted_at_last_wait = products.has_uncommitted;
  if (products.commits <= pending) return;
  const u32 ended = products.commits - pending;
  products.ended = std::max(products.ended, ended);

  std::map<u32, Clock>& committed = committed_[where.warp / lower::kWarpsInWarpgroup];
  const auto found = committed.find(ended - 1);
  Clock clock = found != committed.end() ? found->second : Clock();
  clock.raise(order.record().warpgroup_agent(where.warp), ended);
  order.take(where, clock);
  constexpr u32 kGroupsKept = 32;
  if (ended > kGroupsKept) committed.erase(committed.begin(), committed.lower_bound(ended - kGroupsKept));
}

void Groups::for_each_pending_store(const std::function<void(const AsyncOp&)>& visit) {
  for (const Warp& warp : warps_) {
    for (const std::shared_ptr<const AsyncOp>& store : warp.stores) visit(*store);
  }
}

void Groups::for_each_partial_product(const std::function<void(const Where&, u32)>& visit) const {
  const auto issued = [&](u32 warp) { return warp < warps_.size() ? products(warp).issued : 0; };
  for (u32 first = 0; first < warps_.size(); first += lower::kWarpsInWarpgroup) {
    const auto [fewest, most] = std::minmax({first, first + 1, first + 2, first + 3},
                                            [&](u32 one, u32 other) { return issued(one) < issued(other); });
    if (issued(fewest) != issued(most)) visit(products(most).last_issue, fewest);
  }
}

}  // namespace warpsan::check
