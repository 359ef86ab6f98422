#include "order/handover.h"

namespace warpsan::order {

void hand_over(BlockOrder& order, u32 warp, PublishedClock& handed) {
  Clock own = order.handed();
  own.join(order.warp(warp).handed);
  if (const Time barrier = order.last_barrier().time; barrier != 0) {
    order.record().has_released = true;  // so that its loads are not merged with other blocks'
    own.raise(order.record().block_agent(), barrier);
  }
  handed.join(own);
}

bool has_taken_over(const BlockOrder& order, const BlockRecord& loader, Stamp stamp) {
  return loader.owner == order.record().owner && &loader != &order.record() &&
         loader.barrier_covers(order.handed().at(loader.block_agent()), stamp, true);
}

}  // namespace warpsan::order
