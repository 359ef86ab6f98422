#include "check/failures.h"

#include <fmt/format.h>

#include <map>

namespace warpsan::check {

using machine::Failure;

bool is_assertion(const Failure& failure) {
  return failure.kind == Failure::Kind::kTrap || failure.kind == Failure::Kind::kAssertion;
}

report::Finding describe_assertion(const LaunchInfo& launch, const Failure& failure) {
  report::Finding finding =
      launch.finding(report::Kind::kFailedAssertion, report::Severity::kError,
                     failure.kind == Failure::Kind::kTrap ? "the kernel traps under some schedules"
                                                          : "an assertion fails under some schedules");
  finding.sites = {failure_site(launch, failure)};
  return finding;
}

report::Gap gap_for(const LaunchInfo& launch, const Failure& failure) {
  report::Gap gap{.cause = failure.kind == Failure::Kind::kLimit ? report::Gap::Cause::kLimit
                                                                 : report::Gap::Cause::kUnsupported,
                  .message = fmt::format("{}, in `{}`", failure.message, launch.program->name),
                  .site = failure_site(launch, failure)};
  if (failure.kind == Failure::Kind::kMisuse) gap.cause = report::Gap::Cause::kProgramFailed;
  if (failure.kind == Failure::Kind::kStepLimit) {
    gap.cause = report::Gap::Cause::kLimit;
    gap.help = {"if the loop is meant to run this long, raise `--max-steps`"};
  }
  return gap;
}

report::Gap describe_interruption(const LaunchInfo& launch, const std::vector<Where>& positions) {
  report::Gap gap{.cause = report::Gap::Cause::kProgramFailed,
                  .message = fmt::format("a launch of `{}` was interrupted", launch.program->name)};
  if (positions.empty()) return gap;
  std::map<Pc, std::vector<Where>> by_position;
  for (const Where& where : positions) by_position[where.pc].push_back(where);
  std::map<std::string, std::vector<Where>> by_line;
  for (const auto& [pc, paths] : by_position) {
    std::vector<Where>& group = by_line[launch.line_of(pc, positions[0].pc)];
    group.insert(group.end(), paths.begin(), paths.end());
  }
  for (const auto& [line, paths] : by_line) {
    constexpr size_t kMostNamed = 8;
    std::vector<std::string> names;
    for (const Where& where : std::span(paths).first(std::min(paths.size(), kMostNamed)))
      names.push_back(launch.who(where));
    if (paths.size() > kMostNamed) names.push_back(fmt::format("and {} more", paths.size() - kMostNamed));
    gap.notes.push_back(fmt::format("on {}: {}", line, fmt::join(names, "; ")));
  }
  gap.site = launch.site(positions[0], fmt::format("{} was here", launch.who(positions[0])));
  return gap;
}

source::SourceLocation failure_site(const LaunchInfo& launch, const Failure& failure) {
  return launch.site(failure.where, fmt::format("reached by {}", launch.who(failure.where)));
}

}  // namespace warpsan::check
