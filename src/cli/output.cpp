#include "cli/output.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "cli/installation.h"
#include "cli/saved_launch.h"
#include "report/json.h"
#include "report/sarif.h"
#include "report/typography.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;

fs::path expand(const std::string& pattern) {
  return report::replace_all(pattern, "%p", std::to_string(getpid()));
}

bool is_capable_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
}

// Neither needs to exist yet.
bool is_same_file(const fs::path& first, const fs::path& second) {
  std::error_code error;
  if (fs::exists(first, error)) return first == second || fs::equivalent(first, second, error);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(first), error);
  return !error && resolved == fs::weakly_canonical(fs::absolute(second), error);
}

Result<void> check_destination(const fs::path& path, const RunOptions& options) {
  std::vector<std::string> inputs = options.saved_reports;
  if (inputs.empty()) inputs = options.build.inputs;
  if (inputs.empty()) inputs.push_back(options.command[0]);
  inputs.insert(inputs.end(), options.suppressions.begin(), options.suppressions.end());
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::equivalent(path, input, ignored))
      return invalid(fmt::format("a report would overwrite the input `{}`", input));
  }
  if (path.extension() == ".cu")
    return invalid(
        fmt::format("`{}` is named like a source file, so no report is written there", path.string()));
  return {};
}

}  // namespace

Output::Output(const RunOptions& options, report::Report& report)
    : report_(report),
      error_exit_code_(options.error_exit_code),
      is_terminal_(is_capable_terminal(STDERR_FILENO)),
      renderer_(report, options.log_file.empty() && takes_colour(STDERR_FILENO)) {}

bool takes_colour(int descriptor) {
  return is_capable_terminal(descriptor) && environment_variable("NO_COLOR").empty();
}

int complain(const Error& error) {
  std::ignore = report::write_all(STDERR_FILENO, fmt::format("warpsan: {}\n", error.message));
  return kCouldNotCheck;
}

Result<Output> Output::open(const RunOptions& options, report::Report& report) {
  Output output(options, report);
  if (!options.html.empty()) {
    Result<report::HtmlPage> page = report::HtmlPage::load(installation_root() / "share/warpsan/page");
    if (!page) return tl::unexpected(page.error());
    output.page_ = std::move(*page);
  }
  for (const std::string& file : options.suppressions) {
    if (const Result<void> loaded = output.suppressor_.load(file); !loaded)
      return tl::unexpected(loaded.error());
  }
  return output.create_files(options).and_then([&] { return output.save_unfinished({}); }).map([&] {
    return std::move(output);
  });
}

// No file is emptied until all the paths have been accepted.
Result<void> Output::create_files(const RunOptions& options) {
  struct Request {
    std::string_view option;
    Format format;
    fs::path path;
  };
  std::vector<Request> requests{
      {"--json", Format::kJson, expand(options.json)},
      {"--sarif", Format::kSarif, expand(options.sarif)},
      {"--html", Format::kHtml, expand(options.html)},
      {"--gen-suppressions", Format::kSuppressions, expand(options.new_suppressions)},
      {"--save-launch", Format::kLaunch, expand(options.launch_file)},
      {"--log-file", Format::kText, expand(options.log_file)}};
  std::erase_if(requests, [](const Request& request) { return request.path.empty(); });
  for (size_t i = 0; i < requests.size(); ++i) {
    if (Result<void> checked = check_destination(requests[i].path, options); !checked) return checked;
    for (const Request& other : std::span(requests).subspan(i + 1)) {
      if (is_same_file(requests[i].path, other.path))
        return invalid(fmt::format("`{}` and `{}` name the same file", requests[i].option, other.option));
    }
  }
  for (const auto& [option, format, path] : requests) {
    if (format == Format::kText) {
      log_ = report::Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
      if (!log_) return report::file_error("write", path);
      continue;
    }
    Result<ReportFile> file = ReportFile::open(path);
    if (!file) return tl::unexpected(file.error());
    if (format == Format::kLaunch) {
      launch_file_ = std::move(*file);
    } else {
      files_.emplace_back(format, std::move(*file));
    }
  }
  return {};
}

std::string Output::render(Format format, const report::Report& report) const {
  if (format == Format::kJson) return report::render_json(report);
  if (format == Format::kSarif) return report::render_sarif(report, WARPSAN_VERSION);
  return format == Format::kHtml ? page_.render(report) : report::render_suppressions(report);
}

Result<void> Output::save_unfinished(std::vector<report::Finding> findings) {
  if (files_.empty()) return {};
  report::Report report = report_;
  report.findings = std::move(findings);
  report.gaps.push_back({.cause = report::Gap::Cause::kProgramFailed,
                         .message = "warpsan had not finished when this report was written"});
  suppressor_.apply(report);
  report::put_in_order(report);
  for (const auto& [format, file] : files_) {
    if (!file.can_be_rewritten() || format == Format::kSuppressions) continue;
    if (Result<void> written = file.write(render(format, report)); !written) return written;
  }
  return {};
}

Result<void> Output::save_launch(const fs::path& channel) {
  if (!launch_file_) return {};
  return keep_launch(channel, *launch_file_).map([&](std::string line) { launch_line_ = std::move(line); });
}

void Output::write(std::string_view text) {
  if (text.empty()) return;
  show_progress(std::nullopt);
  // If the log cannot take the text, standard error is the only place left.
  if (!log_ || !report::write_all(log_.get(), text)) std::ignore = report::write_all(STDERR_FILENO, text);
}

void Output::show(const report::News& news) {
  for (const report::Finding& deadlock : news.deadlocks) {
    if (!suppressor_.suppresses(deadlock, report_)) write(renderer_.finding(deadlock));
  }
  for (const report::Gap& gap : news.gaps) write(renderer_.gap(gap));
}

void Output::show_progress(const std::optional<report::Progress>& progress) {
  if (!is_terminal_ || (!progress && !shows_progress_)) return;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  std::string line(report::wire::kEraseLine);
  if (progress) line += renderer_.progress(*progress, size.ws_col == 0 ? 80 : size.ws_col);
  shows_progress_ = report::write_all(STDERR_FILENO, line) && progress;
}

int Output::finish() {
  const size_t shown = report_.gaps.size();
  suppressor_.apply(report_);
  for (const report::Gap& gap : std::span(report_.gaps).subspan(shown)) write(renderer_.gap(gap));
  report::put_in_order(report_);
  write(renderer_.ending());
  write(launch_line_);
  bool is_written = true;
  for (const auto& [format, file] : files_) {
    const Result<void> written = file.write(render(format, report_));
    if (!written) complain(written.error());
    is_written &= written.has_value();
  }

  if (report_.count(report::Severity::kError) > 0 && error_exit_code_ != 0) return error_exit_code_;
  // A crash has a status of its own, which says more.
  const bool is_checked = std::ranges::all_of(
      report_.gaps, [](const report::Gap& gap) { return gap.cause == report::Gap::Cause::kCrash; });
  return is_written && is_checked && report_.program ? report_.program->exit_code : kCouldNotCheck;
}

}  // namespace warpsan::cli
