// The source lines that a diagnostic points at, with a label for each site.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "report/report.h"
#include "report/typography.h"

namespace warpsan::report {

class SourceFiles {
 public:
  // Printable, and with no trailing space. Empty if the file or the line is not there.
  std::string line(const std::string& file, u32 number);

 private:
  std::map<std::string, std::vector<std::string>> lines_;
};

struct Excerpt {
  struct Remark {
    std::string text;
    bool is_label = false;  // or else the way by which the label's site was reached
  };

  struct Line {
    u32 number = 0;
    std::string code;
    std::vector<Remark> remarks;
  };

  struct File {
    std::string name;
    std::vector<Line> lines;  // in order
  };

  std::vector<File> files;   // the first site's comes first
  bool lacks_lines = false;  // device code has no line information, so its PTX is shown

  // The columns kept for line numbers.
  size_t gutter() const;
};

// "reduce.cu:21", "PTX line 40", or nothing.
std::string place_of(const SourceLocation& site, const Report& report);

// All its text is printable.
Excerpt excerpt_of(std::span<const SourceLocation> sites, const Report& report, SourceFiles& sources);

std::string draw(const Excerpt& excerpt, Tone label_tone, const Palette& paint);

}  // namespace warpsan::report
