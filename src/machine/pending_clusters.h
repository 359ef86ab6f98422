// Which clusters of a launch have yet to start or be cancelled, for a kernel with
// `clusterlaunchcontrol.try_cancel`.
//
// The clusters are dealt out in turn to some *queues*, and one can cancel only the next of its own queue. So
// the answers do not depend on how workers are timed, neighbouring clusters stay with different blocks, where
// their races can be seen, and every block gets its work in rising order, as on a GPU.
//
// A GPU cancels nothing in a grid that fits on it. To reach the code for that case in small tests, there are
// fewer queues here than would fit. What one block does for two clusters cannot race, so the seed varies
// their number.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "support/integers.h"

namespace warpsan::machine {

// Different workers may use different queues.
class PendingClusters {
 public:
  // `room` is how many clusters can be resident at once.
  PendingClusters(u64 clusters, u64 room, u64 seed) : clusters_(clusters) {
    constexpr u64 kLongestQueue = 4;
    const u64 wanted = std::max<u64>(divide_up(clusters, kLongestQueue - seed % kLongestQueue), 2);
    heads_.resize(std::max<u64>(std::min({wanted, clusters, room}), 1));
    reset();
  }

  void reset() { std::iota(heads_.begin(), heads_.end(), 0); }

  // Each has the number of its first cluster.
  u64 queues() const { return heads_.size(); }
  bool is_pending(u64 cluster) const { return cluster >= heads_[cluster % queues()]; }

  // The first that is pending in the same queue as this one, which then no longer is.
  std::optional<u64> take_beside(u64 cluster) {
    u64& head = heads_[cluster % queues()];
    if (head >= clusters_) return std::nullopt;
    head += queues();
    return head - queues();
  }

 private:
  u64 clusters_;
  std::vector<u64> heads_;
};

}  // namespace warpsan::machine
