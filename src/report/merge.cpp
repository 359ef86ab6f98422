#include "report/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/files.h"
#include "report/json.h"
#include "report/json_reader.h"
#include "report/shards.h"

namespace warpsan::report {
namespace {

struct SavedReport {
  std::string file;
  Report report;
};

// Shards of one run, by their number.
using ShardSet = std::map<u32, SavedReport>;

const SavedReport& first_of(const ShardSet& set) { return set.begin()->second; }
bool is_whole(const ShardSet& set) { return set.size() == first_of(set).report.settings.shards; }

// "shard 3 of 4 is missing", "shards 2, 5-8 of 8 are missing".
std::string missing_shards(const ShardSet& set) {
  const u64 shards = first_of(set).report.settings.shards;
  std::vector<std::string> missing;
  u64 next = 1;
  const auto add_missing_before = [&](u64 present) {
    if (present == next + 1) missing.push_back(std::to_string(next));
    if (present > next + 1) missing.push_back(fmt::format("{}-{}", next, present - 1));
    next = present + 1;
  };
  for (const auto& [number, shard] : set) add_missing_before(number);
  add_missing_before(shards + 1);
  if (shards - set.size() == 1) return fmt::format("shard {} of {} is missing", missing[0], shards);
  return fmt::format("shards {} of {} are missing", fmt::join(missing, ", "), shards);
}

// A repeated shard has tried no other schedules, but it holds more than one that is truncated.
void add_repeat(Report& shard, Report repeat) {
  const Settings settings = shard.settings;
  repeat.totals.exploration = {};
  shard = unite_shards({std::move(shard), std::move(repeat)});
  shard.settings = settings;
}

// The runs of a report, each with its own findings.
std::vector<Report> runs_of(Report report) {
  if (report.runs.empty()) return {std::move(report)};
  for (Finding& finding : report.findings) {
    report.runs[std::exchange(finding.run, 0)].findings.push_back(std::move(finding));
  }
  return std::move(report.runs);
}

// The findings move to the whole, and its totals are the sums.
Report side_by_side(std::vector<Report> runs) {
  if (runs.size() == 1) return std::move(runs[0]);
  Report whole{.is_saved = true};
  for (Report& run : runs) {
    for (Finding& finding : std::exchange(run.findings, {})) {
      finding.run = whole.runs.size();
      whole.findings.push_back(std::move(finding));
    }
    if (whole.runs.empty()) whole.settings = run.settings;
    if (run.settings.model != Model::kLockstep) whole.settings.model = run.settings.model;
    whole.settings.schedules = std::max(whole.settings.schedules, run.settings.schedules);
    whole.settings.auto_schedules |= run.settings.auto_schedules;
    whole.program = worse_of(whole.program, run.program);
    whole.totals.launches += run.totals.launches;
    whole.totals.unchecked_launches += run.totals.unchecked_launches;
    unite_suppressions(whole, run);
    whole.totals.warp_instructions += run.totals.warp_instructions;
    whole.totals.timing_dependent = whole.totals.timing_dependent || run.totals.timing_dependent;
    whole.totals.exploration += run.totals.exploration;
    whole.totals.screening += run.totals.screening;
    whole.settings.gpu.is_on |= run.settings.gpu.is_on;
    whole.unexplored.insert(run.unexplored.begin(), run.unexplored.end());
    whole.over_budget.insert(run.over_budget.begin(), run.over_budget.end());
    whole.runs.push_back(std::move(run));
  }
  return whole;
}

class Merger {
 public:
  Report merge(std::span<const std::string> files) {
    for (const std::string& file : files) load(file);
    std::ranges::sort(
        saved_, {}, [](const SavedReport& each) { return std::tie(each.report.settings.shard, each.file); });
    for (SavedReport& saved : saved_) {
      if (saved.report.settings.shards == 1) {
        add_whole(std::move(saved));
      } else {
        add_shard(std::move(saved));
      }
    }
    unite_sets();
    return finish();
  }

 private:
  void complain(std::string message, std::vector<std::string> help = {}) {
    gaps_.push_back(
        {.cause = Gap::Cause::kInvalidInput, .message = std::move(message), .help = std::move(help)});
  }

