// Text as a terminal shows it: safe characters, widths, wrapping and colour.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/integers.h"

namespace warpsan::report {

inline constexpr size_t kPageWidth = 110;

// Expands tabs, spells out control characters (`\x1b`), and replaces bytes that are not UTF-8 with U+FFFD.
std::string printable(std::string_view text);

// The columns that printable text takes.
size_t width_of(std::string_view text);

// Breaks printable text at spaces. Code in backticks stays on one line if it can.
std::vector<std::string> wrap(std::string_view text, size_t width);

std::string_view without_byte_order_mark(std::string_view text);
// Lines may end with LF, CRLF or CR.
std::vector<std::string> split_lines(std::string_view text);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// "1 launch", "2 launches".
std::string counted(u64 count, std::string_view one, std::string_view many);

enum class Tone : u8 { kStrong, kFaint, kMargin, kError, kWarning, kGood };

class Palette {
 public:
  explicit Palette(bool colour) : colour_(colour) {}

  std::string operator()(Tone tone, std::string_view text) const;

 private:
  bool colour_;
};

}  // namespace warpsan::report
