// Turns unordered pairs of accesses into findings.
#pragma once

#include <map>
#include <unordered_set>

#include "check/describe.h"
#include "check/findings.h"
#include "check/race/shadow.h"

namespace warpsan::check {

// One side of a race: a thread's access, or else a copy's or a memset's.
struct Party {
  const OperationRecord* owner = nullptr;
  const BlockRecord* block = nullptr;
  Stamp stamp;
  const AccessKind* site = nullptr;
  bool writes = false;

  static Party thread(const BlockRecord& block, Stamp stamp, const AccessKind& site) {
    return {block.owner.get(), &block, stamp, &site, site.writes};
  }
  static Party host_call(const OperationRecord& owner, bool writes) {
    return {.owner = &owner, .writes = writes};
  }

  bool is_thread() const { return site != nullptr; }
  const LaunchInfo& launch() const { return *owner->launch; }
  u32 warp() const { return stamp.thread / kWarpSize; }
  u32 lane() const { return stamp.thread % kWarpSize; }
  Pc pc() const { return site->access->pc; }
};

// The smallest thing that both sides belong to.
enum class Relation : u8 { kThread, kWarp, kBlock, kLaunch, kDevice };

struct Race {
  Party earlier;
  Party later;
  Conflict conflict = Conflict::kOrdinary;
  const machine::Region* region = nullptr;
  u32 offset = 0;
  const BlockOrder* order = nullptr;  // of the later thread

  Relation relation() const;
};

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
    report::Finding finding;
    u32 rank = 0;
    std::map<u64, u64> counts;  // by word
  };

  struct Launch {
    std::unordered_set<u64> polled;
    std::map<Findings::Key, size_t> indices;
    std::vector<std::pair<Findings::Key, Undecided>> undecided;
  };

  Findings& findings_;
  std::map<const OperationRecord*, Launch> launches_;
};

// race_timeline.cpp. The sites are the later access and then the earlier.
std::vector<report::Step> timeline_of(const Race& race, const std::vector<source::SourceLocation>& sites);
// race_report.cpp and causes.cpp
report::Finding describe_race(const Race& race);
void explain_missing_order(const Race& race, report::Finding& finding);

}  // namespace warpsan::check
