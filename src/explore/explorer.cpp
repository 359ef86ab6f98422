#include "explore/explorer.h"

#include <fmt/format.h>

#include <algorithm>

#include "explore/auto_search.h"
#include "explore/make_explorer.h"
#include "explore/rendering.h"
#include "explore/search.h"
#include "explore/survey.h"
#include "explore/tokens.h"
#include "run/checked_launch.h"

namespace warpsan::explore {
namespace {

bool has_one_thread(const order::LaunchInfo& launch) {
  return launch.grid.volume() == 1 && launch.block.volume() == 1;
}

// Returns whether any of it is new. Threads that contend only at barriers may have made no access at all.
bool add_code(std::set<Pc>& known, const std::set<Pc>& reached) {
  const size_t before = known.size();
  known.insert(reached.begin(), reached.end());
  return before == 0 || known.size() > before;
}

}  // namespace

std::unique_ptr<run::Exploration> make_explorer(run::CheckedDevice& device) {
  return std::make_unique<Explorer>(device);
}

Explorer::Explorer(run::CheckedDevice& device)
    : device_(device), wakeups_(device.machine.memory, device.findings), budget_(device.machine) {
  if (Result<Token> token = read_token(device.machine.settings.replay)) token_ = std::move(*token);
}

void Explorer::begin(run::CheckedLaunch& launch) {
  const Settings& settings = device_.machine.settings;
  try {
    if (!settings.auto_schedules) return begin_as_asked(launch);
    explore_within_budget(launch);
    launch.try_in_parallel(settings.fewest_parallel_blocks);
  } catch (const run::Interrupted& interrupted) {
    // Such a replay followed the launch's own schedule. The launch will stop almost as soon as it starts.
    for (const report::Finding& finding : interrupted.findings) device_.findings.add_foreseen(finding);
  }
}

void Explorer::begin_as_asked(run::CheckedLaunch& launch) {
  const Settings& settings = device_.machine.settings;
  const lower::Program& program = *launch.info().program;
  add_to_fingerprint(launch.info());
  if (std::optional<Schedule> schedule = schedule_from_token(launch))
    return launch.steer(std::move(*schedule));

  // A parallel attempt is undone if it meets a race, and otherwise proves that such a launch has no other
  // outcome. Without atomics it gives the result of a serial run too, so it may be made for any grid.
  const bool attempts_first = settings.schedules != 0 && !may_depend_on_order(program);
  if (attempts_first) {
    const bool has_atomics = std::ranges::any_of(program.accesses, &lower::Access::is_strong);
    if (launch.try_in_parallel(has_atomics ? settings.fewest_parallel_blocks : 1)) return count_as_fixed();
  }
  if (settings.schedules != 0) explore(launch);
  if (!attempts_first) launch.try_in_parallel(settings.fewest_parallel_blocks);
}

void Explorer::add_to_fingerprint(const order::LaunchInfo& launch) {
  const auto [entry, is_new] = code_hashes_.try_emplace(launch.program);
  if (is_new) entry->second = hash_of_code(*launch.program);
  totals_.fingerprint += scramble(fingerprint_of(launch, entry->second));
}

void Explorer::leave_out(const order::LaunchInfo& launch, std::string_view reason) {
  const std::string message = fmt::format("a launch of `{}` {}", launch.program->name, reason);
  if (reported_.insert(message).second) device_.sink.unexplored(message);
}

void Explorer::explore(const run::CheckedLaunch& checked) {
  const order::LaunchInfo& launch = checked.info();
  if (has_one_thread(launch)) return count_as_fixed();
  if (device_.machine.grids.size() > 1) return leave_out(launch, "began while another was still waiting");
  run::Checkpoint checkpoint(device_.machine, checked.pending());
  const Subject subject{checkpoint, launch, checked.operation()};
  Contention contention(*launch.program);
  const Replay baseline(subject.checkpoint, {}, &contention);

  const bool has_race = std::ranges::any_of(baseline.findings(),
                                            [](const report::Finding& finding) { return is_race(finding); });
  // Another schedule could be blamed for a wait that only the host or a later launch ends.
  const bool hangs = !baseline.findings().empty() && !baseline.findings().back().waiters.empty();
  if (contention.awaits_host()) return leave_out(launch, "waits for the host");
  const bool draws = !hangs && baseline.end() != Replay::End::kAbandoned;
  if (!draws) leave_out(launch, "does not come to an end by itself");
  // A baseline that a fault has cut short has not seen every thread.
  const bool may_contend = contention.is_found() ||
                           (baseline.end() != Replay::End::kFinished && may_depend_on_order(*launch.program));
  if (draws && !has_race && !may_contend) return count_as_fixed();
  if (!draws && (!has_race || !baseline.has_faulted())) return;

  Search search(subject, baseline, draws);
  search.run(device_.machine.thread_pool, [&] { device_.claim_cores(); });
  ++totals_.launches;
  search.add_to(totals_);
  report(subject, baseline, search.hits());
  if (search.blocked()) report_gap(subject, *search.blocked());
}

void Explorer::explore_within_budget(const run::CheckedLaunch& checked) {
  const order::LaunchInfo& launch = checked.info();
  Budget::Kernel& kernel = budget_.kernel_of(*launch.program);
  if (!kernel.may_observe_order || has_one_thread(launch)) return count_as_fixed();
  if (device_.machine.grids.size() > 1) return leave_out(launch, "began while another was still waiting");
  Budget::Shape& shape = kernel.shape_of(launch);
  ++shape.launches;
  if (!shape.is_due()) return;
  if (budget_.left_for(kernel) == 0) {
    if (shape.launches > 1) return;
    const bool has_never_contended = kernel.spent > 0 && kernel.rerun_code.empty();
    if (has_never_contended)
      return leave_out(launch, "came after the budget was spent on others with no contention");
    return name_over_budget(launch);
  }
  try {
    rerun_if_contended(checked, kernel, shape);
  } catch (const std::bad_alloc&) {
    leave_out(launch, "needs more memory than there is for a copy");
  }
}

void Explorer::rerun_if_contended(const run::CheckedLaunch& checked, Budget::Kernel& kernel,
                                  Budget::Shape& shape) {
  const order::LaunchInfo& launch = checked.info();
  run::Checkpoint checkpoint(device_.machine, checked.pending());
  checkpoint.set_limits(budget_.limits_for_baseline(kernel));
  const Subject subject{checkpoint, launch, checked.operation()};
  Survey survey(subject);
  const Replay baseline(checkpoint, {}, &survey);
  budget_.charge_baseline(kernel, shape, baseline);

  const bool is_whole = !shape.is_too_large;
  if (survey.contention().awaits_host()) return leave_out(launch, "waits for the host");
  if (is_whole && baseline.end() != Replay::End::kFinished)
    return leave_out(launch, "does not come to an end by itself");
  if (!is_whole && shape.launches == 1) name_over_budget(launch);
  if (!survey.contention().is_found()) {
    if (is_whole) count_as_fixed();
    return;
  }
  if (!add_code(shape.rerun_code, survey.reached())) return;
  const bool is_new_to_kernel = add_code(kernel.rerun_code, survey.reached());

  checkpoint.set_limits(Budget::limits_for_reruns(baseline));
  AutoSearch search(subject, baseline, budget_, kernel);
  search.run(survey.reversals(), is_new_to_kernel);
  ++totals_.launches;
  search.add_to(totals_);
  if (!is_whole || search.is_over_budget()) name_over_budget(launch);
  report(subject, baseline, search.hits());
}

void Explorer::name_over_budget(const order::LaunchInfo& launch) {
  if (over_budget_.insert(launch.program).second) device_.sink.over_budget(launch.program->name);
}

void Explorer::send(const Subject& subject, const report::Finding& finding) {
  const u32 id = device_.findings.add_rerun(finding);
  if (finding.waiters.empty()) return;
  const Schedule schedule = *schedule_in(*read_token(finding.rerun->token), subject.program());
  try {
    wakeups_.watch(subject.operation, id, finding, Replay(subject.checkpoint, schedule).awaited());
  } catch (const run::Interrupted&) {
    return;
  }
}

void Explorer::note_work(const order::Operation* actor) {
  // A later launch may hang there with nothing to excuse it.
  for (const std::string& identity : wakeups_.look(actor)) reported_findings_.erase(identity);
}

void Explorer::report(const Subject& subject, const Replay& baseline, const Hits& hits) {
  std::vector<const Hit*> news;
  for (const auto& [identity, hit] : hits) {
    if (reported_findings_[identity].insert(hit.finding.kernel).second) news.push_back(&hit);
  }
  std::vector<std::vector<report::Finding>> rendered(news.size());
  if (!news.empty()) {
    device_.machine.thread_pool.for_each(news.size(), [&](u32 /*worker*/, u64 index) {
      rendered[index] = render_hit(subject, baseline, *news[index]);
      return true;
    });
  }
  for (const std::vector<report::Finding>& findings : rendered) {
    for (const report::Finding& finding : findings) send(subject, finding);
  }
  if (!device_.machine.is_interrupted()) return;
  for (const report::Finding& finding : baseline.findings()) device_.findings.add_foreseen(finding);
}

void Explorer::report_gap(const Subject& subject, const Schedule& schedule) {
  try {
    const report::Gap gap = render_gap(subject, Replay(subject.checkpoint, schedule));
    if (reported_.insert(gap.message).second) device_.sink.gap(gap);
  } catch (const run::Interrupted&) {
    return;
  }
}

std::optional<Schedule> Explorer::schedule_from_token(const run::CheckedLaunch& checked) {
  const order::LaunchInfo& launch = checked.info();
  if (!token_ || token_->launch != checked.pending().number ||
      token_->fingerprint != fingerprint_of(launch, hash_of_code(*launch.program)))
    return std::nullopt;
  std::optional<Schedule> schedule = schedule_in(*token_, *launch.program);
  if (!schedule) return std::nullopt;
  ++totals_.launches;
  if (token_->expected != 0) {
    run::Checkpoint checkpoint(device_.machine, checked.pending());
    const Subject subject{checkpoint, launch, checked.operation()};
    const std::vector<report::Finding> findings = render_token(subject, *schedule);
    if (findings.empty()) return std::nullopt;
    for (const report::Finding& finding : findings) send(subject, finding);
  }
  ++totals_.replayed_launches;
  return schedule;
}

std::vector<report::Finding> Explorer::render_token(const Subject& subject, const Schedule& schedule) const {
  const Replay replay(subject.checkpoint, schedule);
  const auto finding = std::ranges::find(replay.findings(), token_->expected, tag_of);
  if (finding == replay.findings().end()) return {};
  if (token_->is_paired && can_be_reversed(subject, *finding)) {
    const std::optional<Consequence> consequence = compare_orders(subject, schedule, *finding);
    if (consequence && consequence->schedule.delays == schedule.delays)
      return render_consequence(subject, Replay(subject.checkpoint, {}), *consequence, identity_of(*finding));
  }
  return {render_finding(subject, schedule, identity_of(*finding))};
}

}  // namespace warpsan::explore
