#pragma once

#include <algorithm>
#include <vector>

#include "lower/ir.h"

namespace warpsan::lower {

// Which registers hold a value that may still be read, at the start of each block.
class Liveness {
 public:
  explicit Liveness(const Graph& graph);

  const std::vector<Reg>& live_in(BlockId block) const { return live_in_[block]; }  // ascending
  bool is_live_in(BlockId block, Reg reg) const { return std::ranges::binary_search(live_in_[block], reg); }

 private:
  std::vector<std::vector<Reg>> live_in_;
};

}  // namespace warpsan::lower
