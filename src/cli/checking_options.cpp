#include "cli/checking_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <regex>

#include "support/core_share.h"
#include "support/devices.h"
#include "support/launch_filter.h"
#include "support/schedule.h"

namespace warpsan::cli {
namespace {

std::string check_decimal(std::string& text) {
  u64 value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    return fmt::format("`{}` is not a whole number from 0 to 2^64 - 1", text);
  }
  text = std::to_string(value);
  return "";
}

void declare_device(CLI::App& app, RunOptions& options) {
  Settings& settings = options.settings;
  std::map<std::string, u32> devices;
  for (const KnownDevice& device : kKnownDevices)
    devices[fmt::format("sm_{}", device.architecture)] = device.architecture;
  const auto choose = [devices, &options](const std::string& name) {
    options.settings.architecture = devices.at(name);
    options.is_device_chosen = true;
  };
  app.add_option_function<std::string>(
         "--device", choose, "the GPU to model; the default is sm_90, or a newer one if the program needs it")
      ->check(CLI::IsMember(devices).description(""))
      ->type_name("sm_XX");
  app.add_option("--sms", settings.multiprocessors, "its number of multiprocessors")
      ->transform(decimal())
      ->check(CLI::Range(1U, kMostMultiprocessors).description(""))
      ->type_name("N");
  app.add_option("--device-memory", settings.memory_bytes, "its memory, as in 512M or 8G")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(u64{1}, kMostDeviceMemory).description(""))
      ->type_name("BYTES");
}

void declare_selection(CLI::App& app, Selection& selection) {
  const CLI::Validator is_filter(
      [](const std::string& text) {
        const Result<bool> checked = filter_matches(text, "");
        return checked ? "" : checked.error().message;
      },
      "");
  repeatable(
      app.add_option("--kernel-name", selection.kernels,
                     "check only these kernels: kne=NAME, kns=PART, regex=PATTERN, or a part of the name"))
      ->check(is_filter)
      ->type_name("FILTER");
  repeatable(
      app.add_option("--kernel-name-exclude", selection.excluded_kernels, "run these kernels unchecked"))
      ->check(is_filter)
      ->type_name("FILTER");
  app.add_option("--launch-skip", selection.skip, "run this many of the matching launches unchecked first")
      ->transform(decimal())
      ->type_name("N");
  app.add_option("--launch-count", selection.count, "then check only this many")
      ->transform(decimal())
      ->type_name("N");
}

// These choose among things that warpsan always does, so that a compute-sanitizer job may keep them.
void declare_for_compute_sanitizer(CLI::App& app) {
  app.add_option("--tool")
      ->check(CLI::IsMember({"memcheck", "racecheck", "initcheck", "synccheck"}))
      ->group("");
  app.add_option("--target-processes")->check(CLI::IsMember({"all", "application-only"}))->group("");
  app.add_option("--racecheck-report")->check(CLI::IsMember({"hazard", "analysis", "all"}))->group("");
}

void choose_shard(const std::string& text, Settings& settings) {
  std::smatch parts;
  const bool has_shape = std::regex_match(text, parts, std::regex("([0-9]{1,6})/([0-9]{1,6})"));
  const u32 shard = has_shape ? std::stoi(parts[1]) : 0;
  settings.shards = has_shape ? std::stoi(parts[2]) : 0;
  if (settings.shards == 0 || shard > settings.shards)
    throw CLI::ValidationError(
        fmt::format("`--shard {}` is not one of N shares; write one such as 2/4", text));
  // Some job schedulers count from 0.
  settings.shard = shard == 0 ? settings.shards : shard;
}

void choose_schedules(std::string text, Settings& settings) {
  settings.auto_schedules = text == "auto";
  if (settings.auto_schedules) return;
  if (!check_decimal(text).empty() || std::stoull(text) > kMostSchedules)
    throw CLI::ValidationError(fmt::format(
        "`--schedules {}` is neither `auto` nor a whole number from 0 to {}", text, kMostSchedules));
  settings.schedules = std::stoull(text);
}

void declare_schedules(CLI::App& app, Settings& settings) {
  app.add_option("--seed", settings.seed, "the base schedule; the default is 0")
      ->transform(decimal())
      ->type_name("N");
  settings.auto_schedules = true;
  CLI::Option* schedules =
      app.add_option_function<std::string>(
             "--schedules", [&](const std::string& text) { choose_schedules(text, settings); },
             "rerun each launch under N other schedules; the default, auto, tries a few where threads "
             "contend")
          ->type_name("auto|N");
  app.add_option_function<std::string>(
         "--shard", [&](const std::string& text) { choose_shard(text, settings); },
         "take one share of the schedules; `warpsan report` merges them")
      ->needs(schedules)
      ->type_name("I/N");
  app.add_option("--replay", settings.replay, "repeat the schedule that a finding names")->type_name("TOKEN");
}

// The token takes the place of the options that found it, which may stay on the command line.
Result<void> take_token(Settings& settings) {
  return read_token(settings.replay).map([&](const Token& token) {
    settings.seed = token.seed;
    settings.schedules = 0;
    settings.auto_schedules = false;
    settings.shard = settings.shards = 1;
  });
}

