// Sends the judge's races on as findings. Three kinds have to wait for what comes later.
#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "check/findings.h"
#include "check/judge/verdicts.h"

namespace warpsan::check {

class RaceReporter {
 public:
  explicit RaceReporter(Findings& findings) : findings_(findings) {}

  void report(const Race& race, u64 count, Verdicts::Cases cases = Verdicts::kAllCases);

  // A race that is kOverwritten stands as an error until it is excused. It stays one if it is reported as
  // kOrdinary.
  bool awaits_excuse() const { return findings_.has_provisional_errors(); }
  void excuse_overwritten() { findings_.withdraw_provisional_errors(); }

  // A race that is kUnpolled stands as an error until the host is seen to poll its word.
  void note_host_poll(u64 address);
  // An atomic update excuses the host's stores to the word, and its reads so far, but no later read.
  void note_host_update(u64 address);
  // It has waited for all that wrote the region. What it does from now on excuses only later races.
  void note_host_wait(const machine::Region& region);
  struct HostOutcome {
    bool is_error = false;
    bool is_unpolled = false;
  };
  // These two enclose the check of an access by host code.
  void begin_host_access(bool ignores_strong_writes) {
    host_outcome_ = {};
    ignores_strong_writes_ = ignores_strong_writes;
  }
  HostOutcome end_host_access() {
    ignores_strong_writes_ = false;
    return host_outcome_;
  }

  // For a strong read that polls or steers, ahead of its check.
  void note_read(const OperationRecord& launch, const machine::AccessEvent& event);
  // As far as the launch's reads have shown them.
  WordFacts facts_of(const OperationRecord& launch, const machine::Region& region, u32 word) const;
  // Sends the races that depend on those facts, now that they are known.
  void finish(const OperationRecord& launch);

 private:
  struct Undecided {
    PreparedFinding finding;
    std::map<std::pair<u64, Verdicts::Cases>, u64> counts;  // by word
  };

  struct Launch {
    WordFacts facts_of(u64 word) const {
      return {.is_polled = polled.contains(word), .has_several_testers = tested_by_several.contains(word)};
    }

    std::unordered_set<u64> polled;
    std::unordered_set<u64> tested_by_several;
    std::map<std::pair<u64, u64>, u32> testers;  // the first thread, by word and block
    std::map<Findings::Key, size_t> indices;
    std::vector<Undecided> undecided;
  };

  static u64 address_of(const machine::Region& region, u32 word) { return region.address + u64{4} * word; }

  void report_unpolled(const Race& race, u64 count);
  void retract_unpolled(u64 address);

  Findings& findings_;
  std::set<u64> polled_by_host_;
  std::set<u64> updated_by_host_;
  std::map<u32, std::set<u64>> unpolled_;  // the words that each finding is about, by its id
  HostOutcome host_outcome_;
  bool ignores_strong_writes_ = false;
  std::map<const OperationRecord*, Launch> launches_;
};

}  // namespace warpsan::check
