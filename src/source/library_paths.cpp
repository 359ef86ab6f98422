// Tells library headers from the user's files. A program may have been built on another machine, so the usual
// layouts are recognised from the path alone; a toolkit anywhere else is recognised by what it holds.
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "source/names.h"

namespace warpsan::source {
namespace {

namespace fs = std::filesystem;

// Folders of headers, from the root. A `*` stands for part of one name.
constexpr std::array kSystemFolders{
    "/usr/include",
    "/usr/local/cuda/include",
    "/usr/local/cuda-[0-9]*/include",
    "/opt/cuda/include",
};

// The same, below any prefix.
constexpr std::array kRelocatableFolders{
    "targets/*-linux/include",      // NVIDIA's installers, and conda
    "nvidia/cu[0-9][0-9]/include",  // wheels from CUDA 13 on
    "nvidia/cuda_cccl/include",     // older wheels
    "nvidia/cuda_nvcc/include",    "nvidia/cuda_runtime/include",
    "lib/gcc/*/[0-9]*/include",  // the host compiler's own
    "lib/clang/[0-9]*/include",    "include/c++/[0-9]*",          "sysroot/usr/include",
};

bool matches(const char* pattern, std::string_view folder) {
  return fnmatch(pattern, std::string(folder).c_str(), FNM_PATHNAME) == 0;
}

bool ends_with_match(const char* pattern, std::string_view folder) {
  for (size_t slash = folder.find('/'); slash != std::string_view::npos;
       slash = folder.find('/', slash + 1)) {
    if (matches(pattern, folder.substr(slash + 1))) return true;
  }
  return false;
}

bool holds_toolkit(const fs::path& folder) {
  std::error_code error;
  return folder.filename() == "include" && fs::exists(folder / "cuda_runtime_api.h", error) &&
         fs::exists(folder / "crt/host_defines.h", error);
}

bool is_library_folder(std::string_view folder) {
  return std::ranges::any_of(kSystemFolders, [&](const char* each) { return matches(each, folder); }) ||
         std::ranges::any_of(kRelocatableFolders,
                             [&](const char* each) { return ends_with_match(each, folder); }) ||
         holds_toolkit(folder);
}

bool is_our_header(std::string_view name) {
  const std::string_view folder = name.substr(0, name.rfind('/') + 1);
  return folder == "warpsan/" || folder == "warpsan/sync/";
}

// The rest of the path after its library folder, if it is in one.
std::optional<std::string_view> below_library_folder(std::string_view path) {
  if (path.ends_with(".cu") || path.ends_with(".cpp")) return std::nullopt;
  for (size_t slash = path.find('/', 1); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    const std::string_view folder = path.substr(0, slash);
    const std::string_view rest = path.substr(slash + 1);
    if ((folder.ends_with("/include") && is_our_header(rest)) || is_library_folder(folder)) return rest;
  }
  return std::nullopt;
}

}  // namespace

bool is_generated_path(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("tmpxft_") || name.ends_with(".cudafe1.stub.c");
}

bool is_library_path(std::string_view path) {
  return is_generated_path(path) || below_library_folder(path).has_value();
}

std::string_view header_name(std::string_view path) {
  std::string_view name = below_library_folder(path).value_or(path);
  constexpr std::string_view kBundle = "cccl/";  // a second folder on nvcc's include path
  if (name.starts_with(kBundle)) name.remove_prefix(kBundle.size());
  return name;
}

}  // namespace warpsan::source
