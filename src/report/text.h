// The report as people read it.
#pragma once

#include <string>

#include "report/excerpt.h"
#include "report/report.h"
#include "report/typography.h"

namespace warpsan::report {

// Whether a run shows the finding as it happens, and so leaves it out of the ending.
bool is_shown_at_once(const Finding& finding);

// Each diagnostic ends with an empty line.
class TextRenderer {
 public:
  // The report may still be growing.
  TextRenderer(const Report& report, bool colour) : report_(report), paint_(colour) {}

  // An error in full; a note as its headline and place.
  std::string finding(const Finding& finding);
  std::string gap(const Gap& gap);
  // The findings but for the base schedule's deadlocks, which were shown as they happened, and then the
  // summary line.
  std::string ending();
  // Fits in `columns`, and has no line ending.
  std::string progress(const Progress& progress, size_t columns) const;

 private:
  std::string headline(Tone tone, std::string_view level, std::string_view code,
                       std::string_view message) const;
  std::string arrow(const SourceLocation& site, const std::string& kernel, size_t gutter) const;
  std::string footnote(std::string_view title, std::string_view text, size_t gutter) const;
  std::string story(const Finding& finding, size_t gutter);
  std::string process_note(const std::string& process, size_t gutter) const;
  std::string summary() const;

  const Report& report_;
  Palette paint_;
  SourceFiles sources_;
  std::set<std::string> told_;  // a race and its consequence have one story
};

}  // namespace warpsan::report
