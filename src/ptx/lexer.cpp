#include "ptx/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "ptx/line_ends.h"

namespace warpsan::ptx {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_octal(char c) { return c >= '0' && c <= '7'; }
constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr auto kWordCharacters = [] {
  std::array<bool, 256> table{};
  for (char c = 0; c < 127; ++c) {
    table[c] = is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z') || c == '_' || c == '$';
  }
  return table;
}();

constexpr bool is_word(char c) { return kWordCharacters[static_cast<u8>(c)]; }

template <typename T, typename... Base>
T read_digits(const Token& token, std::string_view digits, Base... base) {
  T value{};
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, base...);
  if (error == std::errc::result_out_of_range) {
    fail(token, fmt::format("the number {} is out of range", describe(token)));
  }
  if (error != std::errc{} || stop != end) fail(token, fmt::format("malformed number {}", describe(token)));
  return value;
}

// PTX ISA, "Constants".
void evaluate_number(Token& token) {
  std::string_view digits = token.text;
  const char prefix = digits.size() > 1 && digits[0] == '0' ? lower(digits[1]) : '\0';
  if (prefix == 'f' || prefix == 'd') {
    token.kind = prefix == 'f' ? Token::Kind::kFloat32 : Token::Kind::kFloat64;
    const std::size_t expected = prefix == 'f' ? 8 : 16;
    if (digits.size() != expected + 2) {
      fail(token, fmt::format("{} needs exactly {} hexadecimal digits", describe(token), expected));
    }
    token.value = read_digits<u64>(token, digits.substr(2), 16);
    return;
  }
  if (prefix != 'x' && digits.find_first_of(".eE") != std::string_view::npos) {
    token.kind = Token::Kind::kFloat64;
    token.value = std::bit_cast<u64>(read_digits<double>(token, digits));
    return;
  }
  const bool has_suffix = lower(digits.back()) == 'u';
  if (has_suffix) digits.remove_suffix(1);
  int base = digits[0] == '0' ? 8 : 10;
  if (prefix == 'x' || prefix == 'b') {
    base = prefix == 'x' ? 16 : 2;
    digits.remove_prefix(2);
  }
  token.kind = Token::Kind::kInteger;
  token.value = read_digits<u64>(token, digits, base);
  token.is_unsigned = has_suffix || static_cast<s64>(token.value) < 0;
}

}  // namespace

void fail(const Token& at, std::string message, Error::Kind kind) {
  throw Error{kind, std::move(message), at.line, at.column};
}

std::string describe(const Token& token) {
  constexpr std::size_t kLongest = 200;
  if (token.kind == Token::Kind::kEnd) return "the end of the text";
  if (token.kind == Token::Kind::kString) return "a string";
  return fmt::format("`{}{}`", token.text.substr(0, kLongest), token.text.size() > kLongest ? "..." : "");
}

std::string unquote(const Token& token) {
  constexpr std::string_view kLetters = "bfnrt";
  constexpr std::string_view kControls = "\b\f\n\r\t";
  const std::string_view text = token.text.substr(1, token.text.size() - 2);
  std::string result;
  for (std::size_t i = 0; i < text.size();) {
    if (text[i] != '\\') {
      result += text[i++];
    } else if (is_octal(text[++i])) {
      const std::size_t end = std::min(i + 3, text.size());
      int code = 0;
      while (i < end && is_octal(text[i])) code = code * 8 + (text[i++] - '0');
      result += static_cast<char>(code);
    } else {
      const std::size_t letter = kLetters.find(text[i]);
      result += letter == std::string_view::npos ? text[i] : kControls[letter];
      ++i;
    }
  }
  return result;
}

std::string collapse_blanks(std::string_view text) {
  std::string result(text.size(), ' ');
  std::size_t length = 0;
  bool after_blank = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (is_blank(text[i])) {
      after_blank = true;
    } else if (text[i] == '/' && text.substr(i, 2) == "//") {
      i = end_of_line(text, i);
      after_blank = true;
    } else if (text[i] == '/' && text.substr(i, 2) == "/*") {
      i = std::min(text.find("*/", i + 2), text.size()) + 1;
      after_blank = true;
    } else {
      length += std::exchange(after_blank, false) ? 1 : 0;
      result[length++] = text[i];
    }
  }
  result.resize(length);
  return result;
}

Lexer::Lexer(std::string_view text) : text_(text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  // A fatbin pads its PTX with zeros.
  while (text_.ends_with('\0')) text_.remove_suffix(1);
}

