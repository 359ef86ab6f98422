#include "listing/machine_code.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "ptx/lexer.h"

namespace warpsan::listing {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t;") + 1);
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = text.substr(prefix.size());
  return true;
}

// Takes the mark too, but leaves it out of what it returns.
std::string_view take_up_to(std::string_view& text, std::string_view mark) {
  const std::string_view front = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(front.size() + mark.size(), text.size()));
  return front;
}

// ptxas keeps the escapes of a path as PTX has them, but takes the last backslash for the end of a folder:
// the name `\303\251.cu` comes back as `\303/251.cu`.
std::string unescaped(std::string path) {
  constexpr size_t kEscapeLength = 4;
  const size_t slash = path.rfind('/');
  const bool follows_escape =
      slash != std::string::npos && slash >= kEscapeLength && path[slash - kEscapeLength] == '\\';
  if (follows_escape && path[slash + 1] == '2') path[slash] = '\\';
  return path.ends_with('\\') ? path : ptx::unquote({.text = fmt::format("\"{}\"", path)});
}

// `//## File "a.cu", line 3 inlined at "b.cu", line 9`. The call gets a comment of its own next.
source::Frame read_frame(std::string_view comment) {
  source::Frame frame{.file = unescaped(std::string(take_up_to(comment, "\", line ")))};
  std::from_chars(comment.data(), comment.data() + comment.size(), frame.line);
  return frame;
}

}  // namespace

MachineCode read_machine_code(std::string_view disassembly) {
  MachineCode code;
  std::string symbol;
  MachineInstruction next;
  while (!disassembly.empty()) {
    std::string_view line = trimmed(take_up_to(disassembly, "\n"));
    if (take_prefix(line, ".target")) {
      code.target = trimmed(line);
    } else if (take_prefix(line, ".text.")) {
      symbol = take_up_to(line, ":");
      next = {};
    } else if (take_prefix(line, "//## File \"")) {
      if (source::Frame frame = read_frame(line); frame.has_line()) next.source.push_back(std::move(frame));
    } else if (take_prefix(line, "/*")) {
      next.offset = take_up_to(line, "*/");
      next.text = trimmed(line);
      code.functions[symbol].push_back(std::exchange(next, {}));
    } else if (line.ends_with(':') && line != symbol + ":") {
      next.labels.emplace_back(line.substr(0, line.size() - 1));
    }
  }
  for (auto& [name, instructions] : code.functions) {
    while (!instructions.empty() && instructions.back().text == "NOP") instructions.pop_back();  // padding
  }
  return code;
}

}  // namespace warpsan::listing
