// A line of PTX ends in LF, in CR LF or in CR alone.
#pragma once

#include <algorithm>
#include <string_view>

#include "support/integers.h"

namespace warpsan::ptx {

constexpr bool is_line_break(char c) { return c == '\n' || c == '\r'; }

// Whether another line starts after this character.
constexpr bool ends_line(std::string_view text, std::size_t offset) {
  return is_line_break(text[offset]) && text.substr(offset, 2) != "\r\n";
}

// Where the contents of the line that has `offset` stop.
constexpr std::size_t end_of_line(std::string_view text, std::size_t offset) {
  return std::find_if(text.begin() + offset, text.end(), is_line_break) - text.begin();
}

constexpr u32 count_lines(std::string_view text) {
  u32 lines = 1;
  for (std::size_t offset = 0; offset < text.size(); ++offset) lines += ends_line(text, offset) ? 1 : 0;
  return lines;
}

// The first is line 1. Those past the end are empty.
constexpr std::string_view line_in(std::string_view text, u32 line) {
  std::size_t start = 0;
  for (; line > 1 && start < text.size(); ++start) line -= ends_line(text, start) ? 1 : 0;
  return text.substr(start, end_of_line(text, start) - start);
}

}  // namespace warpsan::ptx