  void load(const std::string& file) {
    const Result<std::string> text = read_stream(file);
    if (!text) return complain(text.error().message);
    if (Result<Report> report = read_json(*text)) {
      saved_.push_back({file, std::move(*report)});
    } else {
      complain(fmt::format("`{}` {}", file, report.error().message));
      if (std::optional<Report> part = salvage_json(*text)) saved_.push_back({file, std::move(*part)});
    }
  }

  void add_whole(SavedReport saved) {
    Report& report = saved.report;
    // An earlier merge of nothing but bad files has no run, and one of several runs has gaps of its own.
    const bool has_no_run = report.command.empty() && report.runs.empty() && report.findings.empty();
    if (has_no_run || !report.runs.empty()) gaps_.insert(gaps_.end(), report.gaps.begin(), report.gaps.end());
    if (has_no_run && !report.gaps.empty()) return;
    for (Report& run : runs_of(std::move(report))) add_run(saved.file, std::move(run));
  }

  void add_run(const std::string& file, Report run) {
    const std::pair key(run.command, render_json(run));
    const auto [entry, is_new] = runs_.emplace(key, SavedReport{file, std::move(run)});
    if (!is_new) complain(fmt::format("`{}` repeats the run in `{}`", file, entry->second.file));
  }

  void add_shard(SavedReport shard) {
    const u32 number = shard.report.settings.shard;
    for (ShardSet& set : sets_) {
      SavedReport moved = shard;
      move_to_folder(moved.report, first_of(set).report.folder);
      if (!difference_between(moved.report, first_of(set).report).empty()) continue;
      if (const auto [entry, is_new] = set.try_emplace(number, moved); !is_new) {
        complain(fmt::format("shard {} of {} is repeated, in `{}` and `{}`", number,
                             shard.report.settings.shards, entry->second.file, shard.file));
        add_repeat(entry->second.report, std::move(moved.report));
      }
      return;
    }
    sets_.emplace_back().emplace(number, std::move(shard));
  }

  // The larger set that an incomplete one was probably meant to be a part of, or null.
  const ShardSet* intended_for(const ShardSet& set) const {
    const std::span larger(sets_.data(), &set);
    const auto same_command =
        std::ranges::find(larger, first_of(set).report.command,
                          [](const ShardSet& each) { return first_of(each).report.command; });
    if (same_command != larger.end()) return &*same_command;
    return set.size() == 1 && !larger.empty() ? larger.data() : nullptr;
  }

  void name_faults_of(const ShardSet& set) {
    const ShardSet* intended = intended_for(set);
    if (intended == nullptr) {
      const SavedReport& first = first_of(set);
      return complain(fmt::format("{} from the run of `{}` in `{}`", missing_shards(set),
                                  first.report.command, first.file),
                      {"give `warpsan report` the report of every shard, in one command"});
    }
    const SavedReport& other = first_of(*intended);
    for (auto [number, shard] : set) {
      move_to_folder(shard.report, other.report.folder);
      complain(fmt::format("`{}` is a shard of another run than `{}`: {}", shard.file, other.file,
                           difference_between(shard.report, other.report)));
    }
  }

  void unite_sets() {
    std::ranges::stable_sort(sets_, std::greater(), &ShardSet::size);
    for (const ShardSet& set : sets_) {
      if (!is_whole(set)) name_faults_of(set);
    }
    for (ShardSet& set : sets_) {
      std::vector<Report> shards;
      for (auto& [number, shard] : set) shards.push_back(std::move(shard.report));
      add_run(first_of(set).file, unite_shards(std::move(shards)));
    }
  }

  Report finish() {
    std::vector<Report> runs;
    for (auto& [key, run] : runs_) {
      for (Gap& gap : std::exchange(run.report.gaps, {})) {
        if (runs_.size() > 1 && gap.process.empty()) gap.process = run.report.command;
        gaps_.push_back(std::move(gap));
      }
      runs.push_back(std::move(run.report));
    }
    Report whole = side_by_side(std::move(runs));
    whole.gaps = std::move(gaps_);
    put_in_order(whole);
    return whole;
  }

  std::vector<SavedReport> saved_;
  std::vector<ShardSet> sets_;
  std::map<std::pair<std::string, std::string>, SavedReport> runs_;  // by command, and then by all they hold
  std::vector<Gap> gaps_;
};

}  // namespace

Report merge_reports(std::span<const std::string> files) { return Merger().merge(files); }

}  // namespace warpsan::report
