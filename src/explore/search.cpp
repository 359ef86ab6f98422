#include "explore/search.h"

namespace warpsan::explore {

Search::Search(const Subject& subject, const Replay& baseline, bool draws)
    : subject_(subject), baseline_(baseline), strategy_(subject, baseline) {
  for (const report::Finding& finding : baseline.findings()) {
    known_.insert(identity_of(finding));
    if (can_be_reversed(subject, finding)) races_.push_back(&finding);
  }
  end_task_ = races_.size() + (draws ? subject.settings().schedules : 0) + 1;
}

void Search::run(ThreadPool& thread_pool, const std::function<void()>& report_progress) {
  const Settings& settings = subject_.settings();
  std::atomic<u64> next = settings.shard;
  // Tasks are handed out in order, so that few run after one that ends the search.
  thread_pool.for_each(thread_pool.size(), [&](u32 worker, u64 /*item*/) {
    for (u64 task = next.fetch_add(settings.shards);
         task < end_task_ && !subject_.checkpoint.device().is_interrupted();
         task = next.fetch_add(settings.shards)) {
      try {
        task <= races_.size() ? aim(task) : draw(task);
      } catch (const run::Interrupted&) {
        break;
      }
      if (worker == 0) report_progress();
    }
    return true;
  });
  end_task_ = std::max<u64>(std::min<u64>(end_task_, next), races_.size() + 1);
  std::erase_if(hits_, [&](const auto& entry) { return entry.second.task >= end_task_; });
}

void Search::aim(u64 task) {
  const report::Finding& race = *races_[task - 1];
  u64 runs = 0;
  const std::optional<Consequence> consequence = find_consequence(subject_, {}, race, runs);
  aimed_runs_ += runs;
  if (!consequence) return;
  keep({task, consequence->schedule, race, consequence, identity_of(race)});
  if (consequence->fault_finding)
    keep({task, consequence->schedule, *consequence->fault_finding, consequence, identity_of(race)});
}

void Search::draw(u64 task) {
  const Replay replay(subject_.checkpoint, strategy_.schedule(task - races_.size()));
  for (const report::Finding& finding : replay.findings()) {
    if (!known_.contains(identity_of(finding))) keep({task, replay.schedule(), finding});
  }
  // The program hears of an assertion that the base order fails, but not that other orders pass it.
  if (baseline_.has_faulted() && replay.end() == Replay::End::kFinished &&
      baseline_.findings().back().kind == report::Kind::kFailedAssertion)
    keep({task, {}, baseline_.findings().back()});
  if (replay.gaps().size() <= baseline_.gaps().size()) return;
  const std::scoped_lock lock(mutex_);
  if (task >= end_task_) return;
  end_task_ = task + 1;
  blocked_ = replay.schedule();
}

void Search::keep(Hit hit) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = hits_.try_emplace(identity_of(hit.finding), hit);
  if (hit.task < entry->second.task) entry->second = std::move(hit);
}

void Search::add_to(report::Exploration& totals) const {
  const Settings& settings = subject_.settings();
  const auto own_tasks_below = [&](u64 end) {
    return (end - 1 + settings.shards - settings.shard) / settings.shards;
  };
  totals.aimed_schedules += aimed_runs_;
  totals.random_schedules += own_tasks_below(end_task_) - own_tasks_below(races_.size() + 1);
}

}  // namespace warpsan::explore
