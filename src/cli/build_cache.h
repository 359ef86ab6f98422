// Compiled programs, kept by all that went into them.
//
// An entry is named by its recipe: the compiler, the flags and the names of the inputs. It lists every file
// that the compiler and the linker read, with a hash of its contents, and is used only while all still match.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/result.h"

namespace warpsan::cli {

class CacheEntry {
 public:
  CacheEntry(const std::filesystem::path& cache, const std::vector<std::string>& recipe);

  std::optional<std::filesystem::path> find() const;
  // Moves the program in. It is not offered again if an input changed after `started`.
  Result<std::filesystem::path> store(const std::filesystem::path& program,
                                      const std::set<std::string>& inputs,
                                      std::filesystem::file_time_type started) const;

 private:
  std::filesystem::path folder_;
};

// The prerequisites in a dependency file of the compiler's or the linker's.
std::vector<std::string> read_dependencies(std::string_view text);

// If it is not there yet.
Result<void> create_private_folder(const std::filesystem::path& folder);
// The same, for one whose contents are trusted. Fails if it is another user's.
Result<void> claim_private_folder(const std::filesystem::path& folder);
// Removes the entries that have not been used for a month, and the least recently used of those beyond 2 GB.
void trim_cache(const std::filesystem::path& cache);

}  // namespace warpsan::cli
