#include "cli/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>

#include <regex>

#include "diag/json.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;

fs::path expand(const std::string& pattern) {
  return std::regex_replace(pattern, std::regex("%p"), std::to_string(getpid()));
}

bool is_capable_terminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return refusal == nullptr || *refusal == 0;
}

Result<diag::Descriptor> create(const fs::path& path, const RunOptions& options) {
  std::vector<std::string> inputs = options.build.inputs;
  if (inputs.empty()) inputs.push_back(options.command[0]);
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(path, input, ignored))
      return invalid(fmt::format("a report would overwrite the input `{}`", input));
  }
  if (path.extension() == ".cu")
    return invalid(
        fmt::format("`{}` is named like a source file, so no report is written there", path.string()));
  diag::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) return diag::file_error("write", path);
  return file;
}

}  // namespace

Output::Output(const diag::Report& report, diag::Descriptor log, diag::Descriptor json, fs::path json_path)
    : report_(report),
      log_(std::move(log)),
      json_(std::move(json)),
      json_path_(std::move(json_path)),
      is_terminal_(is_capable_terminal()),
      renderer_(report, is_terminal_ && !log_ && wants_colour()) {}

int complain(const Error& error) {
  std::ignore = diag::write_all(STDERR_FILENO, fmt::format("warpsan: {}\n", error.message));
  return kCouldNotCheck;
}

Result<Output> Output::open(const RunOptions& options, const diag::Report& report) {
  if (!options.json.empty() && options.json == options.log_file)
    return invalid("`--json` and `--log-file` name the same file");
  const auto create_if_named = [&](const std::string& pattern) {
    return pattern.empty() ? Result<diag::Descriptor>(diag::Descriptor()) : create(expand(pattern), options);
  };
  Result<diag::Descriptor> log = create_if_named(options.log_file);
  if (!log) return tl::unexpected(log.error());
  Result<diag::Descriptor> json = create_if_named(options.json);
  if (!json) return tl::unexpected(json.error());
  return Output(report, std::move(*log), std::move(*json), expand(options.json));
}

void Output::write(std::string_view text) {
  if (text.empty()) return;
  show_progress(std::nullopt);
  // If the log cannot take the text, standard error is the only place left.
  if (!log_ || !diag::write_all(log_.get(), text)) std::ignore = diag::write_all(STDERR_FILENO, text);
}

void Output::show(const diag::News& news) {
  for (const diag::Finding& deadlock : news.deadlocks) write(renderer_.finding(deadlock));
  for (const diag::Reason& reason : news.reasons) write(renderer_.reason(reason));
}

void Output::show_progress(const std::optional<diag::Progress>& progress) {
  if (!is_terminal_ || (!progress && !shows_progress_)) return;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  std::string line(diag::wire::kEraseLine);
  if (progress) line += renderer_.progress(*progress, size.ws_col == 0 ? 80 : size.ws_col);
  shows_progress_ = diag::write_all(STDERR_FILENO, line) && progress;
}

Result<void> Output::finish() {
  write(renderer_.ending());
  if (json_ && !diag::write_all(json_.get(), diag::render_json(report_)))
    return diag::file_error("write", json_path_);
  return {};
}

}  // namespace warpsan::cli
