// `--schedules` and `--replay`, for the launches of one process.
//
// A launch is explored before it runs, so the device as it stands is the checkpoint. A first replay under the
// base schedule, the *baseline*, says whether the launch ends by itself, what it races on and whether it has
// anything to reorder.
//
// Invariant: exploring leaves the device alone. Only `--replay` changes how the launch itself runs.
//
// A launch that cannot be replayed by itself is left out, and the report says so. An interruption ends the
// replays, and what they had found is reported.
#pragma once

#include <set>

#include "check/findings.h"
#include "explore/budget.h"
#include "explore/external_wakeups.h"
#include "explore/hit.h"

namespace warpsan::explore {

class Explorer final : public run::Exploration {
 public:
  explicit Explorer(run::CheckedDevice& device);

  void begin(run::CheckedLaunch& launch) override;
  void note_work(const order::Operation* actor) override;
  void settle(const order::StreamClock& past) override { wakeups_.settle(past); }
  const report::Exploration& totals() const override { return totals_; }

 private:
  // Under `--schedules N` or `--replay`.
  void begin_as_asked(run::CheckedLaunch& launch);
  void add_to_fingerprint(const order::LaunchInfo& launch);
  void explore(const run::CheckedLaunch& checked);
  // These three are for `--schedules auto`.
  void explore_within_budget(const run::CheckedLaunch& checked);
  void rerun_if_contended(const run::CheckedLaunch& checked, Budget::Kernel& kernel, Budget::Shape& shape);
  void name_over_budget(const order::LaunchInfo& launch);
  // In place of `explore`, for a launch that is known to have nothing to reorder.
  void count_as_fixed() { ++totals_.fixed_launches; }
  // If the token names this launch, reports its finding and gives the schedule that the launch is to follow.
  std::optional<Schedule> schedule_from_token(const run::CheckedLaunch& checked);
  void leave_out(const order::LaunchInfo& launch, std::string_view reason);
  void send(const Subject& subject, const report::Finding& finding);
  void report(const Subject& subject, const Replay& baseline, const Hits& hits);
  void report_gap(const Subject& subject, const Schedule& schedule);
  std::vector<report::Finding> render_token(const Subject& subject, const Schedule& schedule) const;

  run::CheckedDevice& device_;
  ExternalWakeups wakeups_;
  Budget budget_;
  std::optional<Token> token_;
  report::Exploration totals_;
  std::map<const lower::Program*, u64> code_hashes_;
  std::map<std::string, std::set<std::string>> reported_findings_;  // for each identity, its kernels
  std::set<std::string> reported_;  // the messages of gaps and of launches left out
  std::set<const lower::Program*> over_budget_;
};

}  // namespace warpsan::explore
