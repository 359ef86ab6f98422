#include "gpu/provocation.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

namespace warpsan::gpu {
namespace {

constexpr u32 kPlainRuns = 5;
constexpr u32 kDelayedRuns = 100;
constexpr u32 kTriesToRepeat = 20;
constexpr auto kLongest = std::chrono::seconds(20);

bool is_race(const report::Finding& finding) {
  return finding.kind == report::Kind::kDataRace && finding.severity == report::Severity::kError;
}

std::vector<u32> racing_sites(const Judgement& judgement, const std::vector<u32>& site_lines) {
  std::set<u32> lines;
  for (const report::Finding& finding : judgement.findings) {
    for (const source::SourceLocation& site : finding.sites) {
      if (is_race(finding)) lines.insert(site.ptx_line);
    }
  }
  std::vector<u32> sites;
  for (u32 site = 0; site < site_lines.size(); ++site) {
    if (lines.contains(site_lines[site])) sites.push_back(site);
  }
  return sites;
}

class Provocation {
 public:
  Provocation(const Judge::Case& matter, Manner manner, const Judgement& judgement, Shadow& shadow,
              Reporter& reporter)
      : case_(matter),
        judgement_(judgement),
        shadow_(shadow),
        reporter_(reporter),
        manner_(std::move(manner)) {
    manner_.is_rerun = true;
    manner_.delayed_sites = racing_sites(judgement, matter.kernel.site_lines());
  }

  Outcome run() {
    run_plainly();
    run_with_delays();
    report();
    for (u32 tries = 0; tries < kTriesToRepeat && !telling_seeds_.empty() && can_go_on(); ++tries) {
      const Effect effect = attempt(telling_seeds_[tries % telling_seeds_.size()]);
      if (!can_go_on() || (effect != usual_ && effect.mishaps == 0)) return latest_;
      shadow_.undo();
    }
    if (can_go_on()) attempt(0);
    return latest_;
  }

 private:
  struct Effect {
    u64 digest = 0;
    u32 mishaps = 0;

    bool operator==(const Effect&) const = default;
  };

  bool can_go_on() const { return latest_.end == Outcome::End::kFinished; }

  Effect attempt(u32 seed) {
    manner_.delay_seed = seed;
    latest_ = shadow_.run(case_.launch, case_.kernel, case_.fit, manner_);
    if (!can_go_on()) return {.mishaps = screen::kStuck};
    return {shadow_.digest_changes(),
            latest_.evidence.suspicions & (screen::kStuck | screen::kTrapped | screen::kDropped)};
  }

  Effect attempt_and_undo(u32 seed) {
    const Effect effect = attempt(seed);
    if (can_go_on()) shadow_.undo();
    return effect;
  }

  void run_plainly() {
    std::vector<Effect> effects;
    while (effects.size() < kPlainRuns && can_go_on()) effects.push_back(attempt_and_undo(0));
    usual_ =
        std::ranges::max(effects, {}, [&](const Effect& each) { return std::ranges::count(effects, each); });
    plain_changes_ = effects.size() - std::ranges::count(effects, usual_);
  }

  void run_with_delays() {
    const auto deadline = std::chrono::steady_clock::now() + kLongest;
    while (runs_ < kDelayedRuns && can_go_on() && std::chrono::steady_clock::now() < deadline) {
      const u32 seed = (reporter_.settings().seed * kDelayedRuns + runs_++) % ~u32{0} + 1;
      const Effect effect = attempt_and_undo(seed);
      changes_ += effect != usual_ ? 1 : 0;
      if (effect != usual_ && effect.mishaps == 0) telling_seeds_.push_back(seed);
    }
  }

  void report() {
    reporter_.totals.screening.provoked_launches += runs_;
    reporter_.totals.screening.changed_results += changes_;
    const std::string note = fmt::format(
        "on the GPU, delays at this launch's races changed its result in {} of {} reruns; with no delays it "
        "changed in {} of {}",
        changes_, runs_, plain_changes_, kPlainRuns);
    for (const report::Finding& finding : judgement_.findings) {
      if (is_race(finding)) reporter_.add_note(finding, note);
    }
  }

  const Judge::Case& case_;
  const Judgement& judgement_;
  Shadow& shadow_;
  Reporter& reporter_;
  Manner manner_;
  Outcome latest_;
  Effect usual_;
  u32 plain_changes_ = 0;
  u32 runs_ = 0;
  u32 changes_ = 0;
  std::vector<u32> telling_seeds_;
};

}  // namespace

Outcome provoke(const Judge::Case& matter, Manner manner, const Judgement& judgement, Shadow& shadow,
                Reporter& reporter) {
  return Provocation(matter, std::move(manner), judgement, shadow, reporter).run();
}

}  // namespace warpsan::gpu
