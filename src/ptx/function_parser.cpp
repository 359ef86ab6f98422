#include "ptx/function_parser.h"

#include <fmt/core.h>

#include <limits>

#include "ptx/instruction_parser.h"
#include "ptx/limits.h"
#include "ptx/scopes.h"

namespace warpsan::ptx {
namespace {

class FunctionParser {
 public:
  FunctionParser(Tokens& tokens, DeclarationParser& declarations, LineTable& lines)
      : tokens_(tokens), declarations_(declarations), lines_(lines) {}

  ParsedFunction parse(bool skips_body) && {
    function_.line = tokens_.peek().line;
    function_.is_kernel = tokens_.take().is(".entry");
    if (tokens_.accept(".attribute")) declarations_.parse_attributes();
    lines_.begin_function();

    scopes_.open();
    if (!function_.is_kernel) function_.results = parse_parameters();
    const Token name = tokens_.expect(Token::Kind::kName, "a function's name");
    function_.name = name.text;
    function_.parameters = parse_parameters();
    while (parse_function_directive()) continue;

    function_.has_body = tokens_.at("{");
    if (function_.has_body) {
      skips_body ? tokens_.skip_block() : parse_block();
    } else if (!tokens_.accept(";")) {
      tokens_.fail_expected("`{` or `;`");
    }
    scopes_.close();
    return {name, std::move(function_)};
  }

 private:
  Specifiers parse_parameter_specifiers() {
    if (!tokens_.at(".param") && !tokens_.at(".reg")) tokens_.fail_expected("`.param` or `.reg`");
    return declarations_.parse_specifiers();
  }

  // Reads a list in parentheses, if there is one, and calls `parse_rest` after each parameter's name.
  template <typename ParseRest>
  void parse_parameter_list(ParseRest parse_rest) {
    if (!tokens_.accept("(") || tokens_.accept(")")) return;
    do {
      const Specifiers specifiers = parse_parameter_specifiers();
      parse_rest(specifiers, tokens_.expect(Token::Kind::kName, "a parameter's name"));
    } while (tokens_.accept(","));
    tokens_.expect(")");
  }

  std::vector<Operand> parse_parameters() {
    std::vector<Operand> parameters;
    parse_parameter_list([&](const Specifiers& specifiers, const Token& name) {
      if (specifiers.space == Space::kReg) {
        scopes_.declare_register(name, specifiers.bits, specifiers.vector_length);
      } else {
        scopes_.declare_variable(name, declarations_.parse_variable(specifiers, name));
      }
      parameters.push_back(*scopes_.find(name.text));
    });
    return parameters;
  }

  // The product of one to three sizes.
  Dim3 parse_sizes() {
    std::array<u32, 3> sizes{1, 1, 1};
    u64 volume = 1;
    u32 dimensions = 0;
    do {
      const Token size = tokens_.peek();
      volume *= sizes[dimensions] = tokens_.expect_u32("a size");
      if (volume == 0 || volume > std::numeric_limits<u32>::max()) fail(size, "this size is out of range");
    } while (++dimensions < 3 && tokens_.accept(","));
    return {sizes[0], sizes[1], sizes[2]};
  }

  // Directives that only steer register allocation and code generation.
  bool parse_hint() {
    for (const std::string_view name :
         {".minnctapersm", ".maxnctapersm", ".local_maxnreg", ".abi_preserve", ".abi_preserve_control"}) {
      if (!tokens_.accept(name)) continue;
      tokens_.expect_u32("a count");
      return true;
    }
    return tokens_.accept(".noreturn");
  }

  bool parse_function_directive() {
    if (tokens_.accept(".maxntid")) {
      function_.max_threads = parse_sizes().volume();
    } else if (tokens_.accept(".reqntid")) {
      function_.required_threads = parse_sizes().volume();
    } else if (tokens_.accept(".maxnreg")) {
      function_.max_registers = tokens_.expect_u32("a count");
    } else if (tokens_.accept(".reqnctapercluster")) {
      function_.required_cluster = parse_sizes();
    } else if (tokens_.accept(".maxclusterrank")) {
      function_.max_cluster_blocks = tokens_.expect_u32("a count");
    } else if (tokens_.accept(".explicitcluster")) {
      function_.needs_cluster = true;
    } else if (tokens_.accept(".blocksareclusters")) {
      function_.counts_clusters = true;
    } else if (tokens_.accept(".pragma")) {
      parse_pragma(tokens_);
    } else {
      return parse_hint();
    }
    return true;
  }

