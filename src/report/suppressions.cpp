#include "report/suppressions.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "report/files.h"

namespace warpsan::report {
namespace {

// C++ names have brackets of their own.
bool fits_pattern(const std::string& pattern, const std::string& text) {
  const std::string escaped =
      replace_all(replace_all(replace_all(pattern, "\\", "\\\\"), "[", "\\["), "?", "\\?");
  return fnmatch(escaped.c_str(), text.c_str(), 0) == 0;
}

bool has_frame(const Finding& finding, const std::function<bool(const Frame&)>& test) {
  return std::ranges::any_of(finding.sites, [&](const SourceLocation& site) {
    return std::ranges::any_of(site.stack, test) || std::ranges::any_of(site.host_stack, test);
  });
}

std::string summary_of(const Finding& finding, const Report& report) {
  std::set<std::string> places;
  for (const SourceLocation& site : finding.sites) places.insert(place_of(site, report));
  return fmt::format("{} at {}", name_of(finding.kind), fmt::join(places, ", "));
}

Gap unfinished_launch(const Finding& hang) {
  return {.cause = Gap::Cause::kProgramFailed,
          .message =
              fmt::format("a hang in `{}` is suppressed, but the rest of that launch never ran", hang.kernel),
          .process = hang.process};
}

}  // namespace

Result<void> Suppressor::load(const std::string& file) {
  return read_stream(file)
      .and_then([&](const std::string& text) { return parse_suppressions(text, file); })
      .map([&](const std::vector<Suppression>& rules) {
        rules_.insert(rules_.end(), rules.begin(), rules.end());
      });
}

bool Suppressor::matches(const Suppression& rule, const Finding& finding, const Report& report) {
  const auto fits_kernel = [&](const std::string& pattern) { return fits_pattern(pattern, finding.kernel); };
  const auto fits_function = [&](const std::string& pattern) {
    return has_frame(finding, [&](const Frame& frame) { return fits_pattern(pattern, frame.function); });
  };
  const auto fits_file = [&](const std::string& pattern) {
    return has_frame(finding, [&](const Frame& frame) {
      return fits_pattern(pattern, report.shown_path(frame)) || fits_pattern(pattern, frame.file) ||
             fits_pattern("*/" + pattern, frame.file);
    });
  };
  const auto is_listed = [&](const SourceLocation& site) {
    const std::string code = blamed_code(site, sources_);
    return !code.empty() && std::ranges::count(rule.code, code) != 0;
  };
  return rule.kind.value_or(finding.kind) == finding.kind && std::ranges::all_of(rule.kernels, fits_kernel) &&
         std::ranges::all_of(rule.functions, fits_function) && std::ranges::all_of(rule.files, fits_file) &&
         (rule.code.empty() || (!finding.sites.empty() && std::ranges::all_of(finding.sites, is_listed)));
}

bool Suppressor::suppresses(const Finding& finding, const Report& report) {
  return std::ranges::any_of(rules_, [&](const Suppression& rule) { return matches(rule, finding, report); });
}

void Suppressor::apply(Report& report) {
  for (const Suppression& rule : rules_) report.suppressions.try_emplace(rule.name);
  std::erase_if(report.findings, [&](const Finding& finding) {
    bool is_suppressed = false;
    for (const Suppression& rule : rules_) {
      if (!matches(rule, finding, report)) continue;
      report.suppressions[rule.name].insert(summary_of(finding, report));
      is_suppressed = true;
    }
    if (!is_suppressed) return false;
    const bool has_ended_launch = !finding.waiters.empty() && !(finding.rerun && finding.rerun->is_needed);
    if (has_ended_launch) report.gaps.push_back(unfinished_launch(finding));
    return true;
  });
}

}  // namespace warpsan::report
