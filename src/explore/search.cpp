#include "explore/search.h"

namespace warpsan::explore {

Search::Search(const Subject& subject, const Trial& survey, bool draws)
    : subject_(subject), survey_(survey), strategy_(subject, survey) {
  for (const report::Finding& finding : survey.findings()) {
    known_.insert(identity_of(finding));
    if (can_be_reversed(subject, finding)) races_.push_back(&finding);
  }
  end_task_ = races_.size() + (draws ? subject.device.settings.schedules : 0) + 1;
}

void Search::run(ThreadPool& thread_pool, const std::function<void()>& report_progress) {
  const Settings& settings = subject_.device.settings;
  std::atomic<u64> next = settings.shard;
  // Tasks are handed out in order, so that few run after one that ends the search.
  thread_pool.for_each(thread_pool.size(), [&](u32 worker, u64 /*item*/) {
    for (u64 task = 0;
         (task = next.fetch_add(settings.shards)) < end_task_ && !subject_.device.is_interrupted();) {
      task <= races_.size() ? aim(task) : draw(task);
      if (worker == 0) report_progress();
    }
    return true;
  });
  end_task_ = std::max<u64>(std::min<u64>(end_task_, next), races_.size() + 1);
  std::erase_if(leads_, [&](const auto& entry) { return entry.second.task >= end_task_; });
}

void Search::aim(u64 task) {
  const report::Finding& race = *races_[task - 1];
  u64 runs = 0;
  const std::optional<Consequence> consequence = find_consequence(subject_, {}, race, runs);
  aimed_runs_ += runs;
  if (!consequence) return;
  const Lead lead{task, consequence->schedule, consequence, identity_of(race)};
  keep(lead.race, lead);
  if (!consequence->fault.empty()) keep(consequence->fault, lead);
}

void Search::draw(u64 task) {
  const Trial trial(subject_, strategy_.schedule(task - races_.size()));
  for (const report::Finding& finding : trial.findings()) {
    const std::string identity = identity_of(finding);
    if (!known_.contains(identity)) keep(identity, {task, trial.schedule()});
  }
  // The program hears of an assertion that the base order fails, but not that other orders pass it.
  if (survey_.end() == Trial::End::kFaulted && trial.end() == Trial::End::kFinished &&
      survey_.findings().back().kind == report::Kind::kFailedAssertion)
    keep(identity_of(survey_.findings().back()), {task, {}});
  if (trial.gaps().size() <= survey_.gaps().size()) return;
  const std::scoped_lock lock(mutex_);
  if (task >= end_task_) return;
  end_task_ = task + 1;
  blocked_ = trial.schedule();
}

void Search::keep(const std::string& identity, Lead lead) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = leads_.try_emplace(identity, lead);
  if (lead.task < entry->second.task) entry->second = std::move(lead);
}

void Search::add_to(report::Exploration& totals) const {
  const Settings& settings = subject_.device.settings;
  const auto own_tasks_below = [&](u64 end) {
    return (end - 1 + settings.shards - settings.shard) / settings.shards;
  };
  totals.aimed_schedules += aimed_runs_;
  totals.random_schedules += own_tasks_below(end_task_) - own_tasks_below(races_.size() + 1);
}

}  // namespace warpsan::explore
