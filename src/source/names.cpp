// Shortens what the C++ ABI's demangler prints. The text is read from the right, because the return type on
// the left may hold expressions whose angle brackets do not balance.
#include "source/names.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

namespace warpsan::source {
namespace {

using Components = std::vector<std::string>;  // of a qualified name, outermost first

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kOperator = "operator";
constexpr std::string_view kLambda = "lambda";

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

bool is_identifier_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

// Compilers name the pieces and clones of a symbol by adding `_$_0` or `.isra.0`.
std::string_view without_suffix(std::string_view mangled) {
  return mangled.substr(0, std::min(mangled.find("_$_"), mangled.find('.')));
}

// With `-rdc`, a static symbol starts with `__nv_static_`, a length, and its file's id of that length.
std::string_view without_file_id(std::string_view symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) return symbol;
  size_t length = 0;
  const char* id = std::from_chars(symbol.data() + kPrefix.size(), symbol.data() + symbol.size(), length).ptr;
  const size_t start = id - symbol.data() + length + 2;  // the id lies between underscores
  return length > 0 && start < symbol.size() ? symbol.substr(start) : symbol;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

// Where the operator's name that ends the text starts, if one does.
std::optional<size_t> trailing_operator(std::string_view text) {
  const size_t start = text.rfind(kOperator);
  if (start == std::string_view::npos || (start > 0 && is_identifier_byte(text[start - 1]))) {
    return std::nullopt;
  }
  const std::string_view rest = text.substr(start + kOperator.size());
  if (rest.empty()) return std::nullopt;
  const bool symbol = rest.size() <= 3 && rest.find_first_not_of("+-*/%^&|~!=<>,") == std::string_view::npos;
  const bool conversion = rest.front() == ' ' && rest.find_first_of("<>()") == std::string_view::npos;
  if (symbol || conversion || rest == "()" || rest == "[]") return start;
  return std::nullopt;
}

// Removes the bracketed group that ends the text, and returns it.
std::string_view take_group(std::string_view& text, char open, char close) {
  int depth = 0;
  int parentheses = 0;  // angle brackets inside them may be comparisons
  size_t start = text.size();
  while (start > 0) {
    const char c = text[--start];
    if (parentheses == 0 && c == close) {
      ++depth;
    } else if (parentheses == 0 && c == open) {
      if (--depth == 0) break;
    } else if (c == ')' || c == '(') {
      parentheses += c == ')' ? 1 : -1;
    }
  }
  const std::string_view group = text.substr(start);
  text.remove_suffix(group.size());
  return group;
}

// Removes the last component of a name, with its qualifiers, parameters and template arguments.
std::string take_component(std::string_view& text) {
  for (const std::string_view qualifier : {" &&", " &", " restrict", " volatile", " const"}) {
    remove_suffix(text, qualifier);
  }
  if (remove_suffix(text, "(anonymous namespace)")) return "";
  if (text.ends_with(')') && !text.ends_with("::operator()")) take_group(text, '(', ')');
  if (text.ends_with('>') && !trailing_operator(text)) take_group(text, '<', '>');
  remove_suffix(text, " ");
  if (text.ends_with(']') && !trailing_operator(text)) take_group(text, '[', ']');
  if (text.ends_with('}')) {
    return take_group(text, '{', '}').starts_with("{lambda") ? std::string(kLambda) : "";
  }
  size_t start = text.size();
  while (start > 0 && (is_identifier_byte(text[start - 1]) || text[start - 1] == '~')) --start;
  const std::string_view name = text.substr(trailing_operator(text).value_or(start));
  text.remove_suffix(name.size());
  return std::string(name);
}

Components components_of(std::string_view demangled) {
  Components components;
  do {
    components.push_back(take_component(demangled));
  } while (remove_suffix(demangled, "::"));
  std::ranges::reverse(components);
  return components;
}

// The demangler refuses names of more than about a thousand bytes. Those still start with their scopes, each
// after its length, up to the first template arguments.
Components leading_components(std::string_view mangled) {
  mangled.remove_prefix(std::min(mangled.find_first_not_of("_ZNKVL"), mangled.size()));
  Components components;
  while (true) {
    size_t length = 0;
    const char* end = std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr;
    mangled.remove_prefix(static_cast<size_t>(end - mangled.data()));
    if (length == 0 || length > mangled.size()) return components;
    components.emplace_back(mangled.substr(0, length));
    mangled.remove_prefix(length);
  }
}

// Likewise, the name of a function's variable ends with its own identifier.
std::optional<std::string_view> trailing_identifier(std::string_view mangled) {
  for (size_t length = 1; length < mangled.size(); ++length) {
    const size_t start = mangled.size() - length;
    if (mangled.substr(0, start).ends_with(fmt::format("E{}", length))) return mangled.substr(start);
  }
  return std::nullopt;
}

// Namespaces that no one writes: nvcc's own, and inline ones that carry a version or an architecture, such as
// `__4`, `__cxx11` and `CUB_300001_SM_900`.
bool is_compiler_made(std::string_view scope) {
  if (scope.empty() || scope.starts_with("_INTERNAL_") || scope.starts_with("_GLOBAL__N_")) return true;
  if (scope.starts_with("__") && is_digit(scope.back())) return true;
  const size_t architecture = scope.find("_SM_");
  return architecture != std::string_view::npos && scope.find_first_of(kDigits) < architecture;
}

}  // namespace

std::optional<std::string> demangle(std::string_view mangled) {
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(std::string(mangled).c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!text) return std::nullopt;
  return text.get();
}

std::string function_name(std::string_view mangled) {
  mangled = without_file_id(mangled);
  if (!mangled.starts_with("_Z")) return std::string(mangled);
  const std::optional<std::string> demangled = demangle(without_suffix(mangled));
  Components components = demangled ? components_of(*demangled) : leading_components(mangled);
  if (components.empty() || components.back().empty()) return std::string(mangled);

  const auto made = std::remove_if(components.begin(), components.end() - 1, is_compiler_made);
  components.erase(made, components.end() - 1);
  const auto calls_lambda = [](const std::string& scope, const std::string& name) {
    return scope == kLambda && name == "operator()";
  };
  components.erase(std::unique(components.begin(), components.end(), calls_lambda), components.end());
  return fmt::format("{}", fmt::join(components, "::"));
}

std::string variable_name(std::string_view mangled) {
  mangled = without_file_id(mangled);
  const std::string_view symbol = without_suffix(mangled);
  if (!mangled.starts_with("_Z")) return std::string(symbol);
  const std::optional<std::string> demangled = demangle(symbol);
  if (!demangled) return std::string(trailing_identifier(symbol).value_or(mangled));
  std::string_view text = *demangled;
  return take_component(text);
}

}  // namespace warpsan::source
