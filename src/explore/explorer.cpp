#include "explore/explorer.h"

#include <fmt/format.h>

#include "explore/contention.h"
#include "explore/make_explorer.h"
#include "explore/rendering.h"
#include "explore/shorten.h"
#include "explore/tokens.h"
#include "run/checked_launch.h"

namespace warpsan::explore {
namespace {

report::Finding render_hit(const Subject& subject, const Replay& baseline, const std::string& identity,
                           const Search::Hit& hit) {
  if (hit.consequence) {
    const std::vector<report::Finding> rendered =
        render_consequence(subject, baseline, *hit.consequence, hit.race);
    return identity == hit.race ? rendered.front() : rendered.back();
  }
  const Replay first(subject.checkpoint, hit.schedule);
  const Schedule schedule = shorten(subject, first, *first.find(identity), [&](const Schedule& candidate) {
    return Replay(subject.checkpoint, candidate).find(identity) != nullptr;
  });
  // The finding is a race and has a consequence, or is the consequence of a race.
  const Replay shortened(subject.checkpoint, schedule);
  for (const report::Finding& race : shortened.findings()) {
    const bool is_itself = identity_of(race) == identity;
    if (schedule.walks || !can_be_reversed(subject, race) ||
        (!is_itself && is_race(*shortened.find(identity))))
      continue;
    u64 runs = 0;
    const std::optional<Consequence> consequence = find_consequence(subject, schedule, race, runs);
    if (!consequence || (!is_itself && consequence->fault != identity)) continue;
    const std::vector<report::Finding> rendered =
        render_consequence(subject, baseline, *consequence, identity_of(race));
    return is_itself ? rendered.front() : rendered.back();
  }
  return render_finding(subject, schedule, identity);
}

}  // namespace

std::unique_ptr<run::Exploration> make_explorer(run::CheckedDevice& device) {
  return std::make_unique<Explorer>(device);
}

Explorer::Explorer(run::CheckedDevice& device)
    : device_(device), wakeups_(device.machine.memory, device.findings) {
  if (Result<Token> token = read_token(device.machine.settings.replay)) token_ = std::move(*token);
}

void Explorer::begin(run::CheckedLaunch& launch) {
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
  if (launch.grid.volume() == 1 && launch.block.volume() == 1) return count_as_fixed();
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
  report(subject, baseline, search);
}

void Explorer::send(const Subject& subject, const report::Finding& finding) {
  const u32 id = device_.findings.add_rerun(finding);
  if (finding.waiters.empty()) return;
  const Replay replay(subject.checkpoint, *schedule_in(*read_token(finding.rerun->token), subject.program()));
  wakeups_.watch(subject.operation, id, finding, replay.awaited());
}

void Explorer::note_work(const order::Operation* actor) {
  // A later launch may hang there with nothing to excuse it.
  for (const std::string& identity : wakeups_.look(actor)) reported_.erase(identity);
}

void Explorer::report(const Subject& subject, const Replay& baseline, const Search& search) {
  std::vector<const std::pair<const std::string, Search::Hit>*> news;
  for (const auto& entry : search.hits()) {
    if (reported_.insert(entry.first).second) news.push_back(&entry);
  }
  std::vector<report::Finding> findings(news.size());
  device_.machine.thread_pool.for_each(news.size(), [&](u32 /*worker*/, u64 index) {
    const auto& [identity, hit] = *news[index];
    findings[index] = render_hit(subject, baseline, identity, hit);
    findings[index].rerun->schedule = hit.task;
    return true;
  });
  for (const report::Finding& finding : findings) send(subject, finding);
  if (!search.blocked()) return;
  const report::Gap gap = render_gap(subject, Replay(subject.checkpoint, *search.blocked()));
  if (reported_.insert(gap.message).second) device_.sink.gap(gap);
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
