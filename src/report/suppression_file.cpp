// Reads and writes the format.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/suppressions.h"

namespace warpsan::report {
namespace {

constexpr std::string_view kSuppressionFormat = "1";

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t";
  const size_t first = text.find_first_not_of(kBlanks);
  return first == std::string_view::npos ? ""
                                         : text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

Result<Kind> kind_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (u8 number = 0; name_of(Kind{number}) != "unknown"; ++number) {
    if (known.emplace_back(name_of(Kind{number})) == name) return Kind{number};
  }
  return invalid(fmt::format("there is no kind `{}`; the kinds are {}", name, fmt::join(known, ", ")));
}

class RuleReader {
 public:
  explicit RuleReader(const std::string& file) : file_(file) {}

  Result<std::vector<Suppression>> read(std::string_view text) {
    for (const std::string& line : split_lines(without_byte_order_mark(text))) {
      ++line_;
      if (Result<void> taken = take(trimmed(line)); !taken) return at_line(line_, taken.error().message);
    }
    if (const auto empty = std::ranges::find_if(rules_, is_empty); empty != rules_.end())
      return at_line(rule_lines_[empty - rules_.begin()],
                     "this rule has no condition, and would hide every finding");
    return std::move(rules_);
  }

 private:
  static bool is_empty(const Suppression& rule) {
    return !rule.kind && rule.kernels.empty() && rule.functions.empty() && rule.files.empty() &&
           rule.code.empty();
  }

  tl::unexpected<Error> at_line(size_t line, std::string_view problem) const {
    return invalid(fmt::format("{}:{}: {}", file_, line, printable(problem)));
  }

  Result<void> take(std::string_view line) {
    if (line.empty() || line.starts_with('#')) return {};
    const size_t equals = line.find('=');
    const std::string_view key = trimmed(line.substr(0, equals));
    const std::string_view value = equals == std::string_view::npos ? "" : trimmed(line.substr(equals + 1));
    if (key == "format") {
      has_format_ = true;
      if (value == kSuppressionFormat) return {};
      return invalid(fmt::format("this file has format `{}`, and this warpsan reads format {}", value,
                                 kSuppressionFormat));
    }
    if (!has_format_)
      return invalid(fmt::format("a suppression file begins with `format = {}`", kSuppressionFormat));
    if (line.starts_with('[') && line.ends_with(']')) {
      rule_lines_.push_back(line_);
      rules_.push_back({.name = fmt::format("{}:{} {}", file_, line_, line)});
      return {};
    }
    if (value.empty()) return invalid("expected `[a name]` or `key = value`");
    if (rules_.empty()) return invalid("begin each rule with its name in brackets, as in `[known race]`");
    return add_condition(rules_.back(), key, value);
  }

  static Result<void> add_condition(Suppression& rule, std::string_view key, std::string_view value) {
    if (key == "kind") {
      if (rule.kind) return invalid("a rule has one kind; write another rule for each other");
      return kind_named(value).map([&](Kind kind) { rule.kind = kind; });
    }
    if (key == "kernel") {
      rule.kernels.emplace_back(value);
    } else if (key == "function") {
      rule.functions.emplace_back(value);
    } else if (key == "file") {
      rule.files.emplace_back(value);
    } else if (key == "code") {
      rule.code.push_back(bare_code(printable(value)));
    } else {
      return invalid(
          fmt::format("there is no key `{}`; the keys are kind, kernel, function, file and code", key));
    }
    return {};
  }

  const std::string& file_;
  std::vector<Suppression> rules_;
  size_t line_ = 0;
  std::vector<size_t> rule_lines_;
  bool has_format_ = false;
};

// What cannot stand on one line of the file matches as a wildcard.
std::string as_pattern(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, '*');
  return std::string(trimmed(text));
}

std::string conditions_for(const Finding& finding, const Report& report, SourceFiles& sources) {
  std::string out = fmt::format("kind = {}\n", name_of(finding.kind));
  if (!finding.kernel.empty()) out += fmt::format("kernel = {}\n", as_pattern(finding.kernel));
  std::set<std::string> files;
  std::set<std::string> lines;
  for (const SourceLocation& site : finding.sites) {
    const Frame* const frame = blamed_frame(site);
    if (frame != nullptr) files.insert(as_pattern(report.shown_path(*frame)));
    lines.emplace(frame != nullptr ? trimmed(sources.line(frame->file, frame->line)) : "");
  }
  for (const std::string& file : files) out += fmt::format("file = {}\n", file);
  if (lines.contains("")) return out;
  for (const std::string& line : lines) out += fmt::format("code = {}\n", line);
  return out;
}

}  // namespace

std::string bare_code(std::string_view line) {
  std::string code(line.substr(0, line.find("//")));
  std::erase(code, ' ');
  return code;
}

std::string blamed_code(const SourceLocation& site, SourceFiles& sources) {
  const Frame* const frame = blamed_frame(site);
  return frame != nullptr ? bare_code(sources.line(frame->file, frame->line)) : "";
}

Result<std::vector<Suppression>> parse_suppressions(std::string_view text, const std::string& file) {
  return RuleReader(file).read(text);
}

std::string render_suppressions(const Report& report) {
  std::string out =
      fmt::format("# Findings that `warpsan --suppressions` leaves out. Say in each name why.\nformat = {}\n",
                  kSuppressionFormat);
  SourceFiles sources;
  std::set<std::string> written;
  for (const Finding& finding : report.findings) {
    if (finding.severity != Severity::kError) continue;
    const std::string conditions = conditions_for(finding, report, sources);
    if (written.insert(conditions).second)
      out += fmt::format("\n[{}]\n{}", printable(finding.message), conditions);
  }
  return out;
}

}  // namespace warpsan::report