  void parse_block() {
    const Tokens::Nesting nesting(tokens_);
    const Token open = tokens_.take();
    scopes_.open();
    while (!tokens_.accept("}")) {
      if (tokens_.at(Token::Kind::kEnd)) fail(open, "this `{` is never closed");
      parse_statement();
    }
    scopes_.close();
  }

  void parse_statement() {
    if (tokens_.at(Token::Kind::kName) || tokens_.at("@")) {
      parse_label_or_instruction();
    } else if (tokens_.accept(".loc")) {
      lines_.parse_loc();
    } else if (tokens_.at("{")) {
      parse_block();
    } else if (starts_declaration(tokens_.peek())) {
      parse_declaration();
    } else if (tokens_.accept(".pragma")) {
      parse_pragma(tokens_);
    } else if (tokens_.accept(".file")) {
      lines_.parse_file();
    } else if (!tokens_.accept(";")) {
      tokens_.fail_expected("an instruction, a label or a declaration");
    }
  }

  void parse_label_or_instruction() {
    const Token first = tokens_.take();
    if (first.kind == Token::Kind::kName && tokens_.accept(":")) return parse_labelled(first);
    if (function_.instructions.size() == kMostInstructions) {
      fail(first, fmt::format("a function may have at most {} instructions", kMostInstructions),
           Error::Kind::kLimit);
    }
    function_.instructions.push_back(instructions_.parse(first));
    function_.instructions.back().location = lines_.current();
    scopes_.note_label_uses();
  }

  void parse_labelled(const Token& name) {
    if (tokens_.accept(".callprototype")) {
      scopes_.declare_call_signature(name);
      parse_prototype();
    } else if (tokens_.accept(".calltargets")) {
      scopes_.declare_call_signature(name);
      do {
        tokens_.expect(Token::Kind::kName, "a function's name");
      } while (tokens_.accept(","));
      tokens_.expect(";");
    } else if (const u32 label = scopes_.declare_label(name); tokens_.accept(".branchtargets")) {
      do {
        scopes_.add_branch_target(label, tokens_.expect(Token::Kind::kName, "a label"));
      } while (tokens_.accept(","));
      tokens_.expect(";");
    }
  }

  // The call's own arguments say all that a prototype does, so it is only checked for form.
  void parse_prototype() {
    const auto parse_dimensions = [&](const Specifiers& specifiers, const Token& name) {
      if (specifiers.space != Space::kReg) declarations_.parse_variable(specifiers, name);
    };
    parse_parameter_list(parse_dimensions);
    tokens_.expect("_");
    parse_parameter_list(parse_dimensions);
    while (parse_hint()) continue;
    tokens_.expect(";");
  }

  void parse_declaration() {
    const Specifiers specifiers = declarations_.parse_specifiers();
    do {
      const Token name = tokens_.expect(Token::Kind::kName, "a name");
      if (specifiers.space != Space::kReg) {
        scopes_.declare_variable(name, declarations_.parse_variable(specifiers, name));
      } else if (tokens_.accept("<")) {
        const u32 count = tokens_.expect_u32("a number of registers");
        tokens_.expect(">");
        scopes_.declare_registers(name, count, specifiers.bits, specifiers.vector_length);
      } else {
        scopes_.declare_register(name, specifiers.bits, specifiers.vector_length);
      }
    } while (tokens_.accept(","));
    tokens_.expect(";");
  }

  Tokens& tokens_;
  DeclarationParser& declarations_;
  LineTable& lines_;
  Function function_;
  Scopes scopes_{function_};
  InstructionParser instructions_{tokens_, scopes_};
};

}  // namespace

ParsedFunction parse_function(Tokens& tokens, DeclarationParser& declarations, LineTable& lines,
                              bool skips_body) {
  return FunctionParser(tokens, declarations, lines).parse(skips_body);
}

void parse_pragma(Tokens& tokens) {
  do {
    tokens.expect(Token::Kind::kString, "a string");
  } while (tokens.accept(","));
  tokens.expect(";");
}

}  // namespace warpsan::ptx
