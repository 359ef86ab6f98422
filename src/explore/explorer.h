// `--schedules` and `--replay`, for the launches of one process.
//
// A launch is explored before it runs, so the device as it stands is the checkpoint. A first replay under the
// base schedule, the *baseline*, says whether the launch ends by itself, what it races on and whether it has
// anything to reorder.
//
// Invariant: exploring leaves the device alone. Only `--replay` changes how the launch itself runs.
//
// A launch that cannot be replayed by itself is left out, and the report says so.
#pragma once

#include <set>

#include "check/findings.h"
#include "explore/external_wakeups.h"
#include "explore/search.h"

namespace warpsan::explore {

class Explorer final : public run::Exploration {
 public:
  explicit Explorer(run::CheckedDevice& device);

  void begin(run::CheckedLaunch& launch) override;
  void note_work(const order::Operation* actor) override;
  void settle(const order::StreamClock& past) override { wakeups_.settle(past); }
  const report::Exploration& totals() const override { return totals_; }

 private:
  void add_to_fingerprint(const order::LaunchInfo& launch);
  void explore(const run::CheckedLaunch& checked);
  // In place of `explore`, for a launch that is known to have nothing to reorder.
  void count_as_fixed() { ++totals_.fixed_launches; }
  // If the token names this launch, reports its finding and gives the schedule that the launch is to follow.
  std::optional<Schedule> schedule_from_token(const run::CheckedLaunch& checked);
  void leave_out(const order::LaunchInfo& launch, std::string_view reason);
  void send(const Subject& subject, const report::Finding& finding);
  void report(const Subject& subject, const Replay& baseline, const Search& search);
  std::vector<report::Finding> render_token(const Subject& subject, const Schedule& schedule) const;

  run::CheckedDevice& device_;
  ExternalWakeups wakeups_;
  std::optional<Token> token_;
  report::Exploration totals_;
  std::map<const lower::Program*, u64> code_hashes_;
  std::set<std::string> reported_;  // identities, and the messages of gaps and of launches left out
};

}  // namespace warpsan::explore
