#include "report/files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <random>

namespace warpsan::report {

namespace fs = std::filesystem;

Result<TemporaryFolder> TemporaryFolder::create(const fs::path& parent) {
  std::string path = fs::absolute(parent) / "warpsan-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) return file_error("make a folder in", parent);
  return TemporaryFolder(path);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

tl::unexpected<Error> file_error(std::string_view action, const fs::path& path) {
  const char* reason = std::strerror(errno);
  return invalid(fmt::format("cannot {} `{}`: {}", action, path.string(), reason));
}

std::string read_rest(int descriptor) {
  std::string bytes;
  std::array<char, 1 << 16> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (count <= 0) return bytes;
    bytes.append(buffer.data(), static_cast<size_t>(count));
  }
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (count <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

std::optional<std::string> read_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  return read_rest(file.get());
}

Result<std::string> read_stream(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    return invalid(fmt::format("`{}` is a folder, not a file", path.string()));
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return file_error("read", path);
  return read_rest(file.get());
}

Result<void> replace_file(const fs::path& path, std::string_view contents) {
  const fs::path draft = path.parent_path() / fmt::format(".warpsan-{:08x}", std::random_device()());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) return file_error("write", path);
  if (write_all(file.get(), contents) && rename(draft.c_str(), path.c_str()) == 0) return {};
  auto error = file_error("write", path);
  unlink(draft.c_str());
  return error;
}

}  // namespace warpsan::report
