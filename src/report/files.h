// Whole files and descriptors, with failures as values.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/result.h"

namespace warpsan::report {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// A private folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  static Result<TemporaryFolder> create(const std::filesystem::path& parent);

  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
};

// "cannot ACTION `PATH`: " and the reason that errno gives.
[[nodiscard]] tl::unexpected<Error> file_error(std::string_view action, const std::filesystem::path& path);

// From the descriptor's position to the end.
std::string read_rest(int descriptor);
[[nodiscard]] bool write_all(int descriptor, std::string_view bytes);

// Nothing unless the path is a regular file that can be read.
std::optional<std::string> read_file(const std::filesystem::path& path);
// Takes a pipe too, and says what is wrong.
Result<std::string> read_stream(const std::filesystem::path& path);
// A reader sees the old contents or the new, never a part.
[[nodiscard]] Result<void> replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace warpsan::report