// These are left out of the help. See docs/development.md.
void declare_for_developers(CLI::App& app, Settings& settings) {
  app.add_flag_callback("--dev-no-checks", [&] { settings.has_checks = false; })->group("");
  app.add_flag("--dev-random-walks", settings.walks_at_random)->group("");
  app.add_option("--dev-parallel-from", settings.fewest_parallel_blocks)->transform(decimal())->group("");
}

}  // namespace

CLI::Validator decimal() { return {check_decimal, ""}; }

void declare_reporting(CLI::App& app, RunOptions& options) {
  app.add_option("--json", options.json, "write the report as JSON too")->type_name("FILE");
  app.add_option("--html", options.html, "write the report as a web page too")->type_name("FILE");
  app.add_option("--sarif", options.sarif, "write the report as SARIF too")->type_name("FILE");
  repeatable(app.add_option("--suppressions", options.suppressions,
                            "leave out the findings that it lists; may be repeated"))
      ->type_name("FILE");
  app.add_option("--gen-suppressions", options.new_suppressions, "write a suppression for each error")
      ->type_name("FILE");
  app.add_option("--log-file", options.log_file, "write the text there instead of to standard error")
      ->type_name("FILE");
  app.add_option("--error-exitcode", options.error_exit_code,
                 "the status in place of 66; 0 keeps the program's own")
      ->transform(decimal())
      ->check(CLI::Range(0, 255).description(""))
      ->type_name("N");
}

void declare_checking(CLI::App& app, RunOptions& options) {
  const auto choose_model = [&](const std::string& name) {
    options.settings.model = name == "its" ? Model::kIts : Model::kLockstep;
    options.settings.is_model_chosen = true;
  };
  const auto choose_vectors = [&](const std::string& name) {
    const std::optional<VectorTarget> target = vector_target_named(name);
    if (!target || *target > best_vector_target()) {
      throw CLI::ValidationError(fmt::format("`{}` is not a vector target that this processor runs", name));
    }
    options.settings.vector_target = *target;
  };
  app.option_defaults()->take_last();
  app.add_option_function<std::string>("--model", choose_model,
                                       "its (Volta and later; the default), or lockstep (before it)")
      ->check(CLI::IsMember({"its", "lockstep"}).description(""))
      ->type_name("its|lockstep");
  declare_device(app, options);
  app.add_flag("--strict", options.settings.strict, "report notes as errors");
  declare_schedules(app, options.settings);
  declare_selection(app, options.settings.selection);
  declare_for_compute_sanitizer(app);
  constexpr u32 kMostJobs = 1024;
  options.settings.jobs = std::min(available_cores(), kMostJobs);
  options.settings.shares_cores = true;
  app.add_option("--jobs", options.settings.jobs, "host threads; the default is a fair share of the cores")
      ->each([&](const std::string&) { options.settings.shares_cores = false; })
      ->transform(decimal())
      ->check(CLI::Range(1U, kMostJobs).description(""))
      ->type_name("N");
  declare_reporting(app, options);
  app.add_option("--save-launch", options.launch_file,
                 "save the first launch with a fault, for `warpsan launch` to rerun")
      ->each([&](const std::string& path) { options.settings.saves_launch = !path.empty(); })
      ->type_name("FILE");
  app.add_option("--max-steps", options.settings.max_steps,
                 "give a launch up after this many steps with no thread ending")
      ->transform(decimal())
      ->type_name("N");
  app.add_option("--host-timeout", options.settings.host_timeout_seconds,
                 "how long a stuck kernel waits for the host; the default is 60")
      ->transform(decimal())
      ->check(CLI::Range(1U, kMostSeconds).description(""))
      ->type_name("SECONDS");
  app.add_option_function<std::string>("--vector-target", choose_vectors,
                                       "the host's instructions; never changes a result")
      ->type_name("portable|avx2|avx512");
  declare_for_developers(app, options.settings);
}

CLI::Option* repeatable(CLI::Option* option) { return option->take_all()->allow_extra_args(false); }

Result<void> parse_arguments(CLI::App& app, std::span<const std::string> arguments,
                             std::optional<std::string>& help) {
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    help = app.help();
  } catch (const CLI::ParseError& error) {
    return invalid(error.what());
  }
  return {};
}

Result<void> parse_with(CLI::App& app, std::span<const std::string> arguments, RunOptions& options) {
  if (Result<void> parsed = parse_arguments(app, arguments, options.help); !parsed || options.help)
    return parsed;
  if (options.settings.selection.kernels.size() > kMostKernelFilters)
    return invalid(
        fmt::format("`--kernel-name` may be given {} times; join some in a `regex=`", kMostKernelFilters));
  if (options.settings.auto_schedules && options.settings.shards > 1 && options.settings.replay.empty())
    return invalid("`--shard` divides a number of schedules; give one, as in `--schedules 1000`");
  return options.settings.replay.empty() ? Result<void>() : take_token(options.settings);
}

}  // namespace warpsan::cli
