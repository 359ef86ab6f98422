// Reads and merges saved reports, and renders the result in each format.
#include "harness/fuzzer.h"
#include "report/html.h"
#include "report/json.h"
#include "report/json_reader.h"
#include "report/merge.h"
#include "report/sarif.h"
#include "report/text.h"

namespace warpsan::fuzz {
namespace {

// So that no file is opened but the one made here.
void point_at(report::Report& report, const std::string& source) {
  const auto redirect = [&](source::Frame& frame) {
    if (!frame.file.empty()) frame.file = source;
  };
  for (report::Finding& finding : report.findings) report::for_each_frame(finding, redirect);
  for (report::Gap& gap : report.gaps) {
    if (gap.site) report::for_each_frame(*gap.site, redirect);
  }
}

bool try_report(std::string_view input) {
  std::vector<MemoryFile> files;
  std::vector<std::string> paths;
  for (const std::string_view text : parts_of(input)) paths.push_back(files.emplace_back(text).path());
  report::Report report = report::merge_reports(paths);
  require(report::read_json(report::render_json(report)).has_value(), "a report that is written can be read");

  const MemoryFile source(
      "\xEF\xBB\xBF"
      "first();\r\n\tsecond(\"\xFF</script>\");\n\n  caf\xC3\xA9();");
  point_at(report, source.path());
  report::TextRenderer renderer(report, false);
  std::string text;
  for (const report::Finding& finding : report.findings) {
    if (report::is_shown_at_once(finding)) text += renderer.finding(finding);
  }
  for (const report::Gap& gap : report.gaps) text += renderer.gap(gap);
  text += renderer.ending();
  require(text.find('\x1B') == std::string::npos, "a report cannot send escapes to the terminal");

  static const report::HtmlPage page = report::HtmlPage::load(WARPSAN_SHARE "/page").value();
  require(!page.render(report).empty(), "there is a page");
  require(!report::render_sarif(report, "0").empty(), "there is SARIF");
  return !report.findings.empty();
}

const Fuzzer report_fuzzer(try_report);

}  // namespace
}  // namespace warpsan::fuzz
