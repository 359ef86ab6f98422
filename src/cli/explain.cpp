// Each kind has two files in share/warpsan/explain. KIND.txt opens with a one-line summary, and has a line
// `@example` that stands for the program KIND.cu.
#include "cli/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "cli/help.h"
#include "cli/installation.h"
#include "cli/output.h"
#include "report/files.h"
#include "report/typography.h"

namespace warpsan::cli {
namespace {

namespace fs = std::filesystem;
using Kinds = std::vector<std::string>;

constexpr const char* kExplainUsage = "explain [KIND]";
constexpr const char* kExplainDescription =
    "Explains a kind of finding, with a faulty program and its repair.";
constexpr std::string_view kExampleMark = "@example\n";

fs::path texts_folder() { return installation_root() / "share/warpsan/explain"; }

Result<Kinds> explained_kinds() {
  Kinds kinds;
  std::error_code ignored;  // a folder that cannot be read has no entries
  for (const fs::directory_entry& entry : fs::directory_iterator(texts_folder(), ignored)) {
    if (entry.path().extension() == ".txt") kinds.push_back(entry.path().stem());
  }
  if (kinds.empty()) return invalid(fmt::format("found no explanations in `{}`", texts_folder().string()));
  std::ranges::sort(kinds);
  return kinds;
}

Result<std::string> read_text(const std::string& name) {
  const fs::path path = texts_folder() / name;
  if (std::optional<std::string> text = report::read_file(path)) return *text;
  return invalid(fmt::format("cannot read `{}`", path.string()));
}

std::string indented(const std::string& code) {
  std::string result;
  for (const std::string& line : report::split_lines(code))
    result += line.empty() ? "\n" : "    " + line + "\n";
  return result;
}

Result<std::string> summaries_of(const Kinds& kinds) {
  const size_t width = std::ranges::max(kinds, {}, &std::string::size).size();
  std::string result;
  for (const std::string& kind : kinds) {
    Result<std::string> text = read_text(kind + ".txt");
    if (!text) return text;
    result += fmt::format("  {:{}}  {}\n", kind, width, text->substr(0, text->find('\n')));
  }
  return result;
}

Result<std::string> overview(const Kinds& kinds) {
  return summaries_of(kinds).map([](const std::string& summaries) {
    return fmt::format("{}\n\nusage: warpsan {}\n\n{}", kExplainDescription, kExplainUsage, summaries);
  });
}

Result<std::string> explanation(const std::string& kind) {
  Result<std::string> text = read_text(kind + ".txt");
  if (!text) return text;
  Result<std::string> example = read_text(kind + ".cu");
  if (!example) return example;
  if (const size_t mark = text->find(kExampleMark); mark != std::string::npos) {
    text->replace(mark, kExampleMark.size(), indented(*example));
  }
  return fmt::format("{}: {}", kind, *text);
}

Result<std::string> answer(std::span<const std::string> arguments, const Kinds& kinds) {
  if (arguments.size() > 1) return invalid("`explain` takes one kind at a time");
  if (arguments.empty() || arguments[0] == "--help" || arguments[0] == "-h") return overview(kinds);
  const std::string& kind = arguments[0];
  if (std::ranges::binary_search(kinds, kind)) return explanation(kind);
  return invalid(fmt::format("there is no kind `{}`; the kinds are {}", kind, fmt::join(kinds, ", ")));
}

}  // namespace

CommandHelp explain_help() {
  const Kinds kinds = explained_kinds().value_or(Kinds());
  return {.description = kExplainDescription,
          .usages = {kExplainUsage},
          .footer = kinds.empty() ? "" : summaries_of(kinds).value_or(""),
          .operands = kinds};
}

int explain_command(std::span<const std::string> arguments) {
  const Result<std::string> text =
      explained_kinds().and_then([&](const Kinds& kinds) { return answer(arguments, kinds); });
  if (!text) return complain(text.error());
  fmt::print("{}", *text);
  return 0;
}

}  // namespace warpsan::cli
