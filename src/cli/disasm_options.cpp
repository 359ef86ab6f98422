// What it shares with `warpsan run` is handed to that command's parser, so the two cannot drift apart.
#include "cli/disasm_options.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/checking_options.h"
#include "cli/help.h"

namespace warpsan::cli {
namespace {

constexpr const char* kDisasmFooter =
    R"(For a `.cu` file, these go to nvcc, in its own spellings: -D -U -I -O -G -std= -arch= -rdc=
It needs no `main`. Any other file is only read, and never run. PROGRAM may also be a shared object, an object
file or an archive.

Each source line is followed by its PTX, with the number of the PTX line and with these marks:
  divergent, join          a branch that may divide a warp, and where its lanes meet again
  spin loop                a loop that waits, and what for; `|` runs beside it
  hoisted load             a read that the compiler has lifted out of a spin loop
  atomic, volatile, fence  with the memory, the ordering and the scope
  barrier, collective      with the threads or lanes that take part
  mbarrier, async          the steps of an asynchronous pipeline

Examples:
  warpsan disasm lock.cu | less
  warpsan disasm ./app --kernel reduce --sass
  warpsan disasm app.ptx --kernel reduce --dot | dot -Tsvg -o reduce.svg

Exit status: 0, or 125 if not everything could be listed.)";

// `shared` gets the options that `run` has too.
void declare_disasm(CLI::App& app, DisasmOptions& options, std::vector<std::string>& shared) {
  app.description(
      "Lists each kernel's PTX beside its source, and marks where warps divide, wait and synchronise.");
  set_usages(app, {"disasm [OPTIONS] FILE.cu...", "disasm [OPTIONS] FILE.ptx", "disasm [OPTIONS] PROGRAM"});
  app.footer(kDisasmFooter);
  app.allow_extras();
  app.add_option("--kernel", options.kernels, "only this one: its name, symbol or part of its signature")
      ->allow_extra_args(false)
      ->type_name("NAME");
  app.add_flag("--sass", options.adds_machine_code, "add the machine code; needs nvdisasm");
  app.add_flag("--dot", options.draws, "write the flow graph for Graphviz instead");
  const auto share = [&](const std::string& name, const std::string& value, const std::string& description) {
    app.add_option(name, description)->take_all()->type_name(value)->each([&, name](const std::string& text) {
      shared.insert(shared.end(), {name, text});
    });
  };
  share("--model", "its|lockstep", "its (the default), or lockstep, which compiles for compute_75");
  share("--device", "sm_XX", "the GPU whose code is listed; the default is as for `run`");
  share("--nvcc", "PATH", "the compiler; ptxas and nvdisasm are looked for beside it");
  share("--nvcc-flag", "FLAG", "any other flag for nvcc; may be repeated");
}

Result<void> take_files_and_flags(std::vector<std::string> shared, const std::vector<std::string>& rest,
                                  DisasmOptions& options) {
  for (const std::string& argument : rest) {
    if (argument.starts_with("--"))
      return invalid(fmt::format("there is no option `{}`; give nvcc's others with `--nvcc-flag`", argument));
  }
  if (std::ranges::all_of(rest, [](const std::string& argument) { return argument.starts_with('-'); }))
    return invalid("name a `.cu` file, a `.ptx` file or a built program to list");
  shared.insert(shared.end(), rest.begin(), rest.end());
  const Result<RunOptions> run = parse_run_options(shared);
  if (!run) return tl::unexpected(run.error());
  options.settings = run->settings;
  options.build = run->build;
  options.files = run->command.empty() ? std::exchange(options.build.inputs, {}) : run->command;
  if (run->command.size() > 1)
    return invalid(
        fmt::format("`{}` is listed alone, and as it is; leave out `{}`", run->command[0], run->command[1]));
  if (!options.build.compile_flags.empty() && std::ranges::none_of(options.files, is_source))
    return invalid(
        fmt::format("there are options for nvcc, but `{}` is not a file to compile", options.files[0]));
  return {};
}

}  // namespace

CommandHelp disasm_help() {
  DisasmOptions options;
  std::vector<std::string> shared;
  CLI::App app;
  declare_disasm(app, options, shared);
  return help_of(app);
}

Result<DisasmOptions> parse_disasm_options(std::span<const std::string> arguments) {
  DisasmOptions options;
  std::vector<std::string> shared;
  CLI::App app;
  declare_disasm(app, options, shared);
  if (const Result<void> parsed = parse_arguments(app, arguments, options.help); !parsed)
    return tl::unexpected(parsed.error());
  if (options.help) return options;
  if (options.draws && options.adds_machine_code)
    return invalid("`--dot` draws the PTX, so it cannot go with `--sass`");
  return take_files_and_flags(shared, app.remaining(), options).map([&] { return options; });
}

}  // namespace warpsan::cli
