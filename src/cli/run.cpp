#include "cli/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/child.h"
#include "cli/compiler.h"
#include "cli/installation.h"
#include "cli/last_gaps.h"
#include "cli/linkage.h"
#include "cli/output.h"
#include "cli/real_gpu.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;
using Cause = report::Gap::Cause;

// The loader splits its list at blanks and colons, so our folder is named through a link with neither.
// Runtime 12's few calls of its own have to be found before the usual ones.
std::string preload_list(const fs::path& folder, bool is_on_gpu) {
  std::vector<std::string> libraries;
#ifdef WARPSAN_SANITIZER_RUNTIME
  libraries.emplace_back(WARPSAN_SANITIZER_RUNTIME);  // AddressSanitizer's has to come first in a process
#endif
  fs::create_directory_symlink(installation_root() / "lib/warpsan", folder / "lib");
  if (is_on_gpu) libraries.emplace_back(folder / "lib/libwarpsan-gpu.so");
  if (const char* others = std::getenv("LD_PRELOAD")) libraries.emplace_back(others);
  for (const char* name : {"libcudart.so.12", "libwarpsan.so", "libcudart.so.13", "libcuda.so.1"}) {
    if (!is_on_gpu) libraries.emplace_back(folder / "lib" / name);
  }
  return fmt::format("{}", fmt::join(libraries, ":"));
}

// The checked process runs ptxas itself, if a launch turns out to depend on registers.
void offer_ptxas(const std::string& chosen_nvcc, Command& command) {
  const Result<fs::path> nvcc = find_nvcc(chosen_nvcc);
  std::optional<fs::path> ptxas =
      nvcc ? find_program(fs::canonical(*nvcc).parent_path() / "ptxas") : std::nullopt;
  if (!ptxas) ptxas = find_program("ptxas");
  command.environment[report::wire::kToolkitVariable] = ptxas ? fs::canonical(*ptxas).parent_path() : "";
  command.environment[report::wire::kRegisterCacheVariable] = cache_folder() / "registers";
}

class Run {
 public:
  Run(const RunOptions& options, report::Report& report, Output& output)
      : options_(options), report_(report), output_(output) {}

  void check() {
    const Result<void> ran =
        locate_program().and_then([&](const fs::path& program) { return watch(program); });
    if (!ran) {
      add_gap({report::cause_of(ran.error().kind), ran.error().message});
    } else {
      for (report::Gap& gap : last_gaps(options_, report_)) add_gap(std::move(gap));
    }
    report::put_in_order(report_);
  }

 private:
  bool is_on_gpu() const { return options_.settings.gpu.is_on; }
  bool builds() const { return !options_.build.inputs.empty(); }
  const std::string& name() const { return builds() ? options_.build.inputs[0] : options_.command[0]; }
  // Otherwise the program is one of our making, and reports name the user's file in its place.
  bool runs_command() const { return !builds() && !options_.is_launch; }

  Result<fs::path> locate_program() {
    if (options_.is_launch) return installation_root() / "lib/warpsan/launcher";
    BuildOptions build = options_.build;
    if (is_on_gpu()) {
      const Result<u32> architecture = architecture_of_gpu();
      if (!architecture) return tl::unexpected(architecture.error());
      if (build.architecture.empty()) build.architecture = std::to_string(*architecture);
    }
    if (builds())
      return build_program(build, options_.settings.model,
                           [&](std::string_view text) { output_.write(text); });
    if (std::optional<fs::path> found = find_program(name())) return *found;
    if (!fs::exists(name())) return invalid(fmt::format("there is no program or file `{}`", name()));
    if (find_program("./" + name()))
      return invalid(fmt::format("`{0}` is not on the PATH; write `./{0}`", name()));
    return invalid(fmt::format("`{}` is neither a program nor a `.cu` file", name()));
  }

  void add_gap(report::Gap gap) { take({.gaps = {std::move(gap)}}); }

  void take(report::News news) {
    std::erase_if(news.gaps, [&](const report::Gap& gap) {
      const bool is_known = std::ranges::any_of(
          report_.gaps, [&](const report::Gap& old) { return report::same_gap(old, gap); });
      if (!is_known) report_.gaps.push_back(gap);
      return is_known;
    });
    output_.show(news);
  }

  // Many findings take long to save, so that is given a small share of the time.
  void save_now_and_then(const report::Collector& collector) {
    const auto started = report::Collector::Clock::now();
    if (!has_unsaved_findings_ || started < next_save_) return;
    // The last report says so if the file cannot be written.
    has_unsaved_findings_ = !output_.save_unfinished(collector.findings_so_far());
    constexpr int kShare = 20;
    next_save_ = started + kShare * (report::Collector::Clock::now() - started);
  }

  Result<void> watch(const fs::path& program) {
    if (std::optional<report::Gap> gap = is_on_gpu() ? std::nullopt : check_linkage(program, name())) {
      add_gap(std::move(*gap));
      return {};
    }
    const Result<report::TemporaryFolder> folder = report::TemporaryFolder::create(fs::temp_directory_path());
    if (!folder) return tl::unexpected(folder.error());
    Command command{.program = program, .arguments = options_.command};
    if (!runs_command()) command.arguments.insert(command.arguments.begin(), program);
    const fs::path channel = folder->path() / "channel";
    fs::create_directory(channel);
    report::Collector collector(
        channel, options_.settings,
        runs_command() ? report::Alias{} : report::Alias{program, name(), options_.is_launch});
    command.environment = collector.environment();
    command.environment["LD_PRELOAD"] = preload_list(folder->path(), is_on_gpu());
    if (is_on_gpu()) {
      const Result<fs::path> cache = prepare_instrumented_cache();
      if (!cache) return tl::unexpected(cache.error());
      command.environment[report::wire::kCacheVariable] = *cache;
    } else {
      command.environment["NVTX_INJECTION64_PATH"] = folder->path() / "lib/libwarpsan.so";
      offer_ptxas(options_.build.nvcc, command);
    }
    const Result<Child> child = Child::start(command);
    if (!child) return tl::unexpected(child.error());

    while (!(report_.program = child->wait_for(std::chrono::milliseconds(100)))) {
      if (interruption() != 0) collector.interrupt();
      report::News news = collector.poll();
      has_unsaved_findings_ |= news.has_findings;
      take(std::move(news));
      save_now_and_then(collector);
      output_.show_progress(collector.slow_launch(report::Collector::Clock::now()));
    }
    take(collector.finish(report_));
    return output_.save_launch(channel);
  }

  const RunOptions& options_;
  report::Report& report_;
  Output& output_;
  bool has_unsaved_findings_ = false;
  report::Collector::Clock::time_point next_save_;
};

// As the collector will name its process.
std::string name_of_command(const RunOptions& options) {
  if (options.is_launch) return options.command[0];
  if (options.build.inputs.empty()) return report::command_line(options.command);
  return report::Alias{.name = options.build.inputs[0]}.with_arguments(options.command);
}

}  // namespace

int run_command(const Result<RunOptions>& options) {
  if (!options) return complain(options.error());
  if (options->help) {
    fmt::print("{}", *options->help);
    return 0;
  }
  report::Report report{
      .command = name_of_command(*options), .folder = fs::current_path(), .settings = options->settings};
  Result<Output> output = Output::open(*options, report);
  if (!output) return complain(output.error());

  hold_signals();
  try {
    Run(*options, report, *output).check();
  } catch (const fs::filesystem_error& error) {
    report.gaps.push_back({.cause = Cause::kInvalidInput, .message = error.what()});
    output->show({.gaps = {report.gaps.back()}});
  }
  return output->finish();
}

}  // namespace warpsan::cli
