#include "cli/last_gaps.h"

#include <fmt/core.h>

#include "cli/child.h"
#include "support/schedule.h"

namespace warpsan::cli {
namespace {

using Cause = report::Gap::Cause;

report::Gap unfit_token(const Settings& settings, const report::Exploration& tried) {
  const u64 launch = read_token(settings.replay)->launch;
  const std::string problem =
      tried.launches == 0
          ? fmt::format("it has no launch number {} with the same code, grid, block and model", launch)
          : fmt::format("its schedule no longer brings the finding about in launch {}", launch);
  return {.cause = Cause::kInvalidInput,
          .message = "the replay token does not fit this program: " + problem,
          .help = {"use the source, compiler, options and input that gave the token; after a repair, run "
                   "`--schedules` again"}};
}

std::vector<report::Gap> idle_filters(const Selection& selection, const report::Totals& totals) {
  std::vector<report::Gap> gaps;
  for (size_t index = 0; index < selection.kernels.size(); ++index) {
    if ((totals.used_filters >> index & 1) != 0) continue;
    gaps.push_back({.cause = Cause::kInvalidInput,
                    .message = fmt::format("`--kernel-name {}` matches no kernel that was launched",
                                           selection.kernels[index])});
  }
  if (gaps.empty() && totals.unchecked_launches + totals.screening.launches_without_ptx == totals.launches)
    gaps.push_back({.cause = Cause::kInvalidInput, .message = "the filters leave no launch to check"});
  return gaps;
}

report::Gap no_kernels(const report::Totals& totals) {
  report::Gap gap{.cause = Cause::kProgramFailed,
                  .message = "the program launched no kernel, so nothing was checked",
                  .help = {"if that is as it should be, pass `--allow-no-kernels`"}};
  if (totals.launches == 0) return gap;
  gap.message = "no kernel that the program launched has PTX for this GPU, so nothing was checked";
  gap.help.insert(gap.help.begin(),
                  "build with `-arch=sm_XX` for this GPU, or with `+PTX` in PyTorch's list");
  return gap;
}

}  // namespace

std::vector<report::Gap> last_gaps(const RunOptions& options, const report::Report& report) {
  const Settings& settings = options.settings;
  if (interruption() != 0)
    return {{.cause = Cause::kProgramFailed,
             .message = fmt::format("the run was interrupted by {}", report::signal_name(interruption()))}};
  if (!settings.has_checks)
    return {{.cause = Cause::kInvalidInput, .message = "`--dev-no-checks` turned the checks off"}};
  if (!report.program) return {};

  std::vector<report::Gap> gaps;
  if (!settings.replay.empty() && report.totals.exploration.replayed_launches == 0) {
    gaps = {unfit_token(settings, report.totals.exploration)};
  } else if (report.totals.launches > report.totals.screening.launches_without_ptx) {
    gaps = idle_filters(settings.selection, report.totals);
  } else if (report.gaps.empty() && !options.allow_no_kernels) {
    gaps = {no_kernels(report.totals)};
  }
  if (report.program->signal != 0) {
    gaps.push_back({.cause = Cause::kCrash,
                    .message = fmt::format("the program was killed by {}, so the rest of it was not checked",
                                           report::signal_name(report.program->signal))});
  }
  return gaps;
}

}  // namespace warpsan::cli
