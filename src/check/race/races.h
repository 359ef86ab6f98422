// Turns unordered pairs of accesses into findings.
#pragma once

#include <map>
#include <unordered_set>

#include "check/findings.h"
#include "check/race/shadow.h"

namespace warpsan::check {

inline Party party_of(const BlockRecord& block, Stamp stamp, const AccessKind& site) {
  return Party::thread(block, stamp, *site.access, site.writes);
}

class RaceReporter {
 public:
  explicit RaceReporter(Findings& findings) : findings_(findings) {}

  // `count` is 0 for the further granules of one lane's access.
  void report(const Race& race, u64 count);
  void note_poll(const OperationRecord& launch, u64 address) {
    if (findings_.speculative() == nullptr) launches_[&launch].polled.insert(address / 4);
  }
  // Judges the races between volatile accesses, now that it is known which words are polled.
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

  Findings& findings_;
  std::map<const OperationRecord*, Launch> launches_;
};

}  // namespace warpsan::check
