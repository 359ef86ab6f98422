#include "check/tmem/tmem_progress.h"

namespace warpsan::check {

using lower::TmemOp;

void TmemProgress::start(u32 warps) {
  warps_.assign(warps, {});
  issuers_.clear();
}

void TmemProgress::add(const std::shared_ptr<AsyncOp>& async_op, u32 instruction) {
  const TmemOp& op = async_op->copy->tmem;
  const Where& where = async_op->where;
  const BlockRecord& block = *async_op->block;
  Warp& warp = warps_[where.warp];
  if (op.ends_with_commit()) {
    Issuer& issuer = issuers_[where.first_thread()];
    async_op->agent = block.tmem_commits_agent(where.first_thread());
    async_op->ticket = issuer.issued++;
    async_op->tmem.earlier_products = issuer.products;
    issuer.products += op.kind == TmemOp::Kind::kProduct ? 1 : 0;
  } else if (op.is_transfer()) {
    const bool loads = op.kind == TmemOp::Kind::kLoad;
    Queue& queue = warp.queues[loads ? 1 : 0];
    async_op->agent = block.tmem_transfers_agent(where.warp, loads);
    async_op->ticket = queue.issued++;
    queue.open.add(async_op);
    if (loads) warp.unused_loads[instruction].push_back(async_op);
  } else {
    async_op->agent = block.tmem_allocations_agent(where.warp);
    async_op->ticket = warp.allocations++;
  }
}

Clock TmemProgress::wait(const Where& where, bool is_for_loads, const BlockRecord& block) {
  Warp& warp = warps_[where.warp];
  Queue& queue = warp.queues[is_for_loads ? 1 : 0];
  queue.open.sift([&](const std::shared_ptr<AsyncOp>& async_op) {
    async_op->target_wait = where.pc;
    return false;
  });
  if (is_for_loads) warp.unused_loads.clear();
  Clock ended;
  ended.raise(block.tmem_transfers_agent(where.warp, is_for_loads), queue.issued);
  return ended;
}

Clock TmemProgress::commit(const Where& where, const machine::ByteRange& mbarrier, Time phase,
                           const BlockRecord& block) {
  constexpr size_t kCommitsKept = 256;
  Issuer& issuer = issuers_[where.first_thread()];
  issuer.commits.push_back({where.pc, issuer.issued, mbarrier, phase});
  if (issuer.commits.size() > kCommitsKept) issuer.commits.pop_front();
  Clock ended = issuer.inherited;
  ended.raise(block.tmem_commits_agent(where.first_thread()), issuer.issued);
  return ended;
}

Clock TmemProgress::issues_of(const Where& where, const BlockRecord& block) const {
  Clock issues;
  for (const auto& [thread, issuer] : issuers_) {
    if (thread / kWarpSize == where.warp && has_lane(where.lanes, thread % kWarpSize))
      issues.raise(block.tmem_issues_agent(thread), issuer.issued);
  }
  return issues;
}

void TmemProgress::inherit(const AsyncOp& later, const AsyncOp& earlier) {
  issuers_[later.where.first_thread()].inherited.raise(earlier.agent, earlier.ticket + 1);
}

// An earlier load by the same instruction has returned too, since it had the same registers.
void TmemProgress::use(const lower::LoadUse& use, const Moment& moment) {
  auto& unused = warps_[moment.where.warp].unused_loads;
  const auto found = unused.find(use.load);
  if (found == unused.end()) return;
  for (auto& loads = found->second; loads.size() > use.age; loads.pop_front()) {
    if (const std::shared_ptr<AsyncOp> load = loads.front().lock()) load->tmem.used = moment;
  }
}

std::vector<TmemProgress::Commit> TmemProgress::commits_after(const AsyncOp& async_op) const {
  std::vector<Commit> later;
  std::ranges::copy_if(issuers_.at(async_op.where.first_thread()).commits, std::back_inserter(later),
                       [&](const Commit& commit) { return commit.covered > async_op.ticket; });
  return later;
}

}  // namespace warpsan::check
