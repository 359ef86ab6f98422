#include "cli/saved_launch.h"

#include <fmt/core.h>

#include "module/saved/launch_file.h"
#include "report/report.h"
#include "report/wire.h"
#include "source/names.h"

namespace warpsan::cli {
namespace {

Result<module::SavedLaunch> description_in(std::string_view file) {
  return module::decode_launch(file, module::LaunchParts::kDescription);
}

std::string tell_of(const module::SavedLaunch& launch, report::LaunchChoice choice, const std::string& path) {
  const std::string which =
      fmt::format("launch {}, of `{}`", launch.number, source::function_name(launch.kernel));
  const char* reason = choice == report::LaunchChoice::kFaulty ? "the first with a fault"
                                                               : "as no launch has a fault by itself";
  return fmt::format("warpsan: saved {}, {}; rerun it with `{}`\n", which, reason,
                     report::command_line({"warpsan", "launch", path}));
}

}  // namespace

Result<std::string> keep_launch(const std::filesystem::path& channel, const ReportFile& destination) {
  for (const report::LaunchChoice choice : {report::LaunchChoice::kFaulty, report::LaunchChoice::kFirst}) {
    const std::optional<std::string> file =
        report::read_file(report::wire::launch_file_path(channel, choice));
    if (!file) continue;
    const Result<module::SavedLaunch> launch = description_in(*file);
    if (!launch) return invalid("the launch to be saved " + launch.error().message);
    return destination.write(*file).map([&] { return tell_of(*launch, choice, destination.path()); });
  }
  return "warpsan: no launch was checked, so none is saved\n";
}

void take_saved_settings(const std::filesystem::path& file, const CLI::App& app, Settings& settings) {
  // The launcher reads the whole file, and reports what is wrong with it.
  const Result<module::SavedLaunch> launch = description_in(report::read_file(file).value_or(""));
  if (!launch) return;
  const auto take_unless = [&](std::initializer_list<const char*> options, auto... fields) {
    if (std::ranges::none_of(options, [&](const char* option) { return app.count(option) != 0; }))
      ((settings.*fields = launch->settings.*fields), ...);
  };
  take_unless({"--model"}, &Settings::model, &Settings::is_model_chosen);
  take_unless({"--device"}, &Settings::architecture);
  take_unless({"--sms"}, &Settings::multiprocessors);
  take_unless({"--device-memory"}, &Settings::memory_bytes);
  take_unless({"--strict"}, &Settings::strict);
  take_unless({"--max-steps"}, &Settings::max_steps);
  take_unless({"--seed", "--replay"}, &Settings::seed);
  take_unless({"--schedules", "--replay"}, &Settings::schedules, &Settings::auto_schedules);
  take_unless({"--seed", "--schedules", "--replay"}, &Settings::replay);
}

}  // namespace warpsan::cli
