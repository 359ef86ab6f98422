#include "cli/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "cli/checking_options.h"
#include "cli/device_choice.h"
#include "cli/help.h"

namespace warpsan::cli {
namespace {

constexpr const char* kFooter =
    R"(These go to nvcc, in its own spellings: -D -U -I -l -L -O -G -std= -arch= -rdc=
The defaults are -std=c++17 -lineinfo and the device's -arch. An -arch below sm_70 selects --model lockstep.

Examples:
  warpsan run -I include app.cu -- --size 64
  warpsan run --schedules 200 --html report.html ./app
  warpsan run --json report.json ctest -j4

Exit status: 66 if an error was found; 125 if not everything could be checked; else the program's own.)";

void declare_gpu(CLI::App& app, GpuSettings& gpu) {
  CLI::Option* on =
      app.add_flag("--gpu", gpu.is_on, "screen on a real GPU, and judge the suspects on the CPU");
  for (const char* other : {"--schedules", "--replay", "--device", "--sms", "--device-memory"})
    on->excludes(other);
  app.add_flag("--provoke", gpu.provokes,
               "rerun a racy launch there with delays, and count the changed results")
      ->needs(on);
  const auto add_seconds = [&](const char* name, u32& seconds, const char* help) {
    app.add_option(name, seconds, help)
        ->needs(on)
        ->transform(decimal())
        ->check(CLI::Range(1U, kMostSeconds).description(""))
        ->type_name("SECONDS");
  };
  add_seconds("--gpu-timeout", gpu.stuck_seconds,
              "stop a launch that gets nowhere for this long; the default is 4");
  add_seconds("--judge-timeout", gpu.judge_seconds,
              "give up judging a launch after this long; the default is 60");
}

void declare(CLI::App& app, RunOptions& options, std::vector<std::string>& nvcc_flags) {
  app.description("Runs a CUDA program on the CPU, and reports its races and hangs.");
  set_usages(app, {"run [OPTIONS] FILE.cu... [-- ARGUMENTS]", "run [OPTIONS] PROGRAM [ARGUMENTS]"});
  app.footer(kFooter);
  declare_checking(app, options);
  declare_gpu(app, options.settings.gpu);
  app.add_flag("--allow-no-kernels", options.allow_no_kernels, "let a run with no launch pass");
  app.add_option("--nvcc", options.build.nvcc, "the compiler to use")->type_name("PATH");
  repeatable(app.add_option("--nvcc-flag", nvcc_flags, "any other flag for nvcc; may be repeated"))
      ->type_name("FLAG");
}

// Sorts the arguments into ours, nvcc's, the input files and the program's.
class Sorter {
 public:
  Sorter(std::span<const std::string> arguments, const CLI::App& app, RunOptions& options)
      : rest_(arguments), app_(app), options_(options) {}

  std::vector<std::string> ours;
  std::string architecture;

  Result<void> run() {
    while (!rest_.empty() && rest_[0] != "--") {
      const std::string argument = take();
      if (argument.starts_with('-') && argument.size() > 1) {
        if (Result<void> sorted = sort_option(argument); !sorted) return sorted;
      } else if (is_source(argument) || is_compiled(argument)) {
        options_.build.inputs.push_back(argument);
      } else if (options_.build.inputs.empty()) {
        options_.command.push_back(argument);
        break;
      } else {
        return invalid(
            fmt::format("`{}` is not a file to compile; put `--` before the program's arguments", argument));
      }
    }
    if (!rest_.empty() && rest_[0] == "--") take();
    options_.command.insert(options_.command.end(), rest_.begin(), rest_.end());
    return {};
  }

 private:
  std::string take() { return std::exchange(rest_, rest_.subspan(1))[0]; }

  Result<void> sort_option(const std::string& argument) {
    static const std::regex kForNvcc(
        "(-[DUIlL])(.*)|(-std|-arch|-rdc)(?:=(.*))?|(-O[0-3s]?|-G|-g|-lineinfo)");
    std::smatch parts;
    if (argument == "-lineinfo") return {};
    if (!std::regex_match(argument, parts, kForNvcc)) return sort_own_option(argument);
    if (parts[5].matched) {
      options_.build.compile_flags.push_back(argument);
      return {};
    }
    const std::string name = parts[1].str() + parts[3].str();
    std::string value = parts[2].str() + parts[4].str();
    if (value.empty() && !rest_.empty() && !parts[4].matched) value = take();
    if (value.empty()) return invalid(fmt::format("`{}` needs a value", name));
    if (name == "-rdc") {
      if (value != "true" && value != "false") return invalid("`-rdc` is `true` or `false`");
      options_.build.is_separable = value == "true";
    } else if (name == "-arch") {
      architecture = value;
    } else {
      const bool links = name == "-l" || name == "-L";
      (links ? options_.build.link_flags : options_.build.compile_flags)
          .push_back(name + (name == "-std" ? "=" : "") + value);
    }
    return {};
  }

