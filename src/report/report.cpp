#include "report/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <tuple>

#include "report/typography.h"
#include "report/wire.h"
#include "source/names.h"

namespace warpsan::report {
namespace {

namespace fs = std::filesystem;

// Each key ends with the encoded whole, so only true repeats compare equal. Paths count as they are shown, so
// that the order is the same in every checkout, and for a report that was saved.
auto key_of(Finding finding, const Report& report) {
  for_each_frame(finding, [&](Frame& frame) { frame.file = report.shown_path(frame); });
  std::vector<std::pair<std::string, u32>> places;
  for (const SourceLocation& site : finding.sites) {
    if (const Frame* frame = blamed_frame(site)) places.emplace_back(frame->file, frame->line);
  }
  finding.count = 0;
  // A race with a story is the likeliest root of the others, and what follows from it comes next.
  const int standing = !finding.rerun ? 2 : (finding.kind == Kind::kDataRace ? 0 : 1);
  return std::tuple(finding.severity, standing, finding.process, places, finding.kind, finding.message,
                    finding.run, wire::encode(wire::FindingRecord{0, finding}));
}

auto key_of(const Gap& gap) { return std::tuple(gap.cause, gap.process, gap.message, wire::encode(gap)); }

void merge_repeats(std::vector<Finding>& findings, const Report& report) {
  std::map<decltype(key_of(Finding{}, report)), Finding> sorted;
  for (const Finding& finding : findings) {
    const auto [place, is_new] = sorted.try_emplace(key_of(finding, report), finding);
    if (!is_new) place->second.count += finding.count;
  }
  findings.clear();
  for (auto& [key, finding] : sorted) findings.push_back(std::move(finding));
}

// Leaves at most one rerun for each finding, on the base schedule's description if there is one.
void unite_reruns(std::vector<Finding>& findings, const Report& report) {
  using Identity = std::tuple<u32, std::string, std::string>;
  std::map<Identity, Finding> shown;
  const auto rank = [&](const Finding& finding) {
    return std::tuple(finding.rerun->launch, finding.rerun->schedule, key_of(finding, report));
  };
  std::vector<Finding> united;
  for (Finding& finding : findings) {
    if (finding.rerun) {
      const auto [entry, is_new] =
          shown.try_emplace({finding.run, finding.process, identity_of(finding)}, finding);
      const Finding known = entry->second;
      if (!is_new && rank(finding) < rank(known)) entry->second = finding;
      add_kernels(entry->second, known);
      add_kernels(entry->second, finding);
      if (finding.rerun->is_needed) continue;
      finding.rerun.reset();
    }
    united.push_back(std::move(finding));
  }
  merge_repeats(united, report);
  for (Finding& finding : united) {
    if (auto other = shown.extract({finding.run, finding.process, identity_of(finding)})) {
      add_kernels(finding, other.mapped());
      finding.rerun = std::move(other.mapped().rerun);
      finding.rerun->is_needed = false;
    }
  }
  for (auto& [identity, finding] : shown) united.push_back(std::move(finding));
  findings = std::move(united);
}

std::string quoted_for_shell(const std::string& argument) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || std::string_view("%+,-./:=@_").find(c) != std::string::npos;
  };
  if (!argument.empty() && std::ranges::all_of(argument, plain)) return argument;
  return fmt::format("'{}'", replace_all(argument, "'", "'\\''"));
}

}  // namespace

u64 Report::count(Severity severity) const {
  return static_cast<u64>(std::ranges::count(findings, severity, &Finding::severity));
}

Verdict Report::verdict() const {
  if (count(Severity::kError) > 0) return Verdict::kFindings;
  if (!gaps.empty()) return Verdict::kIncomplete;
  return settings.gpu.is_on ? Verdict::kScreened : Verdict::kClean;
}

std::string Report::shown_path(const Frame& frame) const {
  if (is_saved) return frame.file;
  if (frame.library) return std::string(source::header_name(frame.file));
  std::error_code error;
  for (const fs::path& spelling : {fs::path(frame.file), fs::canonical(frame.file, error)}) {
    const fs::path relative = spelling.lexically_relative(folder);
    if (!relative.empty() && *relative.begin() != "..") return relative;
  }
  return frame.file;
}

std::string_view name_of(Verdict verdict) {
  if (verdict == Verdict::kClean) return "clean";
  if (verdict == Verdict::kScreened) return "screened";
  return verdict == Verdict::kFindings ? "findings" : "incomplete";
}

std::string_view name_of(Model model) { return model == Model::kLockstep ? "lockstep" : "its"; }

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::optional<ProgramStatus> worse_of(std::optional<ProgramStatus> first,
                                      std::optional<ProgramStatus> second) {
  return !second || (first && first->exit_code != 0) ? first : second;
}

void unite_suppressions(Report& whole, const Report& part) {
  for (const auto& [rule, matched] : part.suppressions)
    whole.suppressions[rule].insert(matched.begin(), matched.end());
}

void for_each_frame(SourceLocation& site, const std::function<void(Frame&)>& visit) {
  std::ranges::for_each(site.stack, visit);
  std::ranges::for_each(site.host_stack, visit);
}

void for_each_frame(Finding& finding, const std::function<void(Frame&)>& visit) {
  for (SourceLocation& site : finding.sites) for_each_frame(site, visit);
  for (Step& step : finding.timeline) visit(step.place);
  if (!finding.rerun) return;
  for (Step& step : finding.rerun->story) visit(step.place);
}

void put_in_order(Report& report) {
  unite_reruns(report.findings, report);
  merge_repeats(report.findings, report);

  std::map<decltype(key_of(Gap{})), Gap> gaps;
  for (const Gap& gap : report.gaps) gaps.try_emplace(key_of(gap), gap);
  report.gaps.clear();
  for (auto& [key, gap] : gaps) report.gaps.push_back(std::move(gap));
}

bool same_gap(const Gap& a, const Gap& b) { return a.message == b.message && key_of(a) == key_of(b); }

std::string command_line(const std::vector<std::string>& arguments) {
  std::vector<std::string> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), quoted_for_shell);
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace warpsan::report
