// Sends the judge's races on as findings. Two kinds have to wait for what comes later.
#pragma once

#include <map>
#include <unordered_set>

#include "check/findings.h"

namespace warpsan::check {

// Races between volatile accesses are no finding on a word that either side's launch polls.
inline bool depends_on_polls(Conflict conflict) {
  return conflict == Conflict::kVolatileData || conflict == Conflict::kVolatileSameValue ||
         conflict == Conflict::kVolatileWrites;
}

class RaceReporter {
 public:
  explicit RaceReporter(Findings& findings) : findings_(findings) {}

  void report(const Race& race, u64 count);

  // A race that is kOverwritten stands as an error until it is excused. It stays one if it is reported as
  // kOrdinary.
  bool awaits_excuse() const { return findings_.has_provisional_errors(); }
  void excuse_overwritten() { findings_.withdraw_provisional_errors(); }

  void note_poll(const OperationRecord& launch, const machine::Region& region, u32 word) {
    if (findings_.speculative() == nullptr) launches_[&launch].polled.insert(address_of(region, word));
  }
  bool is_polled(const OperationRecord& launch, const machine::Region& region, u32 word) const {
    const auto found = launches_.find(&launch);
    return found != launches_.end() && found->second.polled.contains(address_of(region, word));
  }
  // Sends the races between volatile accesses, now that it is known which words are polled.
  void finish(const OperationRecord& launch);

 private:
  struct Undecided {
    PreparedFinding finding;
    std::map<u64, u64> counts;  // by word
  };

  struct Launch {
    std::unordered_set<u64> polled;
    std::map<Findings::Key, size_t> indices;
    std::vector<Undecided> undecided;
  };

  static u64 address_of(const machine::Region& region, u32 word) { return region.address + u64{4} * word; }

  Findings& findings_;
  std::map<const OperationRecord*, Launch> launches_;
};

}  // namespace warpsan::check
