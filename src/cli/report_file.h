// A file that a report is written to. At any moment it holds a whole report.
#pragma once

#include "report/files.h"

namespace warpsan::cli {

class ReportFile {
 public:
  static Result<ReportFile> open(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  // A pipe or a device takes only the last report.
  bool can_be_rewritten() const { return !stream_; }
  Result<void> write(std::string_view contents) const;

 private:
  std::filesystem::path path_;
  report::Descriptor stream_ = report::Descriptor();
};

}  // namespace warpsan::cli
