#include "order/partial_edges.h"

namespace warpsan::order {
namespace {

Clock retagged(const Clock& clock, Tag from, Tag to) {
  const Clock part = part_under(clock, from);
  return from == to ? part : part.renamed(tagged(0, from) ^ tagged(0, to));
}

u32 ranks_of(const BlockOrder& order) { return order.record().owner->launch->cluster_size(); }

// `passed`, with what no partial edge makes any weaker.
Clock with_unweakened(Clock passed, const Clock& clock) {
  for (const Tag tag : {Tag::kRan, Tag::kInitFenced, Tag::kSharedProxy, Tag::kLoadsOnly})
    passed.join(part_under(clock, tag));
  return passed;
}

Clock shared_only(const Clock& clock, const BlockOrder& order, const Where& where, Side side) {
  const Tag tag = side == Side::kAcquire ? Tag::kSharedOnly : tag_for_shared_memory(order, where.block_slot);
  Clock passed = put_under(clock, tag);
  passed.join(retagged(clock, Tag::kSharedOnly, tag));
  for (u32 rank = 0; rank < ranks_of(order); ++rank) {
    if (side == Side::kAcquire || tag_for_rank(rank) == tag)
      passed.join(part_under(clock, tag_for_rank(rank)));
  }
  return passed;
}

}  // namespace

Clock through_copy(const Clock& clock) { return with_unweakened(put_under(clock, Tag::kLoadsOnly), clock); }

Clock through_restricted_fence(const Clock& clock, const BlockOrder& order, const Where& where, Side side) {
  Clock passed = with_unweakened(put_under(clock, Tag::kRan), clock);
  passed.join(shared_only(clock, order, where, side));
  return passed;
}

Clock through_block_scope(const Clock& clock, const BlockOrder& order, const Where& where, Side side) {
  Clock passed = through_copy(clock);
  passed.join(shared_only(clock, order, where, side));
  return passed;
}

Clock through_commit(const Clock& clock, const BlockOrder& order, const Where& where) {
  return through_block_scope(clock, order, where, Side::kAcquire);
}

Clock put_shared_under(const Clock& clock, const BlockOrder& order, Tag tag) {
  Clock passed = put_under(clock, tag);
  for (const Tag partial : {Tag::kLoadsOnly, Tag::kSharedOnly}) passed.join(retagged(clock, partial, tag));
  for (u32 rank = 0; rank < ranks_of(order); ++rank) passed.join(retagged(clock, tag_for_rank(rank), tag));
  return passed;
}

}  // namespace warpsan::order
