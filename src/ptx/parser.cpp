#include "ptx/parser.h"

#include <fmt/core.h>

#include <charconv>
#include <cstring>
#include <unordered_map>

#include "ptx/debug_info.h"
#include "ptx/declaration.h"
#include "ptx/function_parser.h"
#include "ptx/limits.h"
#include "ptx/linker.h"
#include "ptx/unread.h"

namespace warpsan::ptx {
namespace {

// Removes the number at the front of `text`.
std::optional<u32> take_number(std::string_view& text) {
  u16 value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(stop - text.data());
  return value;
}

[[noreturn]] void fail_redefined(const Token& name, u32 first_line) {
  fail(name, fmt::format("{} is already defined on line {}", describe(name), first_line));
}

// Much quicker than `find`, where the first character is as common as a dot.
bool contains(std::string_view text, std::string_view word) {
  return memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
}

class ModuleParser {
 public:
  ModuleParser(std::string_view text, Kernels kernels) : tokens_(text), kernels_(kernels) {}

  Module parse() && {
    parse_version();
    if (!tokens_.at(".target")) tokens_.fail_expected("`.target`");
    while (!tokens_.at(Token::Kind::kEnd)) parse_directive();
    lines_.finish(module_);
    if (is_for_debugging_) attach_debug_info();
    if (!aliases_.empty()) resolve_aliases();
    return std::move(module_);
  }

 private:
  struct Alias {
    Token name;
    Token target;
  };

  void parse_version() {
    tokens_.expect(".version");
    std::string_view text = tokens_.peek().text;
    const std::optional<u32> major = take_number(text);
    if (!major || text.size() != 2 || text[0] != '.' || text[1] < '0' || text[1] > '9') {
      tokens_.fail_expected("a version such as 9.0");
    }
    module_.version = *major * 10 + (text[1] - '0');
    tokens_.take();
  }

  void parse_target() {
    const Token first = tokens_.peek();
    do {
      const Token word = tokens_.expect(Token::Kind::kName, "a target such as sm_90");
      if (word.text.starts_with("sm_") || word.text.starts_with("compute_")) {
        std::string_view text = word.text.substr(word.text.find('_') + 1);
        module_.target = take_number(text).value_or(0);
        module_.target_suffix = text;
      } else if (word.is("debug")) {
        is_for_debugging_ = true;
      } else if (!word.is("texmode_unified") && !word.is("texmode_independent")) {
        fail(word, fmt::format("the target option {} is not supported", describe(word)),
             Error::Kind::kUnsupported);
      }
    } while (tokens_.accept(","));
    if (module_.target == 0) fail(first, "`.target` names no architecture such as sm_90");
  }

  void parse_address_size() {
    const Token size = tokens_.expect(Token::Kind::kInteger, "an address size");
    if (size.value == 32) fail(size, "32-bit addresses are not supported", Error::Kind::kUnsupported);
    if (size.value != 64) fail(size, "an address size is 32 or 64");
  }

  void parse_directive() {
    if (tokens_.accept(".target")) {
      parse_target();
    } else if (tokens_.accept(".address_size")) {
      parse_address_size();
    } else if (tokens_.accept(".file")) {
      lines_.parse_file();
    } else if (tokens_.accept(".loc")) {
      lines_.parse_loc();
    } else if (tokens_.accept(".section")) {
      parse_section();
    } else if (tokens_.accept(".pragma")) {
      parse_pragma(tokens_);
    } else if (tokens_.accept(".alias")) {
      parse_alias();
    } else if (!tokens_.accept(";")) {
      parse_definition();
    }
  }

  void parse_section() {
    if (is_for_debugging_ && tokens_.accept(".debug_abbrev")) {
      debug_abbreviations_ = DebugSection::parse(tokens_);
    } else if (is_for_debugging_ && tokens_.accept(".debug_info")) {
      debug_entries_ = DebugSection::parse(tokens_);
    } else {
      lines_.parse_section();
    }
  }

  void attach_debug_info() {
    const std::shared_ptr<const DebugInfo> info = read_debug_info(debug_abbreviations_, debug_entries_);
    for (Function& function : module_.functions) function.debug = info;
  }

  void parse_alias() {
    const Token name = tokens_.expect(Token::Kind::kName, "a function's name");
    tokens_.expect(",");
    aliases_.push_back({name, tokens_.expect(Token::Kind::kName, "a function's name")});
    tokens_.expect(";");
  }

  Linkage parse_linkage() {
    if (tokens_.accept(".visible")) return Linkage::kVisible;
    return tokens_.accept(".weak") || tokens_.accept(".common") ? Linkage::kWeak : Linkage::kInternal;
  }

