// Suppression files: rules that leave known findings out of a report. docs/suppressions.md has the format.
#pragma once

#include <string>
#include <vector>

#include "report/excerpt.h"
#include "report/report.h"
#include "support/result.h"

namespace warpsan::report {

struct Suppression {
  std::string name;  // "known.supp:3 [the flag is a hint]"
  std::optional<Kind> kind;
  // Patterns, all of which have to match. `*` stands for any text.
  std::vector<std::string> kernels;
  std::vector<std::string> functions;
  std::vector<std::string> files;
  // If there are any, each site's source line has to be one of them. They have no white space.
  std::vector<std::string> code;
};

// `file` is only for names and messages.
Result<std::vector<Suppression>> parse_suppressions(std::string_view text, const std::string& file);

class Suppressor {
 public:
  Result<void> load(const std::string& file);

  bool suppresses(const Finding& finding, const Report& report);
  // Moves the findings that match into the report's account of suppressions.
  void apply(Report& report);

 private:
  bool matches(const Suppression& rule, const Finding& finding, const Report& report);

  std::vector<Suppression> rules_;
  SourceFiles sources_;
};

// A file that suppresses just the report's errors.
std::string render_suppressions(const Report& report);

// For matching: the line without its white space and its trailing `//` comment.
std::string bare_code(std::string_view line);
// That of the line that the site is blamed on. Empty if there is none.
std::string blamed_code(const SourceLocation& site, SourceFiles& sources);

}  // namespace warpsan::report
