#include "report/typography.h"

#include <fmt/color.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

namespace warpsan::report {
namespace {

constexpr size_t kTabWidth = 4;

struct CodePoint {
  u32 value = 0;
  size_t bytes = 0;
};

std::optional<CodePoint> first_code_point(std::string_view text) {
  const auto lead = static_cast<u8>(text.front());
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) return CodePoint{lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return std::nullopt;
  u32 value = lead & low_bits(static_cast<u32>(7 - bytes));
  for (const char c : text.substr(1, bytes - 1)) {
    if (std::countl_one(static_cast<u8>(c)) != 1) return std::nullopt;
    value = value << 6 | (static_cast<u8>(c) & low_bits(6));
  }
  constexpr std::array<u32, 5> kLeastValue{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = value >= 0xd800 && value <= 0xdfff;
  if (value < kLeastValue[bytes] || value > 0x10ffff || surrogate) return std::nullopt;
  return CodePoint{value, bytes};
}

bool is_control(u32 value) { return value < 0x20 || (value >= 0x7f && value < 0xa0); }

// These make a line read in another order than it is stored.
bool changes_direction(u32 value) {
  return (value >= 0x202a && value <= 0x202e) || (value >= 0x2066 && value <= 0x2069);
}

// The length of the first word, which runs on through a span in backticks that fits the width.
size_t first_word(std::string_view text, size_t width) {
  const size_t plain = std::min(text.find(' '), text.size());
  if (std::ranges::count(text.substr(0, plain), '`') % 2 == 0) return plain;
  const size_t close = text.find('`', plain);
  if (close == std::string_view::npos) return plain;
  const size_t whole = std::min(text.find(' ', close), text.size());
  return width_of(text.substr(0, whole)) <= width ? whole : plain;
}

fmt::text_style style_of(Tone tone) {
  const auto bold = [](fmt::terminal_color colour) { return fmt::emphasis::bold | fmt::fg(colour); };
  switch (tone) {
    case Tone::kStrong:
      return fmt::emphasis::bold;
    case Tone::kFaint:
      return fmt::emphasis::faint;
    case Tone::kMargin:
      return bold(fmt::terminal_color::bright_blue);
    case Tone::kError:
      return bold(fmt::terminal_color::red);
    case Tone::kWarning:
      return bold(fmt::terminal_color::yellow);
    case Tone::kGood:
      return bold(fmt::terminal_color::green);
  }
  return {};
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::optional<CodePoint> point = first_code_point(text);
    if (!point) {
      out += "\uFFFD";
    } else if (point->value == '\t') {
      out.append(kTabWidth - width_of(out) % kTabWidth, ' ');
    } else if (is_control(point->value)) {
      out += fmt::format("\\x{:02x}", point->value);
    } else if (changes_direction(point->value)) {
      out += fmt::format("\\u{:04x}", point->value);
    } else {
      out += text.substr(0, point->bytes);
    }
    text.remove_prefix(point ? point->bytes : 1);
  }
  return out;
}

size_t width_of(std::string_view text) {
  // fmt knows which characters are wide, and tells by the padding that it adds.
  const size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

std::vector<std::string> wrap(std::string_view text, size_t width) {
  std::vector<std::string> lines(1);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, first_word(text, width));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (lines.back().empty()) {
      lines.back() = word;
    } else if (width_of(lines.back()) + 1 + width_of(word) <= width) {
      lines.back().append(" ").append(word);
    } else {
      lines.emplace_back(word);
    }
  }
  return lines;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string out;
  for (size_t found = text.find(from); found != std::string_view::npos; found = text.find(from)) {
    out.append(text.substr(0, found)).append(to);
    text.remove_prefix(found + from.size());
  }
  return out.append(text);
}

std::string counted(u64 count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string Palette::operator()(Tone tone, std::string_view text) const {
  return colour_ ? fmt::format(style_of(tone), "{}", text) : std::string(text);
}

}  // namespace warpsan::report
