#include "cli/report_file.h"

#include <fcntl.h>

namespace warpsan::cli {

namespace fs = std::filesystem;

Result<ReportFile> ReportFile::open(const fs::path& path) {
  ReportFile file;
  file.path_ = path;
  report::Descriptor descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!descriptor) return report::file_error("write", path);
  // `/dev/stdout` may lead to a file that the shell holds open.
  if (!fs::is_regular_file(path) || path.parent_path() == "/dev" || path.parent_path() == "/dev/fd" ||
      path.string().starts_with("/proc/")) {
    file.stream_ = std::move(descriptor);
  } else if (fs::is_symlink(path)) {
    file.path_ = fs::canonical(path);
  }
  return file;
}

Result<void> ReportFile::write(std::string_view contents) const {
  if (!stream_) return report::replace_file(path_, contents);
  return report::write_all(stream_.get(), contents) ? Result<void>() : report::file_error("write", path_);
}

}  // namespace warpsan::cli
