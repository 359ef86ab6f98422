#include "cli/build_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <sstream>

#include "report/files.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHashLength = 32;

std::string hash_of(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string manifest_line(const std::string& path) {
  const std::optional<std::string> contents = report::read_file(path);
  return fmt::format("{} {}", contents ? hash_of(*contents) : std::string(kHashLength, '-'), path);
}

// A damaged program or manifest then has the wrong name.
std::string name_for(const fs::path& program, const std::string& manifest) {
  return hash_of(hash_of(report::read_file(program).value_or("")) + manifest);
}

// What another user could have put there is never run.
bool is_private(const fs::path& folder) {
  struct stat status {};
  return lstat(folder.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

u64 bytes_in(const fs::path& folder) {
  u64 bytes = 0;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, error)) {
    const u64 size = file.file_size(error);
    bytes += error ? 0 : size;
  }
  return bytes;
}

}  // namespace

Result<void> create_private_folder(const fs::path& folder) {
  std::error_code ignored;  // `mkdir` says what is wrong
  fs::create_directories(folder.parent_path(), ignored);
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    return report::file_error("make the folder", folder);
  return {};
}

Result<void> claim_private_folder(const fs::path& folder) {
  if (Result<void> made = create_private_folder(folder); !made) return made;
  std::error_code ignored;
  fs::permissions(folder, fs::perms::owner_all, ignored);
  if (is_private(folder)) return {};
  return invalid(fmt::format("`{}` belongs to another user; set WARPSAN_CACHE_DIR to a folder of your own",
                             folder.string()));
}

CacheEntry::CacheEntry(const fs::path& cache, const std::vector<std::string>& recipe)
    : folder_(cache / hash_of(fmt::format("{}", fmt::join(recipe, std::string_view("\0", 1))))) {}

std::optional<fs::path> CacheEntry::find() const {
  const std::optional<std::string> manifest = report::read_file(folder_ / "inputs");
  if (!manifest || !is_private(folder_) || manifest->size() <= kHashLength) return std::nullopt;
  const std::string name = manifest->substr(0, kHashLength);
  const std::string inputs = manifest->substr(kHashLength + 1);
  std::istringstream lines(inputs);
  for (std::string line; std::getline(lines, line);) {
    if (line.size() <= kHashLength || line != manifest_line(line.substr(kHashLength + 1)))
      return std::nullopt;
  }
  const fs::path program = folder_ / name;
  std::error_code error;
  fs::last_write_time(folder_, fs::file_time_type::clock::now(), error);
  return name_for(program, inputs) == name ? std::optional(program) : std::nullopt;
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
  if (Result<void> made = claim_private_folder(folder_); !made) return tl::unexpected(made.error());
  // Another run may have just found an earlier build, so only those that are a while old go.
  for (const fs::directory_entry& old : fs::directory_iterator(folder_, error)) {
    if (old.last_write_time(error) < started - std::chrono::minutes(10)) fs::remove(old.path(), error);
  }
  const fs::path kept =
      folder_ / (is_trustworthy ? name_for(program, manifest) : program.parent_path().filename().string());
  fs::rename(program, kept, error);
  errno = error.value();
  if (error) return report::file_error("write", kept);
  // An empty list offers nothing, but marks the folder as an entry, which is trimmed in its time.
  const std::string list = is_trustworthy ? kept.filename().string() + "\n" + manifest : "";
  return report::replace_file(folder_ / "inputs", list).map([&] { return fs::path(kept); });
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
  constexpr u64 kMostBytes = u64{2} << 30;
  const fs::file_time_type now = fs::file_time_type::clock::now();
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(cache, error)) {
    const std::string name = entry.path().filename();
    const bool is_entry = name.size() == kHashLength &&
                          name.find_first_not_of("0123456789abcdef") == std::string::npos &&
                          fs::exists(entry.path() / "inputs", error);
    if (is_entry) entries.emplace_back(entry.last_write_time(error), entry.path());
  }
  std::ranges::sort(entries, std::greater());
  u64 bytes = 0;
  for (const auto& [used, folder] : entries) {
    bytes += bytes_in(folder);
    // Another run may be about to start one that it has just found.
    const bool is_in_use = now - used < std::chrono::minutes(1);
    if (!is_in_use && (bytes > kMostBytes || now - used > std::chrono::days(30)))
      fs::remove_all(folder, error);
  }
}

}  // namespace warpsan::cli
