// Where a run's text and JSON go.
#pragma once

#include "cli/options.h"
#include "diag/collector.h"
#include "diag/text.h"

namespace warpsan::cli {

// For a failure that no report can hold. Returns the exit status.
int complain(const Error& error);

class Output {
 public:
  // Fails at once if a report cannot be written, rather than after a long run.
  static Result<Output> open(const RunOptions& options, const diag::Report& report);

  void write(std::string_view text);
  void show(const diag::News& news);
  void show_progress(const std::optional<diag::Progress>& progress);
  Result<void> finish();

 private:
  Output(const diag::Report& report, diag::Descriptor log, diag::Descriptor json,
         std::filesystem::path json_path);

  const diag::Report& report_;
  diag::Descriptor log_;
  diag::Descriptor json_;
  std::filesystem::path json_path_;
  bool is_terminal_;
  diag::TextRenderer renderer_;
  bool shows_progress_ = false;
};

}  // namespace warpsan::cli
