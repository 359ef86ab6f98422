#include "cli/report.h"

#include <fmt/core.h>

#include "cli/checking_options.h"
#include "cli/help.h"
#include "cli/output.h"
#include "report/merge.h"

namespace warpsan::cli {
namespace {

constexpr const char* kReportFooter =
    R"(Shards of one run become the report that one machine would have given. Source files are looked for from the
current folder.

Example:
  warpsan report shard-*.json --html report.html

Exit status: 66 if a report has an error; 125 if one is incomplete or cannot be read, or if a shard is
missing, repeated or of another run; else the program's own.)";

void declare_report(CLI::App& app, RunOptions& options) {
  app.description("Merges reports that `--json` saved, and shows the result.");
  set_usages(app, {"report [OPTIONS] FILE.json..."});
  app.footer(kReportFooter);
  app.add_option("reports", options.saved_reports, "the saved reports")->type_name("FILE.json");
  app.option_defaults()->take_last();
  declare_reporting(app, options);
}

// What a run shows as it happens.
report::News news_in(const report::Report& report) {
  report::News news{.gaps = report.gaps};
  std::ranges::copy_if(report.findings, std::back_inserter(news.deadlocks), report::is_shown_at_once);
  return news;
}

}  // namespace

CommandHelp report_help() {
  RunOptions options;
  CLI::App app;
  declare_report(app, options);
  return help_of(app);
}

int report_command(std::span<const std::string> arguments) {
  RunOptions options;
  CLI::App app;
  declare_report(app, options);
  if (const Result<void> parsed = parse_with(app, arguments, options); !parsed)
    return complain(parsed.error());
  if (options.help) {
    fmt::print("{}", *options.help);
    return 0;
  }
  if (options.saved_reports.empty()) return complain({.message = "name the JSON reports to show"});

  report::Report report = report::merge_reports(options.saved_reports);
  Result<Output> output = Output::open(options, report);
  if (!output) return complain(output.error());
  output->show(news_in(report));
  return output->finish();
}

}  // namespace warpsan::cli
