// Picks the queries that say "not ready" whatever the simulator has done.
//
// On a GPU, work that has just been issued has not ended. So a program that asks once and goes on must not
// gain the order of a wait. Each host thread gets that answer once from each stream or event, for each
// operation that the host has not waited for.
#pragma once

#include <sys/types.h>

#include <map>
#include <set>

#include "order/stream_order.h"

namespace warpsan::cuda {

class FirstQueries {
 public:
  // Notes a query by this thread, and returns whether it is such a one. `event` is 0 for a stream's.
  bool note(const order::Completions& work, u64 event, const order::StreamClock& seen);
  // The next query of such work is one too.
  void add_one() { has_extra_ = true; }

 private:
  using Asker = std::pair<pid_t, u64>;

  std::map<order::StreamPosition, std::set<Asker>> askers_;
  size_t sweep_at_ = 0;
  bool has_extra_ = false;
};

}  // namespace warpsan::cuda
