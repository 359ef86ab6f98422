// Reads a saved launch. Few mutations have the right checksums, so the input is also taken as a file's
// parts, uncompressed and with form feeds between them.
#include <fmt/core.h>

#include "harness/fuzzer.h"
#include "module/saved/launch_file.h"
#include "module/saved/parts.h"

namespace warpsan::fuzz {
namespace {

bool try_file(std::string_view file) {
  const Result<module::SavedLaunch> launch = module::decode_launch(file);
  if (!launch) return false;
  u64 first_free = 0;
  for (const auto& [object, bytes, undefined] : launch->objects) {
    require(object.address >= first_free, "objects do not overlap");
    require(bytes.size() == (object.is_freed ? 0 : object.size), "a live object has its bytes");
    require(undefined.empty() || 8 * undefined.size() >= object.size, "a map covers its object");
    first_free = object.address + object.size;
  }
  const std::string written = module::encode_launch(*launch);
  const Result<module::SavedLaunch> again = module::decode_launch(written);
  require(again && module::encode_launch(*again) == written, "a launch is read as it was written");
  return true;
}

bool try_launch(std::string_view input) {
  std::string file = fmt::format("{}{}\n", module::kLaunchFileMark, module::kLaunchFormat);
  module::PartWriter writer(file);
  constexpr size_t kMostParts = 12;
  for (const std::string_view part : parts_of(input, kMostParts)) writer.add(part);
  const bool is_read_as_parts = try_file(file);
  return try_file(input) || is_read_as_parts;
}

const Fuzzer launch_fuzzer(try_launch);

}  // namespace
}  // namespace warpsan::fuzz
