// The order within each block of a launch that is on the device, by the block's slot.
#pragma once

#include <memory>
#include <vector>

#include "check/vocabulary.h"

namespace warpsan::check {

class ResidentBlocks {
 public:
  u32 size() const { return orders_.size(); }
  // For the next slot.
  void add(std::unique_ptr<BlockOrder> order) { orders_.push_back(std::move(order)); }
  BlockOrder& operator[](u32 block_slot) const { return *orders_[block_slot]; }

 private:
  std::vector<std::unique_ptr<BlockOrder>> orders_;
};

}  // namespace warpsan::check
