// Reads and writes the format.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <regex>
#include <set>

#include "report/suppressions.h"

namespace warpsan::report {
namespace {

constexpr u32 kSuppressionFormat = 2;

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

Result<std::string> accesses_named(std::string_view text) {
  const std::regex pair("(read|write|atomic)[ \t,]+(read|write|atomic)");
  std::match_results<std::string_view::const_iterator> types;
  constexpr size_t kLongest = 100;
  if (text.size() > kLongest || !std::regex_match(text.begin(), text.end(), types, pair))
    return invalid("`accesses` is two of read, write and atomic, as in `read write`");
  return fmt::format("{} {}", std::min(types.str(1), types.str(2)), std::max(types.str(1), types.str(2)));
}

Result<std::string> extent_named(std::string_view name) {
  if (std::ranges::count(kExtents, name) != 0) return std::string(name);
  return invalid(fmt::format("`within` is one of {}", fmt::join(kExtents, ", ")));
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
           rule.code.empty() && rule.libraries.empty() && rule.conflict.empty() && rule.accesses.empty() &&
           rule.within.empty();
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
      for (format_ = 1; format_ <= kSuppressionFormat; ++format_) {
        if (value == std::to_string(format_)) return {};
      }
      return invalid(fmt::format("this file has format `{}`, and this warpsan reads formats 1 to {}", value,
                                 kSuppressionFormat));
    }
    if (format_ == 0)
      return invalid(fmt::format("a suppression file begins with `format = {}`", kSuppressionFormat));
    if (line.starts_with('[') && line.ends_with(']')) {
      rule_lines_.push_back(line_);
      rules_.push_back({.name = fmt::format("{}:{} {}", file_, line_, line), .format = format_});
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
      return add_race_condition(rule, key, value);
    }
    return {};
  }

  static Result<void> add_race_condition(Suppression& rule, std::string_view key, std::string_view value) {
    constexpr std::array kKeys{"library", "conflict", "accesses", "within"};
    if (std::ranges::count(kKeys, key) == 0)
      return invalid(fmt::format("there is no key `{}`; the keys are kind, kernel, function, file, code, {}",
                                 key, fmt::join(kKeys, ", ")));
    if (rule.format == 1) return invalid(fmt::format("the key `{}` needs `format = 2`", key));
    const auto set_once = [&](std::string& field, const Result<std::string>& text) -> Result<void> {
      if (!field.empty())
        return invalid(fmt::format("a rule has one `{}`; write another rule for each other", key));
      return text.map([&](const std::string& checked) { field = checked; });
    };
    if (key == "conflict") return set_once(rule.conflict, std::string(value));
    if (key == "accesses") return set_once(rule.accesses, accesses_named(value));
    if (key == "within") return set_once(rule.within, extent_named(value));
    rule.libraries.emplace_back(value);
    return {};
  }

  const std::string& file_;
  std::vector<Suppression> rules_;
  size_t line_ = 0;
  std::vector<size_t> rule_lines_;
  u32 format_ = 0;
};

// What cannot stand on one line of the file matches as a wildcard.
std::string as_pattern(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, '*');
  return std::string(trimmed(text));
}

// The `file` lines, and the `code` lines if the source can be read.
struct PlaceConditions {
  std::string files;
  std::string code;
};

PlaceConditions place_conditions(const Finding& finding, const Report& report, SourceFiles& sources) {
  std::set<std::string> files;
  std::set<std::tuple<std::string, std::string, u32>> lines;  // the code, and where it is
  for (const SourceLocation& site : finding.sites) {
    const Frame frame = blamed_frame(site) != nullptr ? *blamed_frame(site) : Frame{};
    if (frame.has_line()) files.insert(as_pattern(report.shown_path(frame)));
    lines.emplace(frame.has_line() ? trimmed(sources.line(frame.file, frame.line)) : "", frame.file,
                  frame.line);
  }
  PlaceConditions conditions;
  for (const std::string& file : files) conditions.files += fmt::format("file = {}\n", file);
  for (const auto& [code, file, line] : lines) {
    if (code.empty()) return {conditions.files};
    conditions.code += fmt::format("code = {}\n", code);
  }
  return conditions;
}

bool is_in_header(const SourceLocation& site) {
  constexpr std::array kSourceExtensions{".cu", ".cpp", ".cc", ".cxx", ".c"};
  const Frame* const frame = source::user_frame(site.stack);
  return frame != nullptr &&
         std::ranges::count(kSourceExtensions, std::filesystem::path(frame->file).extension().string()) == 0;
}

// Those of each rule that the finding needs.
std::vector<std::string> conditions_for(const Finding& finding, const Report& report, SourceFiles& sources) {
  std::string kind = fmt::format("kind = {}\n", name_of(finding.kind));
  const PlaceConditions place = place_conditions(finding, report, sources);
  if (!finding.conflict.empty()) {
    kind += fmt::format("conflict = {}\naccesses = {}\n", as_pattern(finding.conflict), accesses_of(finding));
    // A library's own race is the same in every kernel. In the toolkit's headers only a note is taken for
    // one: an error there is its caller's, as when two calls share their storage.
    if (const Frame* const entry = library_entry(finding); entry != nullptr && finding.is_promoted)
      return {fmt::format("{}library = {}\n", kind, as_pattern(report.shown_path(*entry)))};
    if (!place.code.empty() && std::ranges::all_of(finding.sites, is_in_header))
      return {kind + place.files + place.code};
  }
  if (!finding.within.empty()) kind += fmt::format("within = {}\n", as_pattern(finding.within));
  std::vector<std::string> kernels{finding.kernel};
  kernels.insert(kernels.end(), finding.other_kernels.begin(), finding.other_kernels.end());
  std::vector<std::string> rules;
  for (const std::string& kernel : kernels) {
    const std::string own = kernel.empty() ? "" : fmt::format("kernel = {}\n", as_pattern(kernel));
    rules.push_back(fmt::format("{}{}{}{}", kind, own, place.files, place.code));
  }
  return rules;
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
    for (const std::string& conditions : conditions_for(finding, report, sources)) {
      if (written.insert(conditions).second)
        out += fmt::format("\n[{}]\n{}", printable(finding.message), conditions);
    }
  }
  return out;
}

}  // namespace warpsan::report
