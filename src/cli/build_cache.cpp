#include "cli/build_cache.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <sstream>

#include "diag/files.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHashLength = 32;

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string manifest_line(const std::string& path) {
  const std::optional<std::string> contents = diag::read_file(path);
  return fmt::format("{} {}", contents ? hash_of(*contents) : std::string(kHashLength, '-'), path);
}

}  // namespace

CacheEntry::CacheEntry(const fs::path& cache, const std::vector<std::string>& recipe)
    : folder_(cache / hash_of(fmt::format("{}", fmt::join(recipe, std::string_view("\0", 1))))) {}

std::optional<fs::path> CacheEntry::find() const {
  const std::optional<std::string> manifest = diag::read_file(folder_ / "inputs");
  if (!manifest) return std::nullopt;
  std::istringstream lines(*manifest);
  for (std::string line; std::getline(lines, line);) {
    if (line.size() <= kHashLength || line != manifest_line(line.substr(kHashLength + 1)))
      return std::nullopt;
  }
  const fs::path program = folder_ / hash_of(*manifest);
  std::error_code error;
  fs::last_write_time(folder_, fs::file_time_type::clock::now(), error);
  return fs::exists(program, error) ? std::optional(program) : std::nullopt;
}

Result<fs::path> CacheEntry::store(const fs::path& program, const std::set<std::string>& inputs,
                                   fs::file_time_type started) const {
  std::string manifest;
  bool is_trustworthy = true;
  std::error_code error;
  for (const std::string& input : inputs) {
    manifest += manifest_line(input) + "\n";
    const fs::file_time_type changed = fs::last_write_time(input, error);
    is_trustworthy &= !error && (changed < started || changed > fs::file_time_type::clock::now());
  }
  fs::create_directories(folder_, error);
  // Another run may have just found an earlier build, so only those that are a while old go.
  for (const fs::directory_entry& old : fs::directory_iterator(folder_, error)) {
    if (old.last_write_time(error) < started - std::chrono::minutes(10)) fs::remove(old.path(), error);
  }
  const fs::path kept =
      folder_ / (is_trustworthy ? hash_of(manifest) : program.parent_path().filename().string());
  fs::rename(program, kept, error);
  errno = error.value();
  if (error) return diag::file_error("write", kept);
  if (!is_trustworthy) return kept;
  return diag::replace_file(folder_ / "inputs", manifest).map([&] { return fs::path(kept); });
}

std::vector<std::string> read_dependencies(std::string_view text) {
  // Both tools write one prerequisite on each indented line, but for the first, which is the source itself.
  std::vector<std::string> paths;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    const size_t start = line.find_first_not_of(" \t");
    if (start == 0 || start == std::string::npos) continue;
    line = line.substr(start, line.size() - start - (line.ends_with(" \\") ? 2 : 0));
    for (size_t escape = 0; (escape = line.find("\\ ", escape)) != std::string::npos;) line.erase(escape, 1);
    paths.push_back(line);
  }
  return paths;
}

void trim_cache(const fs::path& cache) {
  const fs::file_time_type oldest = fs::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache, error)) {
    const bool is_ours =
        entry.path().filename().string().size() == kHashLength && fs::exists(entry.path() / "inputs", error);
    if (is_ours && entry.last_write_time(error) < oldest) fs::remove_all(entry.path(), error);
  }
}

}  // namespace warpsan::cli
