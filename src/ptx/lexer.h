// Splits PTX text into tokens, on demand. Tokens point into the text, which must outlive them.
#pragma once

#include <string>
#include <string_view>

#include "support/result.h"

namespace warpsan::ptx {

struct Token {
  enum class Kind : u8 {
    kEnd,
    kName,       // add, %r1, $L__BB0_1, _
    kDirective,  // .reg, .f32, .L2::128B: directives, types and modifiers look alike
    kInteger,
    kFloat32,
    kFloat64,
    kString,  // `text` includes the quotes
    kPunctuation,
  };

  Kind kind = Kind::kEnd;
  bool is_unsigned = false;  // an integer with the suffix U, or too large for .s64
  std::string_view text;
  u64 value = 0;  // an integer, or the bits of a float
  u32 line = 0;
  u32 column = 0;

  bool is(std::string_view spelling) const { return text == spelling; }
};

// Within this layer an Error travels as an exception; `parse` turns it into a value.
[[noreturn]] void fail(const Token& at, std::string message, Error::Kind kind = Error::Kind::kInvalid);

// A token as an error message shows it.
std::string describe(const Token& token);

// The contents of a string token, with its escapes decoded.
std::string unquote(const Token& token);

// A range of well-formed tokens, with each run of white space and comments made one blank.
std::string collapse_blanks(std::string_view text);

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  Token next();
  // Moves past the brace that closes `open` without making tokens.
  void skip_block(const Token& open);

 private:
  char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  Token token_here() const;
  void step();
  bool skip_comment();
  void skip_blanks();
  void skip_word();
  void scan_directive();
  void scan_number(Token& token);
  void scan_string(const Token& token);
  void scan_punctuation(const Token& token);

  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t line_start_ = 0;
  u32 line_ = 1;
};

}  // namespace warpsan::ptx
