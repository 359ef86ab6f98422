// Every shard runs the base schedule, so what that gives is counted once; only the reruns are divided.
#include "report/shards.h"

#include <fmt/core.h>

#include <span>

namespace warpsan::report {
namespace {

namespace fs = std::filesystem;

// Where two checkouts begin, given the same folder in each: /a/build and /b/build give /a and /b.
std::pair<fs::path, fs::path> checkout_roots(fs::path first, fs::path second) {
  const auto can_ascend = [](const fs::path& path) { return path.parent_path().has_relative_path(); };
  while (first.filename() == second.filename() && can_ascend(first) && can_ascend(second)) {
    first = first.parent_path();
    second = second.parent_path();
  }
  return {first, second};
}

// Replaces a folder wherever a path begins with it, in a command line or a sentence.
void replace_root(std::string& text, const std::string& from, const std::string& to) {
  constexpr std::string_view kBeforePath = " '`=";
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + 1)) {
    if (at > 0 && kBeforePath.find(text[at - 1]) == std::string_view::npos) continue;
    text.replace(at, from.size(), to);
    at += to.size() - 1;
  }
}

// The name of the first option on which the two disagree, or nothing.
std::string_view differing_option(const Settings& a, const Settings& b) {
  if (a.shards != b.shards) return "number of shards";
  if (a.schedules != b.schedules) return "`--schedules`";
  if (a.seed != b.seed) return "`--seed`";
  if (a.replay != b.replay) return "`--replay`";
  if (a.model != b.model || a.is_model_chosen != b.is_model_chosen) return "`--model`";
  if (a.strict != b.strict) return "`--strict`";
  if (a.architecture != b.architecture) return "`--device`";
  if (a.multiprocessors != b.multiprocessors) return "`--sms`";
  if (a.memory_bytes != b.memory_bytes) return "`--device-memory`";
  if (a.max_steps != b.max_steps) return "`--max-steps`";
  if (a.selection != b.selection) return "filter of kernels or launches";
  if (a.has_checks != b.has_checks) return "`--dev-no-checks`";
  if (a.walks_at_random != b.walks_at_random) return "`--dev-random-walks`";
  return "";
}

// Of a base finding that the whole already has, only the rerun is news.
void add_findings(Report& whole, std::vector<Finding> findings) {
  std::set<std::pair<std::string, std::string>> known;
  for (const Finding& finding : whole.findings) {
    if (!finding.rerun || !finding.rerun->is_needed) known.emplace(finding.process, identity_of(finding));
  }
  for (Finding& finding : findings) {
    if (known.contains({finding.process, identity_of(finding)})) {
      if (!finding.rerun) continue;
      finding.rerun->is_needed = true;
    }
    whole.findings.push_back(std::move(finding));
  }
}

}  // namespace

void move_to_folder(Report& shard, const fs::path& folder) {
  if (shard.folder == folder || !shard.folder.is_absolute() || !folder.is_absolute()) return;
  const auto [own_root, new_root] = checkout_roots(shard.folder, folder);
  const auto respell = [from = (own_root / "").string(), to = (new_root / "").string()](std::string& text) {
    replace_root(text, from, to);
  };
  const auto move_frame = [&, below = (folder / "").string()](Frame& frame) {
    // A program that was built in that folder names its sources there, wherever it runs.
    if (!frame.file.starts_with(below)) respell(frame.file);
    if (frame.file.starts_with(below)) frame.file.erase(0, below.size());
  };
  respell(shard.command);
  for (Finding& finding : shard.findings) {
    respell(finding.process);
    for_each_frame(finding, move_frame);
  }
  for (Gap& gap : shard.gaps) {
    respell(gap.process);
    respell(gap.message);
    if (gap.site) for_each_frame(*gap.site, move_frame);
  }
  shard.folder = folder;
}

std::string difference_between(const Report& shard, const Report& other) {
  if (shard.command != other.command) return fmt::format("its command is `{}`", shard.command);
  if (const std::string_view option = differing_option(shard.settings, other.settings); !option.empty())
    return fmt::format("its {} differs", option);
  const Totals& own = shard.totals;
  const Totals& others = other.totals;
  if (own.exploration.fingerprint != others.exploration.fingerprint)
    return "its fingerprint differs, so it launched other code or other grids";
  if (own.timing_dependent || others.timing_dependent) return "";
  if (own.launches != others.launches || own.warp_instructions != others.warp_instructions)
    return "its kernels ran another number of instructions, perhaps on other input";
  return "";
}

Report unite_shards(std::vector<Report> shards) {
  Report whole = std::move(shards.front());
  for (Report& shard : std::span(shards).subspan(1)) {
    add_findings(whole, std::move(shard.findings));
    whole.gaps.insert(whole.gaps.end(), shard.gaps.begin(), shard.gaps.end());
    unite_suppressions(whole, shard);
    whole.unexplored.merge(shard.unexplored);
    whole.program = worse_of(whole.program, shard.program);
    whole.totals.timing_dependent = whole.totals.timing_dependent || shard.totals.timing_dependent;
    whole.totals.exploration.random_schedules += shard.totals.exploration.random_schedules;
    whole.totals.exploration.aimed_schedules += shard.totals.exploration.aimed_schedules;
  }
  whole.settings.shard = 1;
  whole.settings.shards = 1;
  put_in_order(whole);
  return whole;
}

}  // namespace warpsan::report
