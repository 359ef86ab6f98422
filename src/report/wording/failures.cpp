#include "report/wording/failures.h"

#include <fmt/format.h>

#include <map>

#include "report/wording/names.h"
#include "source/host_stack.h"

namespace warpsan::report {

using machine::Failure;

Finding describe_assertion(const LaunchInfo& launch, const Failure& failure) {
  return {.kind = Kind::kFailedAssertion,
          .kernel = launch.program->name,
          .message = failure.kind == Failure::Kind::kTrap ? "the kernel traps under some schedules"
                                                          : "an assertion fails under some schedules",
          .sites = {failure_site(launch, failure)}};
}

Gap gap_for(const LaunchInfo& launch, const Failure& failure) {
  Gap gap{.cause = failure.kind == Failure::Kind::kLimit ? Gap::Cause::kLimit : Gap::Cause::kUnsupported,
          .message = fmt::format("{}, in `{}`", failure.message, launch.program->name),
          .site = failure_site(launch, failure)};
  if (failure.kind == Failure::Kind::kMisuse) gap.cause = Gap::Cause::kProgramFailed;
  if (failure.kind == Failure::Kind::kStepLimit) {
    gap.cause = Gap::Cause::kLimit;
    gap.help = {"if the loop is meant to run this long, raise `--max-steps`"};
  }
  return gap;
}

Gap gap_for_uncounted_registers(const LaunchInfo& launch, const std::string& why) {
  return {
      .cause = Gap::Cause::kUnsupported,
      .message = fmt::format("a launch of `{}` depends on its registers, which cannot be counted: {}",
                             launch.program->name, why),
      .site = source::host_site(launch.host_stack, "launched here"),
      .help =
          {"put machine code for the device into the program, as `nvcc -arch=sm_NN` does; or give warpsan a "
           "toolkit as new as the program's, with `--nvcc` or `warpsan setup`"},
      .notes = {"it ran as if there were always enough, so a GPU may refuse it, or hang"}};
}

Gap describe_interruption(const LaunchInfo& launch, const std::vector<Where>& positions) {
  Gap gap{.cause = Gap::Cause::kProgramFailed,
          .message = fmt::format("a launch of `{}` was interrupted", launch.program->name)};
  if (positions.empty()) return gap;
  std::map<Pc, std::vector<Where>> by_position;
  for (const Where& where : positions) by_position[where.pc].push_back(where);
  std::map<std::string, std::vector<Where>> by_line;
  for (const auto& [pc, paths] : by_position) {
    std::vector<Where>& group = by_line[line_of(launch, pc, positions[0].pc)];
    group.insert(group.end(), paths.begin(), paths.end());
  }
  for (const auto& [line, paths] : by_line) {
    constexpr size_t kMostNamed = 8;
    std::vector<std::string> names;
    for (const Where& where : std::span(paths).first(std::min(paths.size(), kMostNamed)))
      names.push_back(who(launch, where));
    if (paths.size() > kMostNamed) names.push_back(fmt::format("and {} more", paths.size() - kMostNamed));
    gap.notes.push_back(fmt::format("on {}: {}", line, fmt::join(names, "; ")));
  }
  gap.site = site_at(launch, positions[0], fmt::format("{} was here", who(launch, positions[0])));
  return gap;
}

SourceLocation failure_site(const LaunchInfo& launch, const Failure& failure) {
  return site_at(launch, failure.where, fmt::format("reached by {}", who(launch, failure.where)));
}

}  // namespace warpsan::report
