// Hands a new async operation's ranges to the race detector, enters them in shared memory's tables, and looks
// for missing proxy fences.
#pragma once

#include "check/async/async_checker.h"

namespace warpsan::check {

// The async operations that have been found to be over for a whole warp, during one event.
class KnownComplete {
 public:
  KnownComplete(const BlockOrder& order, u32 warp, Tag tag = Tag::kNone)
      : order_(order), warp_(warp), tag_(tag) {}

  bool has(const AsyncOp& async_op) {
    if (slot_for(async_op) == &async_op) return true;
    if (!async_op.is_over_for_warp(order_, warp_, tag_)) return false;
    add(async_op);
    return true;
  }
  void add(const AsyncOp& async_op) { slot_for(async_op) = &async_op; }

 private:
  const AsyncOp*& slot_for(const AsyncOp& async_op) {
    return async_ops_[(async_op.issued * 7 + async_op.where.pc * 3 + async_op.where.warp) %
                      async_ops_.size()];
  }

  const BlockOrder& order_;
  u32 warp_;
  Tag tag_;
  std::array<const AsyncOp*, 32> async_ops_{};
};

class IssueCheck {
 public:
  IssueCheck(AsyncChecker& checker, const machine::IssueEvent& event,
             const std::shared_ptr<AsyncOp>& async_op);

  void run();

 private:
  using ByteRange = machine::ByteRange;

  Viewer viewer(const ByteRange& range) const {
    return {order_, event_.where.warp, range.lane, range.region};
  }
  template <typename Test>
  bool holds_for_issuers(const ByteRange& range, const Test& test) const {
    return holds_for_all(async_op_->issuers(range.lane), [&](u32 lane) {
      return test(Viewer{order_, event_.where.warp, lane, range.region});
    });
  }
  bool follows(const ByteRange& range, const BlockRecord& block, Stamp stamp, Tag tag = Tag::kNone) const {
    return holds_for_issuers(range,
                             [&](const Viewer& issuer) { return issuer.follows(block, stamp, false, tag); });
  }
  bool follows(const ByteRange& range, const AsyncPart& part, Tag tag = Tag::kNone) const {
    return holds_for_issuers(range, [&](const Viewer& issuer) {
      return part.async_op.has_ended_for(issuer, part.lane, part.writes, tag);
    });
  }
  AsyncChecker::Block& begin_in(const ByteRange& range);
  void report(const ByteRange& range, bool writes, u32 offset, const Party& earlier, Conflict conflict);
  void hand_to_detector(std::span<const ByteRange> ranges, lower::Access::Kind kind);
  void hand_to_detector(std::span<const ByteRange> pieces, lower::Access::Kind kind, u32 position,
                        std::span<const ByteRange> later);
  bool is_clear_of(const ByteRange& range, bool writes, const AsyncPart& part);
  void meet_in_shared(const ByteRange& range, bool writes, const AsyncPart& part, u32 offset);
  void read_shared(const ByteRange& range);
  void write_shared(const ByteRange& range);
  void touch_global(const ByteRange& range, bool writes);
  void check_stores(const ByteRange& range, bool is_source);
  void check_store(const ByteRange& range, bool is_source, Stamp store, u32 offset);
  bool has_landed(const ByteRange& range, const BlockRecord& block, Stamp store, u32 offset) const;
  void check_load(const ByteRange& range, const SharedLoads::Reader& reader, u32 offset);
  void check_global_proxy(const ByteRange& range, lower::Proxy proxy);

  AsyncChecker& checker_;
  const machine::IssueEvent& event_;
  const std::shared_ptr<AsyncOp>& async_op_;
  const BlockOrder& order_;
  KnownComplete ended_;
  KnownComplete fenced_;
  u32 begun_ranks_ = 0;
  // By warp: the time of its stores that are known to be behind a proxy fence.
  std::array<Time, kWarpSize> fenced_stores_{};
  std::optional<FindingKey> last_reported_;
};

}  // namespace warpsan::check
