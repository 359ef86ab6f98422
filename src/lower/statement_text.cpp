#include "lower/statement_text.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>

namespace warpsan::lower {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<u8>(c)) != 0 || c == '_'; }
bool is_blank(char c) { return std::isspace(static_cast<u8>(c)) != 0; }

// nvcc gives one position to all the statements of a line, so this is whole lines, up to one that ends a
// statement.
std::string statement_from(const std::vector<std::string>& lines, size_t first) {
  constexpr size_t kMostLines = 12;
  std::string text;
  for (size_t index = first; index < std::min(lines.size(), first + kMostLines); ++index) {
    text.append(lines[index], 0, lines[index].find("//"));
    const size_t last = text.find_last_not_of(" \t\r");
    if (last != std::string::npos && std::string_view(";{}").find(text[last]) != std::string_view::npos)
      break;
    text += ' ';
  }
  return text;
}

}  // namespace

StatementText::StatementText(std::string text) {
  text += ';';
  for (size_t i = 0; i < text.size(); ++i) {
    const bool parts_words = !text_.empty() && is_in_word(text_.back()) && is_in_word(text[i + 1]);
    if (!is_blank(text[i]) || parts_words) text_ += is_blank(text[i]) ? ' ' : text[i];
  }
  const auto has_any = [&](std::initializer_list<std::string_view> signs) {
    return std::ranges::any_of(signs,
                               [&](std::string_view sign) { return text_.find(sign) != std::string::npos; });
  };
  may_cast_ = has_any({"*)", "*>", "&)", "&>", "*const)", "*const>", "*__restrict__)", "reinterpret_cast",
                       "memcpy", "memmove", "memset"});
  takes_address_ = text_[0] == '&' || has_any({"=&", "(&", ",&", "?&", ":&", "return&"});
}

std::string StatementText::followers_of(std::string_view name) const {
  std::string followers;
  for (size_t at = 0; !name.empty() && (at = text_.find(name, at)) != std::string::npos; ++at) {
    const char next = text_[at + name.size()];
    if ((at == 0 || !is_in_word(text_[at - 1])) && !is_in_word(next)) followers += next;
  }
  return followers;
}

bool StatementText::subscripts(std::string_view name) const {
  return followers_of(name).find('[') != std::string::npos;
}

bool StatementText::takes_pointer_into(std::string_view name) const {
  return std::ranges::any_of(followers_of(name), [&](char next) { return next != '[' || takes_address_; });
}

const std::vector<std::string>& SourceStatements::lines_of(u32 file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  std::error_code ignored;
  if (!is_new || !std::filesystem::is_regular_file(module_.files[file], ignored)) return entry->second;
  std::ifstream stream(module_.files[file]);
  for (std::string line; std::getline(stream, line);) entry->second.push_back(line);
  return entry->second;
}

const StatementText& SourceStatements::of(const ptx::Instruction& instruction) {
  const auto [entry, is_new] = statements_.try_emplace(instruction.location);
  if (!is_new || instruction.location == ptx::kNone) return entry->second;
  const ptx::Location& location = module_.locations[instruction.location];
  const std::vector<std::string>& lines = lines_of(location.file);
  if (location.line - 1 < lines.size())
    entry->second = StatementText(statement_from(lines, location.line - 1));
  return entry->second;
}

}  // namespace warpsan::lower