Token Lexer::next() {
  skip_blanks();
  Token token = token_here();
  if (position_ == text_.size()) return token;

  const std::size_t start = position_;
  const char first = text_[start];
  const char second = at(start + 1);
  // The `.2d` of `tex.2d` is a modifier, while a `.5` that stands alone is a number.
  const bool follows_word = start > 0 && is_word(text_[start - 1]);
  if (is_digit(first) || (first == '.' && is_digit(second) && !follows_word)) {
    scan_number(token);
  } else if (is_word(first) || (first == '%' && is_word(second))) {
    token.kind = Token::Kind::kName;
    ++position_;
    skip_word();
  } else if (first == '.' && is_word(second)) {
    token.kind = Token::Kind::kDirective;
    scan_directive();
  } else if (first == '"') {
    token.kind = Token::Kind::kString;
    scan_string(token);
  } else {
    token.kind = Token::Kind::kPunctuation;
    scan_punctuation(token);
  }
  token.text = text_.substr(start, position_ - start);
  return token;
}

void Lexer::skip_block(const Token& open) {
  static constexpr auto kMatters = [] {
    std::array<bool, 256> table{};
    for (const u8 c : std::string_view("\r\n/\"{}")) table[c] = true;
    return table;
  }();
  for (u32 depth = 1; depth > 0;) {
    std::size_t next = position_;
    while (next < text_.size() && !kMatters[static_cast<u8>(text_[next])]) ++next;
    position_ = next;
    if (position_ == text_.size()) fail(open, "this `{` is never closed");
    const char c = text_[position_];
    if (c == '"') {
      scan_string(token_here());
    } else if (c != '/' || !skip_comment()) {
      step();
    }
    if (c == '{') ++depth;
    if (c == '}') --depth;
  }
}

Token Lexer::token_here() const {
  return {.text = text_.substr(position_, 0),
          .line = line_,
          .column = static_cast<u32>(position_ - line_start_ + 1)};
}

void Lexer::step() {
  if (!ends_line(text_, position_++)) return;
  ++line_;
  line_start_ = position_;
}

bool Lexer::skip_comment() {
  if (at(position_ + 1) == '/') {
    position_ = end_of_line(text_, position_);
    return true;
  }
  if (at(position_ + 1) != '*') return false;
  const std::size_t end = text_.find("*/", position_ + 2);
  if (end == std::string_view::npos) fail(token_here(), "this comment is never closed");
  while (position_ < end + 2) step();
  return true;
}

void Lexer::skip_blanks() {
  do {
    while (is_blank(at(position_))) step();
  } while (at(position_) == '/' && skip_comment());
}

void Lexer::skip_word() {
  std::size_t end = position_;
  while (is_word(at(end))) ++end;
  position_ = end;
}

void Lexer::scan_directive() {
  ++position_;
  skip_word();
  while (at(position_) == ':' && at(position_ + 1) == ':' && is_word(at(position_ + 2))) {
    position_ += 2;
    skip_word();
  }
}

void Lexer::scan_number(Token& token) {
  const std::size_t start = position_;
  while (is_digit(at(position_))) ++position_;
  if (at(position_) == '.') ++position_;
  while (is_digit(at(position_))) ++position_;
  if (lower(at(position_)) == 'e' && (at(position_ + 1) == '+' || at(position_ + 1) == '-')) position_ += 2;
  skip_word();
  token.text = text_.substr(start, position_ - start);
  evaluate_number(token);
}

void Lexer::scan_string(const Token& token) {
  for (++position_; at(position_) != '"'; ++position_) {
    if (at(position_) == '\\') ++position_;
    if (position_ >= text_.size() || is_line_break(text_[position_]))
      fail(token, "this string is never closed");
  }
  ++position_;
}

void Lexer::scan_punctuation(const Token& token) {
  constexpr std::string_view kSingles = ",;[]+{}()@-:<>|!=*/%&^~?";
  const char first = text_[position_];
  if (std::ranges::find(kSingles, first) == kSingles.end()) {
    const bool printable = first > ' ' && first < 127;
    fail(token, printable ? fmt::format("unexpected character `{}`", first)
                          : fmt::format("unexpected byte 0x{:02x}", static_cast<u8>(first)));
  }
  const char second = at(++position_);
  const bool doubled = second == first && (first == '<' || first == '>' || first == '&' || first == '|');
  const bool compares = second == '=' && (first == '<' || first == '>' || first == '=' || first == '!');
  if (doubled || compares) ++position_;
}

}  // namespace warpsan::ptx
