// `--schedules` and `--replay`, for the launches of one process.
//
// A launch is explored before it runs, so its memory as it stands is the snapshot. A first rerun in the base
// order, the *survey*, says whether it ends by itself, what it races on and whether it has anything to
// reorder.
#pragma once

#include <set>

#include "check/findings.h"
#include "explore/rescues.h"
#include "explore/search.h"

namespace warpsan::explore {

class Explorer {
 public:
  Explorer(machine::Device& device, check::Findings& findings, report::Sink& sink);

  const report::Exploration& totals() const { return totals_; }

  // These take the device's latest launch, which has not begun to run.
  void count(const order::LaunchInfo& launch);
  void explore(const order::Operation& operation, const machine::LaunchConfig& config,
               const order::LaunchInfo& launch, const std::function<void()>& report_progress);
  // In place of `explore`, for a launch that is known to have nothing to reorder.
  void pass_over() { ++totals_.fixed_launches; }
  // If the token names this launch, tells its story and gives the schedule that the launch is to follow.
  std::optional<Schedule> replay(const order::Operation& operation, const machine::LaunchConfig& config,
                                 const order::LaunchInfo& launch);

  // After each piece of work on the device; and with null before each, and when the host has waited.
  void note_work(const order::Operation* actor);
  void settle(const order::StreamClock& past) { rescues_.settle(past); }

 private:
  void leave_out(const order::LaunchInfo& launch, std::string_view reason);
  void send(const Subject& subject, const report::Finding& finding);
  void report(const Subject& subject, const Trial& survey, const Search& search);
  std::vector<report::Finding> retell(const Subject& subject, const Schedule& schedule) const;

  machine::Device& device_;
  check::Findings& findings_;
  report::Sink& sink_;
  Rescues rescues_;
  std::optional<Token> token_;
  report::Exploration totals_;
  std::map<const lower::Program*, u64> code_hashes_;
  std::set<std::string> shown_;  // identities, and the messages of gaps and of launches left out
};

}  // namespace warpsan::explore
