// The command line of `warpsan launch`. preload/launch.cpp reads what this makes of it.
#include <fmt/core.h>

#include <regex>

#include "cli/checking_options.h"
#include "cli/device_choice.h"
#include "cli/help.h"
#include "cli/saved_launch.h"
#include "module/saved/launch_file.h"

namespace warpsan::cli {
namespace {

constexpr const char* kLaunchFooter = R"(Each --arg is the kernel's next argument:
  i32:7  f32:0.5             a scalar: i8 to i64, u8 to u64, f32 or f64
  struct:FILE                the file's bytes, passed by value
  zero:BYTES  random:BYTES   a pointer to a new buffer
  undefined:BYTES            the same, left as cudaMalloc leaves it
  file:FILE                  the same, holding the file's bytes

A saved launch brings its kernel, sizes, arguments and memory, and the options that it was checked with.

Examples:
  warpsan launch fault.launch --html report.html
  warpsan launch scale.ptx --grid 4 --block 256 --arg zero:4096 --arg f32:0.5 --save 1=out.bin

Exit status: 66 if an error was found; 125 if not everything could be checked; else 0.)";

struct LaunchChoices {
  std::string file;
  std::string kernel;
  std::vector<u32> grid{1};
  std::vector<u32> block;
  u32 shared_bytes = 0;
  bool is_cooperative = false;
  std::vector<std::string> arguments;
  std::vector<std::string> saves;
};

void declare_launch(CLI::App& app, LaunchChoices& launch, RunOptions& options) {
  app.description("Runs a saved launch or one kernel of a PTX file, and reports its races and hangs.");
  set_usages(app, {"launch [OPTIONS] FILE.ptx --block X[,Y[,Z]]", "launch [OPTIONS] SAVED-LAUNCH"});
  app.footer(kLaunchFooter);
  const auto list = [&](const char* name, auto& values, const char* description) {
    return repeatable(app.add_option(name, values, description));
  };
  app.add_option("FILE", launch.file)->required()->type_name("");
  app.add_option("--kernel", launch.kernel, "its name, mangled or not; needed if there are several")
      ->type_name("NAME");
  list("--grid", launch.grid, "blocks; the default is 1")
      ->delimiter(',')
      ->transform(decimal())
      ->type_name("X[,Y[,Z]]");
  list("--block", launch.block, "threads in each")
      ->delimiter(',')
      ->transform(decimal())
      ->type_name("X[,Y[,Z]]");
  app.add_option("--shared", launch.shared_bytes, "dynamic shared memory")
      ->transform(decimal())
      ->type_name("BYTES");
  app.add_flag("--cooperative", launch.is_cooperative, "allow grid barriers");
  list("--arg", launch.arguments, "the kernel's next argument; may be repeated")->type_name("KIND:VALUE");
  list("--save", launch.saves, "write buffer N, counting arguments from 1, to a file afterwards")
      ->type_name("N=FILE");
  declare_checking(app, options);
}

Result<std::vector<std::string>> saved_launch_arguments(const std::string& file, const CLI::App& app,
                                                        Settings& settings) {
  for (const char* option :
       {"--kernel", "--grid", "--block", "--shared", "--cooperative", "--arg", "--save"}) {
    if (app.count(option) != 0)
      return invalid(fmt::format("`{}` is for PTX files, and `{}` is a saved launch", option, file));
  }
  take_saved_settings(file, app, settings);
  return std::vector{file};
}

Result<std::vector<std::string>> launcher_arguments(LaunchChoices launch) {
  if (launch.block.empty())
    return invalid(
        fmt::format("there is no saved launch `{}`; for a PTX file, --block is required", launch.file));
  std::vector<std::string> fields{launch.file, launch.kernel};
  for (std::vector<u32>* size : {&launch.grid, &launch.block}) {
    if (size->size() > 3) return invalid("a grid or a block has at most three sizes");
    size->resize(3, 1);
    for (const u32 side : *size) fields.push_back(std::to_string(side));
  }
  fields.insert(fields.end(), {std::to_string(launch.shared_bytes), launch.is_cooperative ? "1" : "0"});
  std::vector<std::string> files(launch.arguments.size());
  for (const std::string& save : launch.saves) {
    std::smatch parts;
    if (!std::regex_match(save, parts, std::regex("([1-9][0-9]{0,3})=(.+)")) ||
        std::stoul(parts[1]) > files.size()) {
      return invalid(fmt::format("`--save {}` needs the number of an argument, `=` and a file", save));
    }
    files[std::stoul(parts[1]) - 1] = parts[2];
  }
  for (size_t i = 0; i < files.size(); ++i) fields.insert(fields.end(), {launch.arguments[i], files[i]});
  return fields;
}

}  // namespace

CommandHelp launch_help() {
  RunOptions options;
  LaunchChoices launch;
  CLI::App app;
  declare_launch(app, launch, options);
  return help_of(app);
}

Result<RunOptions> parse_launch_options(std::span<const std::string> arguments) {
  RunOptions options{.is_launch = true};
  LaunchChoices launch;
  CLI::App app;
  declare_launch(app, launch, options);
  const Result<void> parsed = parse_with(app, arguments, options);
  if (options.help) return options;
  if (parsed && !options.is_device_chosen) options.settings.architecture = device_for_ptx_file(launch.file);
  return parsed
      .and_then([&] {
        return module::is_launch_file(launch.file)
                   ? saved_launch_arguments(launch.file, app, options.settings)
                   : launcher_arguments(launch);
      })
      .map([&](std::vector<std::string> fields) {
        options.command = std::move(fields);
        return options;
      });
}

}  // namespace warpsan::cli
