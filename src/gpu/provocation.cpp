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

std::vector<u32> racing_sites(const ReplayResult& replayed, const std::vector<u32>& site_lines) {
  std::set<u32> lines;
  for (const report::Finding& finding : replayed.findings) {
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
  Provocation(const ScreenedLaunch& screened, RunOptions options, const ReplayResult& replayed,
              Shadow& shadow, Reporter& reporter)
      : screened_(screened),
        replayed_(replayed),
        shadow_(shadow),
        reporter_(reporter),
        options_(std::move(options)) {
    options_.is_rerun = true;
    options_.delayed_sites = racing_sites(replayed, screened.kernel.site_lines());
  }

  Outcome run() {
    run_plainly();
    run_with_delays();
    report();
    for (u32 tries = 0; tries < kTriesToRepeat && !changing_seeds_.empty() && can_go_on(); ++tries) {
      const RunResult result = attempt(changing_seeds_[tries % changing_seeds_.size()]);
      if (!can_go_on() || (result != usual_ && result.faults == 0)) return latest_;
      shadow_.undo();
    }
    if (can_go_on()) attempt(0);
    return latest_;
  }

 private:
  struct RunResult {
    u64 digest = 0;
    u32 faults = 0;

    bool operator==(const RunResult&) const = default;
  };

  bool can_go_on() const { return latest_.end == Outcome::End::kFinished; }

  RunResult attempt(u32 seed) {
    options_.delay_seed = seed;
    latest_ = shadow_.run(screened_.launch, screened_.kernel, screened_.plan, options_);
    if (!can_go_on()) return {.faults = screen::kStuck};
    return {shadow_.digest_changes(),
            latest_.evidence.suspicions & (screen::kStuck | screen::kTrapped | screen::kDropped)};
  }

  RunResult attempt_and_undo(u32 seed) {
    const RunResult result = attempt(seed);
    if (can_go_on()) shadow_.undo();
    return result;
  }

  void run_plainly() {
    std::vector<RunResult> results;
    while (results.size() < kPlainRuns && can_go_on()) results.push_back(attempt_and_undo(0));
    usual_ = std::ranges::max(results, {},
                              [&](const RunResult& each) { return std::ranges::count(results, each); });
    plain_changes_ = results.size() - std::ranges::count(results, usual_);
  }

  void run_with_delays() {
    const auto deadline = std::chrono::steady_clock::now() + kLongest;
    while (runs_ < kDelayedRuns && can_go_on() && std::chrono::steady_clock::now() < deadline) {
      const u32 seed = (reporter_.settings().seed * kDelayedRuns + runs_++) % ~u32{0} + 1;
      const RunResult result = attempt_and_undo(seed);
      changes_ += result != usual_ ? 1 : 0;
      if (result != usual_ && result.faults == 0) changing_seeds_.push_back(seed);
    }
  }

  void report() {
    reporter_.totals.screening.provoked_launches += runs_;
    reporter_.totals.screening.changed_results += changes_;
    const std::string note = fmt::format(
        "on the GPU, delays at this launch's races changed its result in {} of {} reruns; with no delays it "
        "changed in {} of {}",
        changes_, runs_, plain_changes_, kPlainRuns);
    for (const report::Finding& finding : replayed_.findings) {
      if (is_race(finding)) reporter_.add_note(finding, note);
    }
  }

  const ScreenedLaunch& screened_;
  const ReplayResult& replayed_;
  Shadow& shadow_;
  Reporter& reporter_;
  RunOptions options_;
  Outcome latest_;
  RunResult usual_;
  u32 plain_changes_ = 0;
  u32 runs_ = 0;
  u32 changes_ = 0;
  std::vector<u32> changing_seeds_;
};

}  // namespace

Outcome provoke(const ScreenedLaunch& screened, RunOptions options, const ReplayResult& replayed,
                Shadow& shadow, Reporter& reporter) {
  return Provocation(screened, std::move(options), replayed, shadow, reporter).run();
}

}  // namespace warpsan::gpu
