// One rerun of a launch, on a device and with checkers of its own. Trials of one launch may run at once.
//
// It is checked against itself alone: what the launch races with on other streams is for the base schedule to
// find. It stops at the first misused barrier, since all that follows is a result of that.
#pragma once

#include <set>

#include "explore/witness.h"
#include "machine/steering.h"

namespace warpsan::explore {

class Trial final : private report::Sink {
 public:
  enum class End : u8 {
    kFinished,
    kFaulted,    // at its last finding
    kAbandoned,  // at a gap
  };

  // Runs it.
  Trial(const Subject& subject, Schedule schedule, Witness* witness = nullptr);

  End end() const { return end_; }
  u64 steps() const { return steps_; }
  const machine::Steering& steering() const { return steering_; }
  const Schedule& schedule() const { return steering_.schedule(); }
  const std::vector<report::Finding>& findings() const { return findings_; }  // in the order of discovery
  const report::Finding* find(const std::string& identity) const;
  const std::vector<report::Gap>& gaps() const { return gaps_; }
  // The addresses in global memory that its threads spin on, if it hangs.
  const std::set<u64>& awaited() const { return awaited_; }
  machine::GlobalMemory& memory() { return device_.memory; }

 private:
  class Checker;

  void run(const Subject& subject);
  void conclude(const order::LaunchInfo& launch, const machine::Failure& failure);

  void finding(u32 id, const report::Finding& finding) override;
  void count(u32 id, u64 count) override { findings_[id].count = count; }
  void gap(const report::Gap& gap) override { gaps_.push_back(gap); }
  void unexplored(const std::string& /*message*/) override {}
  void totals(const report::Totals& /*totals*/) override {}
  void progress(const report::Progress& /*progress*/) override {}

  machine::Device device_;
  machine::Steering steering_;
  Witness* witness_;
  std::vector<report::Finding> findings_;
  std::vector<report::Gap> gaps_;
  std::set<u64> awaited_;
  End end_ = End::kFinished;
  u64 steps_ = 0;
};

inline bool is_race(const report::Finding& finding) { return finding.kind == report::Kind::kDataRace; }
inline bool is_error(const report::Finding& finding) { return finding.severity == report::Severity::kError; }

}  // namespace warpsan::explore
