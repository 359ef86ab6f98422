// What the source of a statement says about members, where its PTX cannot.
//
// `s.first[i]` and `((int*)&s)[i]` compile to the same instructions, and so do the end of one array and the
// start of the next. Only the words of the statement tell them apart. This is no parser: it looks for names
// and for the signs of a cast, and takes a statement that it cannot read to have one.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/syntax.h"

namespace warpsan::lower {

class StatementText {
 public:
  StatementText() = default;
  explicit StatementText(std::string text);

  // Whether it may take memory for another type than it was declared with, or for plain bytes.
  bool may_cast() const { return may_cast_; }
  // As in `s.name[i]`.
  bool subscripts(std::string_view name) const;
  // As in `s.name + 1` or `&s.name[1]`.
  bool takes_pointer_into(std::string_view name) const;

 private:
  // The character after each use of the name.
  std::string followers_of(std::string_view name) const;

  std::string text_;  // with one blank between two words, and none elsewhere
  bool may_cast_ = true;
  bool takes_address_ = false;
};

// Reads each file once.
class SourceStatements {
 public:
  explicit SourceStatements(const ptx::Module& module) : module_(module) {}

  const StatementText& of(const ptx::Instruction& instruction);

 private:
  const std::vector<std::string>& lines_of(u32 file);

  const ptx::Module& module_;
  std::map<u32, std::vector<std::string>> files_;
  std::map<u32, StatementText> statements_;  // by location
};

}  // namespace warpsan::lower
