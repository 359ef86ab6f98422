#include "report/suppressions.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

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

bool fits_race(const Suppression& rule, const Finding& finding) {
  const auto width_of = [](const std::string& extent) { return std::ranges::find(kExtents, extent); };
  return (rule.conflict.empty() || rule.conflict == finding.conflict) &&
         (rule.accesses.empty() || rule.accesses == accesses_of(finding)) &&
         (rule.within.empty() || width_of(finding.within) <= width_of(rule.within));
}

// The finding as it is in one of its other kernels, as far as that is known.
Finding as_in_kernel(Finding finding, const std::string& kernel) {
  for (SourceLocation& site : finding.sites) {
    if (!site.stack.empty() && site.stack.back().function == finding.kernel)
      site.stack.back().function = kernel;
  }
  finding.kernel = kernel;
  return finding;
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
  const auto is_in_file = [&](const std::string& pattern, const Frame& frame) {
    return fits_pattern(pattern, report.shown_path(frame)) || fits_pattern(pattern, frame.file) ||
           fits_pattern("*/" + pattern, frame.file);
  };
  const auto fits_file = [&](const std::string& pattern) {
    return has_frame(finding, [&](const Frame& frame) { return is_in_file(pattern, frame); });
  };
  const auto fits_library = [&](const std::string& pattern) {
    const Frame* const entry = library_entry(finding);
    return entry != nullptr && is_in_file(pattern, *entry);
  };
  return rule.kind.value_or(finding.kind) == finding.kind && fits_race(rule, finding) &&
         std::ranges::all_of(rule.kernels, fits_kernel) &&
         std::ranges::all_of(rule.functions, fits_function) && std::ranges::all_of(rule.files, fits_file) &&
         std::ranges::all_of(rule.libraries, fits_library) && (rule.code.empty() || fits_code(rule, finding));
}

bool Suppressor::fits_code(const Suppression& rule, const Finding& finding) {
  std::set<std::pair<std::string, u32>> lines;
  std::multiset<std::string> code;  // of each of those
  for (const SourceLocation& site : finding.sites) {
    const std::string own = blamed_code(site, sources_);
    if (own.empty() || std::ranges::count(rule.code, own) == 0) return false;
    if (lines.emplace(blamed_frame(site)->file, blamed_frame(site)->line).second) code.insert(own);
  }
  if (finding.kind != Kind::kDataRace) return !lines.empty();
  // A rule for the race of two lines says nothing of either line's race with itself.
  const std::multiset<std::string> listed(rule.code.begin(), rule.code.end());
  if (listed.size() > 1 && lines.size() < 2) return false;
  // In format 1, one `code` line serves for two lines that read the same.
  return (rule.format == 1 && listed.size() == 1) || std::ranges::includes(listed, code);
}

std::optional<Finding> Suppressor::remainder_of(const Finding& finding, const Report& report,
                                                const std::function<void(const Suppression&)>& on_match) {
  const auto is_matched = [&](const Finding& one) {
    bool has_match = false;
    for (const Suppression& rule : rules_) {
      if (!matches(rule, one, report)) continue;
      on_match(rule);
      has_match = true;
    }
    return has_match;
  };
  Finding rest = finding;
  std::erase_if(rest.other_kernels,
                [&](const std::string& kernel) { return is_matched(as_in_kernel(finding, kernel)); });
  if (!is_matched(finding)) return rest;
  if (rest.other_kernels.empty()) return std::nullopt;
  const std::string kernel = rest.other_kernels.extract(rest.other_kernels.begin()).value();
  rest.notes.push_back(
      fmt::format("the details are from `{}`, where this is suppressed; `{}` has it too, on the same lines",
                  finding.kernel, kernel));
  return as_in_kernel(std::move(rest), kernel);
}

bool Suppressor::suppresses(const Finding& finding, const Report& report) {
  return !remainder_of(finding, report, [](const Suppression&) {});
}

void Suppressor::apply(Report& report) {
  for (const Suppression& rule : rules_) report.suppressions.try_emplace(rule.name);
  for (const Finding& finding : std::exchange(report.findings, {})) {
    std::optional<Finding> rest = remainder_of(finding, report, [&](const Suppression& rule) {
      report.suppressions[rule.name].insert(summary_of(finding, report));
    });
    const bool has_ended_launch = !finding.waiters.empty() && !(finding.rerun && finding.rerun->is_needed);
    if (rest) {
      report.findings.push_back(std::move(*rest));
    } else if (has_ended_launch) {
      report.gaps.push_back(unfinished_launch(finding));
    }
  }
}

std::string accesses_of(const Finding& finding) {
  std::multiset<std::string> types;
  for (const SourceLocation& site : finding.sites) {
    if (site.access) types.insert(site.access->type);
  }
  return fmt::format("{}", fmt::join(types, " "));
}

const Frame* library_entry(const Finding& finding) {
  const auto from_entry = [](const SourceLocation& site) -> std::span<const Frame> {
    const auto caller = std::ranges::find_if(site.stack, &Frame::is_users);
    if (caller == site.stack.begin() || !std::prev(caller)->library) return {};
    return {std::prev(caller), site.stack.end()};
  };
  if (finding.sites.empty()) return nullptr;
  const std::span<const Frame> first = from_entry(finding.sites.front());
  const auto is_in_same_call = [&](const SourceLocation& site) {
    const std::span<const Frame> own = from_entry(site);
    return !own.empty() && own[0].file == first[0].file &&
           std::ranges::equal(own.subspan(1), first.subspan(1));
  };
  return !first.empty() && std::ranges::all_of(finding.sites, is_in_same_call) ? first.data() : nullptr;
}

}  // namespace warpsan::report
