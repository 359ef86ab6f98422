// Races across an edge that orders only other accesses. The tags under which the later side knows the earlier
// tell which kind of edge it was.
#include "check/cause/explanation.h"

namespace warpsan::check {

using cause::EdgeCause;
using repair::CompleteEdge;

bool explain_partial_edge(const Race& race, Explanation& out) {
  const Viewpoint later =
      Viewpoint::threads(*race.order, *race.region, race.later.warp(), lane_bit(race.later.lane()));
  const bool orders_loads = later.follows_under(Tag::kLoadsOnly, race.earlier);
  bool orders_shared = later.follows_under(Tag::kSharedOnly, race.earlier);
  for (u32 rank = 0; rank < race.later.launch().cluster_size(); ++rank)
    orders_shared |= later.follows_under(order::tag_for_rank(rank), race.earlier);

  const auto explain = [&](EdgeCause cause, CompleteEdge::Change change) {
    out.blame(cause);
    out.suggest(CompleteEdge{change, race.earlier.pc()});
    return true;
  };
  if (orders_loads && orders_shared) return explain(EdgeCause::kBlockScope, CompleteEdge::kUseClusterScope);
  if (orders_shared) return explain(EdgeCause::kRestrictedFence, CompleteEdge::kUnrestrictFence);
  // An earlier copy is better explained by the wait that it lacks.
  return orders_loads && race.earlier.async_op == nullptr &&
         explain(EdgeCause::kEndOfCopy, CompleteEdge::kArriveAfterAccess);
}

}  // namespace warpsan::check
