#include "cuda/first_queries.h"

#include "cuda/host_threads.h"

namespace warpsan::cuda {

bool FirstQueries::note(const order::Completions& work, u64 event, const order::StreamClock& seen) {
  // A program that polls from a new thread each time has to get on too.
  constexpr size_t kMostAskers = 64;
  if (askers_.size() > sweep_at_) {
    std::erase_if(askers_, [&](const auto& entry) { return seen.includes(entry.first); });
    sweep_at_ = 2 * askers_.size();
  }
  bool is_first = false;
  for (const order::Completion& each : work) {
    if (seen.includes(each.position)) continue;
    std::set<Asker>& askers = askers_[each.position];
    if (askers.size() < kMostAskers) is_first |= askers.emplace(current_thread(), event).second;
    is_first |= has_extra_;
    has_extra_ = false;
  }
  return is_first;
}

}  // namespace warpsan::cuda
