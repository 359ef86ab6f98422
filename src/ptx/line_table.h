// Turns `.loc`, `.file` and `.debug_str` into Module::locations and Module::files.
//
// A `.loc` for inlined code names only the position of its call, and nvcc repeats only the changed end of a
// chain. So each `inlined_at` is bound, as it is read, to the function's latest `.loc` at that position.
// Files and function names follow the code, and are filled in at the end.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx/syntax.h"
#include "ptx/tokens.h"

namespace warpsan::ptx {

class LineTable {
 public:
  // What `.file` and `.debug_str` say.
  struct Declarations {
    std::map<u32, std::string> paths;
    std::string strings;
    std::unordered_map<std::string_view, u64> string_offsets;
  };

  LineTable(Tokens& tokens, std::shared_ptr<Declarations> declared)
      : tokens_(tokens), declared_(std::move(declared)) {}

  // Each of these reads what follows its directive.
  void parse_loc();
  void parse_file();
  void parse_section();

  void begin_function();
  // The `.loc` in force, as a provisional index that `finish` replaces.
  u32 current() const { return current_; }
  void finish(Module& module) const;

 private:
  struct Position {
    u32 file = 0;  // as numbered in the text
    u32 line = 0;
    u32 column = 0;

    bool operator==(const Position&) const = default;
  };

  struct PositionHash {
    std::size_t operator()(const Position& p) const {
      return (u64{p.file} << 44) ^ (u64{p.line} << 12) ^ p.column;
    }
  };

  struct Entry {
    Position position;
    u32 function = kNone;  // index into names_
    u32 inlined_at = kNone;
  };

  // A place in `.debug_str`.
  struct Name {
    Token label;
    u64 offset = 0;
  };

  Position parse_position();
  u32 parse_function_name();
  u32 find_caller(const Position& position);
  u32 add(const Entry& entry);
  void parse_strings();
  std::string_view resolve(const Name& name) const;

  Tokens& tokens_;
  std::shared_ptr<Declarations> declared_;
  u32 current_ = kNone;
  std::vector<Entry> entries_;
  std::unordered_map<Position, u32, PositionHash> latest_;
  std::vector<Name> names_;
  std::map<std::pair<std::string_view, u64>, u32> name_indices_;
  std::map<u32, Token> first_use_of_file_;
};

}  // namespace warpsan::ptx
