// The parser's view of the text: one token of look-ahead, and the errors for a token that does not fit.
#pragma once

#include <string_view>

#include "ptx/lexer.h"

namespace warpsan::ptx {

class Tokens {
 public:
  explicit Tokens(std::string_view text) : lexer_(text), current_(lexer_.next()) {}

  const Token& peek() const { return current_; }
  Token peek_second() const { return Lexer(lexer_).next(); }
  bool at(std::string_view spelling) const { return current_.is(spelling); }
  bool at(Token::Kind kind) const { return current_.kind == kind; }

  Token take() { return std::exchange(current_, lexer_.next()); }
  bool accept(std::string_view spelling) {
    if (!at(spelling)) return false;
    current_ = lexer_.next();
    return true;
  }
  void expect(std::string_view spelling);
  // `what` completes "expected ...".
  Token expect(Token::Kind kind, std::string_view what);
  u32 expect_u32(std::string_view what);
  [[noreturn]] void fail_expected(std::string_view what) const;

  // Skips from a `{` to its `}`.
  void skip_block();

  // Counts one level of recursion while it lives, so that no text can exhaust the stack.
  class Nesting {
   public:
    explicit Nesting(Tokens& tokens);
    ~Nesting() { --tokens_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Tokens& tokens_;
  };

 private:
  Lexer lexer_;
  Token current_;
  u32 depth_ = 0;
};

}  // namespace warpsan::ptx
