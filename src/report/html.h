// The report as one page that needs nothing beside it. The page's own script draws it from the JSON report.
#pragma once

#include <filesystem>
#include <string>

#include "report/report.h"
#include "support/result.h"

namespace warpsan::report {

class HtmlPage {
 public:
  // Reads page.html from the folder, and puts the styles and scripts that it names inside it.
  static Result<HtmlPage> load(const std::filesystem::path& folder);

  // It holds the source files that the report points into.
  std::string render(const Report& report) const;

 private:
  std::string before_data_;
  std::string after_data_;
};

}  // namespace warpsan::report
