// The source line to show for an instruction.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "listing/listing.h"
#include "report/excerpt.h"

namespace warpsan::listing {

// All of it is printable.
struct SourceLine {
  std::string place;   // "reduce.cu:21"
  std::string code;    // empty if the file is not there
  std::string caller;  // the line of the function itself, if this one was inlined there

  bool operator==(const SourceLine&) const = default;
};

class Sources {
 public:
  // Paths below the folder are shown relative to it.
  explicit Sources(const std::filesystem::path& folder) : report_{.folder = folder} {}

  // It is the innermost line of the user's, as in a report, or else a library's. There has to be a frame.
  SourceLine line_for(const source::Stack& stack);
  std::optional<SourceLine> line_for(const ptx::Module& module, const ptx::Instruction& instruction);
  // What a reader has to know about the lines that are missing.
  std::vector<std::string> notes_on(const Listing& listing);

 private:
  struct File {
    std::string name;
    bool is_library = false;
    bool is_there = false;
  };

  const File& file_at(const std::string& path);
  const source::Frame& frame_to_show(const source::Stack& stack);

  report::Report report_;
  report::SourceFiles texts_;
  std::unordered_map<std::string, File> files_;
  std::set<std::string> missing_;  // that line_for has wanted
};

}  // namespace warpsan::listing
