#include "listing/sources.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "ptx/source_path.h"
#include "source/names.h"

namespace warpsan::listing {

const Sources::File& Sources::file_at(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  if (is_new) {
    const std::string normal = std::filesystem::path(path).lexically_normal();
    const bool is_library = source::is_library_path(normal);
    entry->second = {.name = report::printable(report_.shown_path({.file = normal, .library = is_library})),
                     .is_library = is_library,
                     .is_there = access(path.c_str(), R_OK) == 0};
  }
  return entry->second;
}

const source::Frame& Sources::frame_to_show(const source::Stack& stack) {
  const auto rank = [&](const source::Frame& frame) {
    const File& file = file_at(frame.file);
    if (!file.is_library) return 0;
    // The toolkit's headers that are in no folder only wrap single instructions.
    return file.name.find('/') != std::string::npos ? 1 : 2;
  };
  return *std::ranges::min_element(stack, {}, rank);
}

SourceLine Sources::line_for(const source::Stack& stack) {
  const source::Frame& shown = frame_to_show(stack);
  const File& file = file_at(shown.file);
  if (!file.is_there) missing_.insert(file.name);
  SourceLine line{fmt::format("{}:{}", file.name, shown.line), texts_.line(shown.file, shown.line)};
  line.code.erase(0, line.code.find_first_not_of(' '));

  const source::Frame& outermost = stack.back();
  if (outermost.file != shown.file) {
    const std::filesystem::path name = file_at(outermost.file).name;
    line.caller = fmt::format("{}:{}", name.filename().string(), outermost.line);
  } else if (outermost.line != shown.line) {
    line.caller = fmt::format("line {}", outermost.line);
  }
  return line;
}

std::optional<SourceLine> Sources::line_for(const ptx::Module& module, const ptx::Instruction& instruction) {
  if (instruction.location == ptx::kNone) return std::nullopt;
  source::Stack stack;
  for (u32 at = instruction.location; at != ptx::kNone; at = module.locations[at].inlined_at)
    stack.push_back({.file = ptx::source_path(module.files[module.locations[at].file]),
                     .line = module.locations[at].line});
  return line_for(stack);
}

std::vector<std::string> Sources::notes_on(const Listing& listing) {
  missing_.clear();
  std::set<u32> locations;
  for (const Function& function : listing.functions) {
    for (const ptx::Instruction& instruction : function.syntax->instructions) {
      if (locations.insert(instruction.location).second) line_for(*listing.module, instruction);
    }
  }
  if (locations == std::set{ptx::kNone})
    return {"the PTX has no line information; compile with `-lineinfo` to see the source"};
  if (missing_.empty()) return {};
  const std::string others =
      missing_.size() == 1 ? "" : " and " + report::counted(missing_.size() - 1, "more file", "more files");
  return {fmt::format("cannot read `{}`{}, so only the numbers of those lines are shown", *missing_.begin(),
                      others)};
}

}  // namespace warpsan::listing
