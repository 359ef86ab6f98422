// The file that `--save-launch` writes, whose format docs/launches.md describes.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

#include "module/saved/saved_launch.h"

namespace warpsan::module {

// The first line is this, and then the number of the format.
inline constexpr std::string_view kLaunchFileMark = "warpsan launch ";
inline constexpr u64 kLaunchFormat = 1;

// The names of enumerators in the file, in their order.
inline constexpr std::array kObjectKindNames{"device", "pinned", "managed", "variable", "constant"};
inline constexpr std::array kTexelKindNames{"signed", "unsigned", "float"};
inline constexpr std::array kEdgeNames{"wrap", "clamp", "mirror", "border"};
inline constexpr std::array kModelNames{"its", "lockstep"};

std::string encode_launch(const SavedLaunch& launch);

// Whether it starts as such a file does.
bool is_launch_file(const std::filesystem::path& path);

enum class LaunchParts : u8 {
  kAll,
  kDescription,  // without the PTX, the parameters and the contents of memory
};

// An error's message follows the file's name: "is damaged: ...".
Result<SavedLaunch> decode_launch(std::string_view file, LaunchParts wanted = LaunchParts::kAll);

}  // namespace warpsan::module
