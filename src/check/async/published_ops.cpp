#include "check/async/published_ops.h"

namespace warpsan::check {
namespace {

// Returns whether no later release by these lanes can change the answer.
bool settle(AsyncOp& async_op, const Where& where, const BlockOrder& order) {
  if (async_op.is_published || async_op.is_over_for_warp(order, where.warp)) return true;
  const bool is_target = !async_op.copy->has_mbarrier && !async_op.is_small_copy();
  bool is_known = true;
  for (const u32 releaser : EachLane(where.lanes)) {
    const Viewer viewer{order, where.warp, releaser};
    for (const u32 lane : EachLane(async_op.where.lanes)) {
      if (async_op.has_ended_for(viewer, lane, is_target)) continue;
      is_known = false;
      async_op.is_published |= viewer.follows(*async_op.block, async_op.issue_stamp(lane), !is_target);
    }
  }
  return is_known || async_op.is_published;
}

}  // namespace

void PublishedOps::add(const std::shared_ptr<AsyncOp>& async_op) {
  for (; !async_ops_.empty() && async_ops_.front().expired(); ++dropped_) async_ops_.pop_front();
  async_ops_.push_back(async_op);
}

bool PublishedOps::released(const Where& where, const BlockOrder& order) {
  size_t& settled = settled_[{where.block_slot, where.warp, where.lanes}];
  settled = std::max(settled, dropped_);
  bool is_published = false;
  for (size_t index = settled; index < dropped_ + async_ops_.size(); ++index) {
    const std::shared_ptr<AsyncOp> async_op = async_ops_[index - dropped_].lock();
    const bool is_settled = async_op == nullptr || settle(*async_op, where, order);
    if (is_settled && index == settled) ++settled;
    is_published |= async_op != nullptr && async_op->is_published;
  }
  return is_published;
}

}  // namespace warpsan::check