  void parse_routine(Linkage linkage) {
    const Tokens start = tokens_;
    bool skips_body = kernels_ == Kernels::kWhenNeeded && tokens_.at(".entry");
    ParsedFunction parsed = parse_function(tokens_, declarations_, lines_, skips_body);
    // Other kernels may need a file that this one declares.
    const std::string_view text(start.peek().text.data(), tokens_.peek().text.data());
    if (skips_body && contains(text, ".file")) {
      tokens_ = start;
      skips_body = false;
      parsed = parse_function(tokens_, declarations_, lines_, skips_body);
    }
    if (skips_body && parsed.function.has_body)
      parsed.function.unread = std::make_shared<UnreadBody>(UnreadBody{unread_, start});
    parsed.function.linkage = linkage;
    add_function(parsed.name, std::move(parsed.function));
  }

  void parse_definition() {
    const bool is_extern = tokens_.accept(".extern");
    const Linkage linkage = parse_linkage();
    if (tokens_.at(".entry") || tokens_.at(".func")) return parse_routine(linkage);

    const Token first = tokens_.peek();
    if (!starts_declaration(first)) tokens_.fail_expected("a function, a variable or a directive");
    const Specifiers specifiers = declarations_.parse_specifiers();
    if (specifiers.space == Space::kReg || specifiers.space == Space::kParam) {
      fail(first, fmt::format("{} variables belong inside a function", describe(first)));
    }
    do {
      const Token name = tokens_.expect(Token::Kind::kName, "a name");
      Variable variable = declarations_.parse_variable(specifiers, name);
      variable.is_extern = is_extern;
      variable.linkage = linkage;
      add_variable(name, std::move(variable));
    } while (tokens_.accept(","));
    tokens_.expect(";");
  }

  void add_function(const Token& name, Function function) {
    if (const auto other = variables_.find(name.text); other != variables_.end()) {
      fail_redefined(name, module_.variables[other->second].line);
    }
    const auto [entry, is_new] = functions_.try_emplace(name.text, module_.functions.size());
    if (is_new) return module_.functions.push_back(std::move(function));
    if (!function.has_body) return;
    Function& earlier = module_.functions[entry->second];
    if (earlier.has_body) fail_redefined(name, earlier.line);
    earlier = std::move(function);
  }

  void add_variable(const Token& name, Variable variable) {
    if (const auto other = functions_.find(name.text); other != functions_.end()) {
      fail_redefined(name, module_.functions[other->second].line);
    }
    const auto [entry, is_new] = variables_.try_emplace(name.text, module_.variables.size());
    if (is_new) return module_.variables.push_back(std::move(variable));
    if (variable.is_extern) return;
    Variable& earlier = module_.variables[entry->second];
    if (!earlier.is_extern) fail_redefined(name, earlier.line);
    earlier = std::move(variable);
  }

  const Function* definition_of(const Token& name) const {
    const auto found = functions_.find(name.text);
    if (found == functions_.end() || !module_.functions[found->second].has_body) return nullptr;
    return &module_.functions[found->second];
  }

  void resolve_aliases() {
    for (const Alias& alias : aliases_) {
      if (const Function* function = definition_of(alias.name)) fail_redefined(alias.name, function->line);
      if (!definition_of(alias.target)) {
        fail(alias.target,
             fmt::format("{} is not a function defined in this module", describe(alias.target)));
      }
      module_.aliases.emplace(alias.name.text, alias.target.text);
    }
    apply_aliases(module_);
  }

  Tokens tokens_;
  DeclarationParser declarations_{tokens_};
  Kernels kernels_;
  std::shared_ptr<UnreadText> unread_ =
      std::make_shared<UnreadText>(UnreadText{std::make_shared<LineTable::Declarations>()});
  LineTable lines_{tokens_, unread_->declarations};
  Module module_;
  std::unordered_map<std::string_view, std::size_t> functions_;
  std::unordered_map<std::string_view, std::size_t> variables_;
  std::vector<Alias> aliases_;
  bool is_for_debugging_ = false;
  DebugSection debug_abbreviations_;
  DebugSection debug_entries_;
};

}  // namespace

Result<Module> parse(std::string_view text, Kernels kernels) {
  if (const Result<void> fits = check_text_size(text.size()); !fits) return tl::unexpected(fits.error());
  try {
    return ModuleParser(text, kernels).parse();
  } catch (Error& error) {
    return tl::unexpected(std::move(error));
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

bool has_indirect_calls(std::string_view text) {
  return contains(text, ".callprototype") || contains(text, ".calltargets");
}

Result<void> read_body(Module& module, Function& kernel) {
  if (kernel.unread == nullptr) return {};
  const UnreadText& text = *kernel.unread->text;
  Unit unit{.lines_before = text.lines_before};
  try {
    Tokens tokens = kernel.unread->start;
    DeclarationParser declarations(tokens);
    LineTable lines(tokens, text.declarations);
    unit.module.functions.push_back(parse_function(tokens, declarations, lines, false).function);
    lines.finish(unit.module);
  } catch (Error& error) {
    error.line += text.lines_before;
    return tl::unexpected(std::move(error));
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
  for (const Names& renaming : text.renamings) replace_uses(unit.module, renaming);
  move_positions(unit, module);
  Function& read = unit.module.functions[0];
  read.name = kernel.name;
  read.linkage = kernel.linkage;
  read.debug = kernel.debug;
  kernel = std::move(read);
  return {};
}

}  // namespace warpsan::ptx
