#include "explore/explorer.h"

#include <fmt/format.h>

#include "explore/contention.h"
#include "explore/shorten.h"
#include "explore/showing.h"
#include "explore/tokens.h"

namespace warpsan::explore {
namespace {

report::Finding follow(const Subject& subject, const Trial& survey, const std::string& identity,
                       const Search::Lead& lead) {
  if (lead.consequence) {
    const std::vector<report::Finding> shown =
        show_consequence(subject, survey, *lead.consequence, lead.race);
    return identity == lead.race ? shown.front() : shown.back();
  }
  const Trial first(subject, lead.schedule);
  const Schedule schedule = shorten(subject, first, *first.find(identity), [&](const Schedule& candidate) {
    return Trial(subject, candidate).find(identity) != nullptr;
  });
  // The finding is a race and has a consequence, or is the consequence of a race.
  const Trial shortened(subject, schedule);
  for (const report::Finding& race : shortened.findings()) {
    const bool is_itself = identity_of(race) == identity;
    if (schedule.walks || !can_be_reversed(subject, race) ||
        (!is_itself && is_race(*shortened.find(identity))))
      continue;
    u64 runs = 0;
    const std::optional<Consequence> consequence = find_consequence(subject, schedule, race, runs);
    if (!consequence || (!is_itself && consequence->fault != identity)) continue;
    const std::vector<report::Finding> shown =
        show_consequence(subject, survey, *consequence, identity_of(race));
    return is_itself ? shown.front() : shown.back();
  }
  return show_finding(subject, schedule, identity);
}

}  // namespace

Explorer::Explorer(machine::Device& device, check::Findings& findings, report::Sink& sink)
    : device_(device), findings_(findings), sink_(sink), rescues_(device.memory, findings) {
  if (Result<Token> token = read_token(device.settings.replay)) token_ = std::move(*token);
}

void Explorer::count(const order::LaunchInfo& launch) {
  const auto [entry, is_new] = code_hashes_.try_emplace(launch.program);
  if (is_new) entry->second = hash_of_code(*launch.program);
  totals_.fingerprint += scramble(fingerprint_of(launch, entry->second));
}

void Explorer::leave_out(const order::LaunchInfo& launch, std::string_view reason) {
  const std::string message = fmt::format("a launch of `{}` {}", launch.program->name, reason);
  if (shown_.insert(message).second) sink_.unexplored(message);
}

void Explorer::explore(const order::Operation& operation, const machine::LaunchConfig& config,
                       const order::LaunchInfo& launch, const std::function<void()>& report_progress) {
  if (config.grid.volume() == 1 && config.block.volume() == 1) return pass_over();
  if (device_.grids.size() > 1) return leave_out(launch, "began while another was still waiting");
  machine::MemoryImage memory(device_.memory);
  const Subject subject{device_, memory, config, launch, operation, device_.launches};
  Contention contention(*config.program);
  const Trial survey(subject, {}, &contention);

  const bool has_race =
      std::ranges::any_of(survey.findings(), [](const report::Finding& finding) { return is_race(finding); });
  // Another schedule could be blamed for a wait that only the host or a later launch ends.
  const bool hangs = !survey.findings().empty() && !survey.findings().back().waiters.empty();
  if (contention.awaits_host()) return leave_out(launch, "waits for the host");
  const bool draws = !hangs && survey.end() != Trial::End::kAbandoned;
  if (!draws) leave_out(launch, "does not come to an end by itself");
  // A survey that a fault has cut short has not seen every thread.
  const bool may_contend = contention.is_found() ||
                           (survey.end() != Trial::End::kFinished && may_depend_on_order(*config.program));
  if (draws && !has_race && !may_contend) return pass_over();
  if (!draws && (!has_race || survey.end() != Trial::End::kFaulted)) return;

  Search search(subject, survey, draws);
  search.run(device_.thread_pool, report_progress);
  ++totals_.launches;
  search.add_to(totals_);
  report(subject, survey, search);
}

void Explorer::send(const Subject& subject, const report::Finding& finding) {
  const u32 id = findings_.add_rerun(finding);
  if (finding.waiters.empty()) return;
  const Trial trial(subject, *schedule_in(*read_token(finding.rerun->token), subject.program()));
  rescues_.watch(subject.operation, id, finding, trial.awaited());
}

void Explorer::note_work(const order::Operation* actor) {
  // A later launch may hang there with nothing to excuse it.
  for (const std::string& identity : rescues_.look(actor)) shown_.erase(identity);
}

void Explorer::report(const Subject& subject, const Trial& survey, const Search& search) {
  std::vector<const std::pair<const std::string, Search::Lead>*> news;
  for (const auto& entry : search.leads()) {
    if (shown_.insert(entry.first).second) news.push_back(&entry);
  }
  std::vector<report::Finding> findings(news.size());
  device_.thread_pool.for_each(news.size(), [&](u32 /*worker*/, u64 index) {
    const auto& [identity, lead] = *news[index];
    findings[index] = follow(subject, survey, identity, lead);
    findings[index].rerun->schedule = lead.task;
    return true;
  });
  for (const report::Finding& finding : findings) send(subject, finding);
  if (!search.blocked()) return;
  const report::Gap gap = show_gap(subject, Trial(subject, *search.blocked()));
  if (shown_.insert(gap.message).second) sink_.gap(gap);
}

std::optional<Schedule> Explorer::replay(const order::Operation& operation,
                                         const machine::LaunchConfig& config,
                                         const order::LaunchInfo& launch) {
  if (!token_ || token_->launch != device_.launches ||
      token_->fingerprint != fingerprint_of(launch, hash_of_code(*launch.program)))
    return std::nullopt;
  std::optional<Schedule> schedule = schedule_in(*token_, *launch.program);
  if (!schedule) return std::nullopt;
  ++totals_.launches;
  if (token_->expected != 0) {
    machine::MemoryImage memory(device_.memory);
    const Subject subject{device_, memory, config, launch, operation, device_.launches};
    const std::vector<report::Finding> findings = retell(subject, *schedule);
    if (findings.empty()) return std::nullopt;
    for (const report::Finding& finding : findings) send(subject, finding);
  }
  ++totals_.replayed_launches;
  return schedule;
}

std::vector<report::Finding> Explorer::retell(const Subject& subject, const Schedule& schedule) const {
  const Trial trial(subject, schedule);
  const auto finding = std::ranges::find(trial.findings(), token_->expected, mark_of);
  if (finding == trial.findings().end()) return {};
  if (token_->has_twin && can_be_reversed(subject, *finding)) {
    const std::optional<Consequence> consequence = compare_twins(subject, schedule, *finding);
    if (consequence && consequence->schedule.delays == schedule.delays)
      return show_consequence(subject, Trial(subject, {}), *consequence, identity_of(*finding));
  }
  return {show_finding(subject, schedule, identity_of(*finding))};
}

}  // namespace warpsan::explore
