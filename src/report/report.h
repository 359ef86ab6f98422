// All that one run of `warpsan` learned. The text and JSON renderers show the same Report.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/diagnostic.h"
#include "support/settings.h"

namespace warpsan::report {

enum class Verdict : u8 { kClean, kScreened, kFindings, kIncomplete };

struct ProgramStatus {
  int exit_code = 0;  // as a shell gives it: 128 plus the number of a fatal signal
  int signal = 0;
};

struct Report {
  std::string command;           // what was checked, spelled as findings name their process
  std::filesystem::path folder;  // paths below it are shown relative to it
  Settings settings;
  std::optional<ProgramStatus> program;  // nothing if it never started
  Totals totals;
  std::vector<Finding> findings;
  std::vector<Gap> gaps;
  std::set<std::string> unexplored;   // kernels that `--schedules` could not rerun, and why
  std::set<std::string> over_budget;  // kernels for which `--schedules auto` could not afford all its reruns
  std::map<std::string, std::set<std::string>> suppressions;  // for each rule, what it left out
  // If several runs were merged, each of them less its findings and gaps. The fields above sum them up.
  std::vector<Report> runs;
  bool is_saved = false;  // it was read from JSON, so its paths are already as they are shown

  const Report& run_of(const Finding& finding) const { return runs.empty() ? *this : runs.at(finding.run); }
  u64 count(Severity severity) const;
  Verdict verdict() const;
  // A frame's file, free of anything particular to this machine where that is possible.
  std::string shown_path(const Frame& frame) const;
};

std::string_view name_of(Verdict verdict);
std::string_view name_of(Model model);
std::string signal_name(int signal);

// The first that is a failure, or else any of a program that started.
std::optional<ProgramStatus> worse_of(std::optional<ProgramStatus> first,
                                      std::optional<ProgramStatus> second);

void unite_suppressions(Report& whole, const Report& part);

void for_each_frame(SourceLocation& site, const std::function<void(Frame&)>& visit);
void for_each_frame(Finding& finding, const std::function<void(Frame&)>& visit);

// Merges repeats and sorts, errors first, so that the order in which processes reported leaves no trace.
// Of the reruns that show one finding the earliest is kept, so it makes no difference who ran which.
void put_in_order(Report& report);

bool same_gap(const Gap& a, const Gap& b);

// The arguments as one line that a shell would split back into them.
std::string command_line(const std::vector<std::string>& arguments);

}  // namespace warpsan::report
