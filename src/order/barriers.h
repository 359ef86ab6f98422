// The edges that one block's barriers give. Where all its threads meet, that takes no clock.
#pragma once

#include "order/block_order.h"

namespace warpsan::order {

class BarrierPhases {
 public:
  void arrive(BlockOrder& order, const machine::BarrierArrival& arrival);
  void complete(BlockOrder& order, u32 id);

 private:
  struct Phase {
    u32 waiting = 0;          // a bit for each warp
    bool has_passed = false;  // some warp only arrived
    Pc pc = 0;
    Clock given;
    Released carried;

    void add(BlockOrder& order, u32 warp);
  };

  std::array<Phase, machine::kBarrierCount> phases_;
};

}  // namespace warpsan::order
