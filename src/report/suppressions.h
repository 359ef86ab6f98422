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
  std::vector<std::string> libraries;
  // If there are any, each site's source line has to be one of them. They have no white space.
  std::vector<std::string> code;
  // What a race has to be like; each may be empty.
  std::string conflict;
  std::string accesses;  // as `accesses_of` gives them
  std::string within;    // one of kExtents, the widest that is allowed
  u32 format = 1;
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
  // These two are for a finding's own kernel alone.
  bool matches(const Suppression& rule, const Finding& finding, const Report& report);
  bool fits_code(const Suppression& rule, const Finding& finding);
  // What is left of a finding once those of its kernels that a rule matches are taken out. `on_match` is told
  // of each such rule.
  std::optional<Finding> remainder_of(const Finding& finding, const Report& report,
                                      const std::function<void(const Suppression&)>& on_match);

  std::vector<Suppression> rules_;
  SourceFiles sources_;
};

// A file that suppresses just the report's errors.
std::string render_suppressions(const Report& report);

// For matching: the line without its white space and its trailing `//` comment.
std::string bare_code(std::string_view line);
// That of the line that the site is blamed on. Empty if there is none.
std::string blamed_code(const SourceLocation& site, SourceFiles& sources);
// The types of a finding's accesses in alphabetical order, as in "read write".
std::string accesses_of(const Finding& finding);
// If all its sites are inside one call of a library's function, the frame of that function. Otherwise null.
const Frame* library_entry(const Finding& finding);

}  // namespace warpsan::report
