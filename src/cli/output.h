// Where a run's text and saved reports go.
#pragma once

#include "cli/options.h"
#include "cli/report_file.h"
#include "report/collector.h"
#include "report/html.h"
#include "report/suppressions.h"
#include "report/text.h"

namespace warpsan::cli {

// Whether it is a terminal that can show colour, and the user has not turned that off.
bool takes_colour(int descriptor);

// For a failure that no report can hold. Returns the exit status.
int complain(const Error& error);

class Output {
 public:
  // Fails at once if a report cannot be written, rather than after a long run.
  static Result<Output> open(const RunOptions& options, report::Report& report);

  void write(std::string_view text);
  void show(const report::News& news);
  void show_progress(const std::optional<report::Progress>& progress);
  // Keeps these in the saved reports, in case warpsan itself is killed.
  Result<void> save_unfinished(std::vector<report::Finding> findings);
  // Takes the launch that the checked processes have left.
  Result<void> save_launch(const std::filesystem::path& channel);
  // Applies the suppressions, writes what remains, and returns the exit status.
  int finish();

 private:
  enum class Format : u8 { kJson, kSarif, kHtml, kSuppressions, kText, kLaunch };

  Output(const RunOptions& options, report::Report& report);

  Result<void> create_files(const RunOptions& options);
  std::string render(Format format, const report::Report& report) const;

  report::Report& report_;
  int error_exit_code_;
  report::Descriptor log_ = report::Descriptor();
  std::vector<std::pair<Format, ReportFile>> files_;
  std::optional<ReportFile> launch_file_;
  std::string launch_line_;  // says what was saved
  report::HtmlPage page_;
  report::Suppressor suppressor_;
  bool is_terminal_;
  report::TextRenderer renderer_;
  bool shows_progress_ = false;
};

}  // namespace warpsan::cli
