#include "cli/options.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <regex>

namespace warpsan::cli {
namespace {

constexpr const char* kFooter = R"(These go to nvcc, in its own spellings: -D -U -I -l -L -O -G -std= -arch=
The defaults are -std=c++17 -arch=sm_90 -lineinfo. An -arch below sm_70 selects --model lockstep.

Exit status: 66 if an error was found; 125 if not everything could be checked; else the program's own.)";

struct Choices {
  std::string model;
  std::string vector_target;
  std::vector<std::string> nvcc_flags;
};

class Usage : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "usage: warpsan run [OPTIONS] FILE.cu... [-- ARGUMENTS]\n"
           "       warpsan run [OPTIONS] PROGRAM [ARGUMENTS]\n";
  }
};

// CLI11 would read "-1" as a huge unsigned number, and "010" as octal.
const CLI::Validator kDecimal(
    [](std::string& text) -> std::string {
      u64 value = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc() || end != text.data() + text.size())
        return fmt::format("`{}` is not a whole number from 0 to 2^64 - 1", text);
      text = std::to_string(value);
      return "";
    },
    "");

void declare(CLI::App& app, RunOptions& options, Choices& choices) {
  app.formatter(std::make_shared<Usage>());
  app.footer(kFooter);
  app.option_defaults()->take_last();
  app.add_option("--model", choices.model, "its (Volta and later; the default), or lockstep (before it)")
      ->check(CLI::IsMember({"its", "lockstep"}).description(""))
      ->type_name("MODEL");
  app.add_flag("--strict", options.settings.strict, "report notes as errors");
  app.add_option("--seed", options.settings.seed, "the schedule; the default is 0")
      ->transform(kDecimal)
      ->type_name("N");
  app.add_option("--json", options.json, "write the report as JSON too")->type_name("FILE");
  app.add_option("--log-file", options.log_file, "write the text there instead of to standard error")
      ->type_name("FILE");
  app.add_option("--error-exitcode", options.error_exit_code,
                 "the status in place of 66; 0 keeps the program's own")
      ->transform(kDecimal)
      ->check(CLI::Range(0, 255).description(""))
      ->type_name("N");
  app.add_flag("--allow-no-kernels", options.allow_no_kernels, "let a run with no launch pass");
  app.add_option("--max-steps", options.settings.max_steps,
                 "give a launch up after this many steps with no thread ending")
      ->transform(kDecimal)
      ->type_name("N");
  app.add_option("--nvcc", options.build.nvcc, "the compiler to use")->type_name("PATH");
  app.add_option("--nvcc-flag", choices.nvcc_flags, "any other flag for nvcc; may be repeated")
      ->take_all()
      ->allow_extra_args(false)
      ->type_name("FLAG");
  app.add_option("--vector-target", choices.vector_target, "portable, avx2 or avx512; never changes a result")
      ->type_name("NAME");
}

bool is_input(const std::string& argument) {
  static constexpr std::array kExtensions{".cu", ".cpp", ".cc", ".cxx", ".c", ".o", ".a"};
  return std::ranges::count(kExtensions, std::filesystem::path(argument).extension().string()) > 0;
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
      } else if (is_input(argument)) {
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
      if (value != "false") return unsupported("separable compilation (`-rdc=true`) is not supported");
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

Result<void> choose_model(RunOptions& options, const std::string& model, const std::string& architecture) {
  bool is_lockstep = model == "lockstep";
  std::smatch parts;
  if (std::regex_match(architecture, parts, std::regex("(?:sm|compute)_(([0-9]{2,3})[af]?)"))) {
    const int number = std::stoi(parts[2]);
    is_lockstep |= number < 70 && model.empty();
    options.build.architecture = number < 75 ? "75" : parts[1].str();  // the oldest that nvcc 13 knows
  } else if (!architecture.empty() && architecture != "native") {
    return invalid(
        fmt::format("`-arch={}` names no single architecture; write one such as `sm_90`", architecture));
  }
  if (is_lockstep) {
    options.settings.model = Model::kLockstep;
    options.build.architecture = "75";
  }
  return {};
}

Result<void> choose_vector_target(Settings& settings, const std::string& name) {
  if (name.empty()) return {};
  const std::optional<VectorTarget> target = vector_target_named(name);
  if (!target || *target > best_vector_target()) {
    return invalid(fmt::format("`{}` is not a vector target that this processor runs", name));
  }
  settings.vector_target = *target;
  return {};
}

}  // namespace

Result<RunOptions> parse_run_options(std::span<const std::string> arguments) {
  RunOptions options;
  Choices choices;
  CLI::App app("Runs a CUDA program on the CPU, and reports its races and hangs.");
  declare(app, options, choices);
  Sorter sorter(arguments, app, options);
  if (const Result<void> sorted = sorter.run(); !sorted) return tl::unexpected(sorted.error());
  try {
    std::ranges::reverse(sorter.ours);
    app.parse(sorter.ours);
  } catch (const CLI::CallForHelp&) {
    return RunOptions{.help = app.help()};
  } catch (const CLI::ParseError& error) {
    return invalid(error.what());
  }

  BuildOptions& build = options.build;
  for (std::vector<std::string>* flags : {&build.compile_flags, &build.link_flags}) {
    flags->insert(flags->end(), choices.nvcc_flags.begin(), choices.nvcc_flags.end());
  }
  if (build.inputs.empty() && options.command.empty())
    return invalid("name a `.cu` file or a program to run");
  if (build.inputs.empty() && !(build.compile_flags.empty() && build.link_flags.empty())) {
    return invalid(
        fmt::format("there are options for nvcc, but `{}` is not a file to compile", options.command[0]));
  }
  return choose_model(options, choices.model, sorter.architecture)
      .and_then([&] { return choose_vector_target(options.settings, choices.vector_target); })
      .map([&] { return options; });
}

}  // namespace warpsan::cli