  Result<void> sort_own_option(const std::string& argument) {
    const std::string name = argument.substr(0, argument.find('='));
    const CLI::Option* option = app_.get_option_no_throw(name);
    if (option == nullptr)
      return invalid(fmt::format("there is no option `{}`; give nvcc's others with `--nvcc-flag`", name));
    ours.push_back(argument);
    if (option->get_items_expected_max() == 0) return {};
    if (name == argument) ours.back() += "=" + (rest_.empty() ? "" : take());
    return ours.back().size() > name.size() + 1 ? Result<void>()
                                                : invalid(fmt::format("`{}` needs a value", name));
  }

  std::span<const std::string> rest_;
  const CLI::App& app_;
  RunOptions& options_;
};

Result<void> choose_architecture(RunOptions& options, const std::string& architecture) {
  constexpr int kOldest = 75;  // that nvcc 13 knows
  Settings& settings = options.settings;
  std::string& chosen = options.build.architecture;
  options.build.is_for_gpu = settings.gpu.is_on;
  if (!settings.gpu.is_on) chosen = std::to_string(settings.architecture);
  std::smatch parts;
  if (std::regex_match(architecture, parts, std::regex("(?:sm|compute)_(([0-9]{2,3})[af]?)"))) {
    const int number = std::stoi(parts[2]);
    if (number < 70 && !settings.is_model_chosen) settings.model = Model::kLockstep;
    chosen = number < kOldest ? std::to_string(kOldest) : parts[1].str();
    if (!options.is_device_chosen && !settings.gpu.is_on) settings.architecture = device_for_target(chosen);
  } else if (!architecture.empty() && architecture != "native") {
    return invalid(
        fmt::format("`-arch={}` names no single architecture; write one such as `sm_90`", architecture));
  }
  if (settings.model != Model::kLockstep) return {};
  if (settings.gpu.is_on) return invalid("`--gpu` cannot screen under the lockstep model; leave it out");
  chosen = std::to_string(kOldest);
  return {};
}

}  // namespace

bool is_source(const std::filesystem::path& file) {
  static constexpr std::array kExtensions{".cu", ".cpp", ".cc", ".cxx", ".c"};
  return std::ranges::count(kExtensions, file.extension().string()) != 0;
}

bool is_compiled(const std::filesystem::path& file) {
  return file.extension() == ".o" || file.extension() == ".a";
}

CommandHelp run_help() {
  RunOptions options;
  std::vector<std::string> nvcc_flags;
  CLI::App app;
  declare(app, options, nvcc_flags);
  return help_of(app);
}

Result<RunOptions> parse_run_options(std::span<const std::string> arguments) {
  RunOptions options;
  std::vector<std::string> nvcc_flags;
  CLI::App app;
  declare(app, options, nvcc_flags);
  Sorter sorter(arguments, app, options);
  if (const Result<void> sorted = sorter.run(); !sorted) return tl::unexpected(sorted.error());
  if (const Result<void> parsed = parse_with(app, sorter.ours, options); !parsed)
    return tl::unexpected(parsed.error());
  if (options.help) return options;

  if (options.settings.gpu.is_on) options.settings.auto_schedules = false;
  BuildOptions& build = options.build;
  for (std::vector<std::string>* flags : {&build.compile_flags, &build.link_flags}) {
    flags->insert(flags->end(), nvcc_flags.begin(), nvcc_flags.end());
  }
  if (build.inputs.empty() && options.command.empty())
    return invalid("name a `.cu` file or a program to run");
  if (build.inputs.empty() && !(build.compile_flags.empty() && build.link_flags.empty())) {
    return invalid(
        fmt::format("there are options for nvcc, but `{}` is not a file to compile", options.command[0]));
  }
  if (build.inputs.empty() && !options.is_device_chosen && !options.settings.gpu.is_on)
    options.settings.architecture = device_for_file(options.command[0]);
  return choose_architecture(options, sorter.architecture).map([&] { return options; });
}

}  // namespace warpsan::cli
