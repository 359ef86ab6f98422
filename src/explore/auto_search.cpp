#include "explore/auto_search.h"

#include "explore/strategy.h"

namespace warpsan::explore {

AutoSearch::AutoSearch(const Subject& subject, const Replay& baseline, Budget& budget, Budget::Kernel& kernel)
    : subject_(subject), baseline_(baseline), budget_(budget), kernel_(kernel) {
  for (const report::Finding& finding : baseline.findings()) known_.insert(identity_of(finding));
}

void AutoSearch::run(const std::vector<Schedule>& reversals, bool draws) {
  constexpr u64 kMostDraws = 24;
  constexpr u64 kStepsForDraws = 200'000;  // less those of the reversals
  const auto can_go_on = [&] { return budget_.left_for(kernel_) > 0; };
  try {
    for (; reversals_ < reversals.size() && can_go_on(); ++reversals_)
      is_over_budget_ |= !rerun(reversals[reversals_]);
    is_over_budget_ |= reversals_ < reversals.size();
    if (!draws || spent_ >= kStepsForDraws) return;
    const Strategy strategy(subject_, baseline_);
    for (; draws_ < kMostDraws && spent_ < kStepsForDraws && can_go_on(); ++draws_)
      rerun(strategy.schedule(draws_ + 1));
  } catch (const run::Interrupted&) {
    return;
  }
}

bool AutoSearch::rerun(const Schedule& schedule) {
  const Replay replay(subject_.checkpoint, schedule);
  spent_ += budget_.charge_rerun(kernel_, replay);
  for (const report::Finding& finding : replay.findings()) {
    const std::string identity = identity_of(finding);
    if (!fails_run(finding) || known_.contains(identity)) continue;
    if (!shows(subject_, schedule, identity)) {
      spent_ += budget_.charge_rerun(kernel_, replay);
      continue;
    }
    known_.insert(identity);
    hits_.try_emplace(identity, Hit{reversals_ + draws_ + 1, schedule, finding});
  }
  return replay.end() != Replay::End::kOverBudget;
}

bool AutoSearch::fails_run(const report::Finding& finding) const {
  return is_error(finding) || (subject_.settings().strict && !finding.is_advisory);
}

void AutoSearch::add_to(report::Exploration& totals) const {
  totals.aimed_schedules += reversals_;
  totals.random_schedules += draws_;
}

}  // namespace warpsan::explore
