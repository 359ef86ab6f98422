// Reads a suppression file, and matches its rules against a finding.
#include "report/suppressions.h"

#include "harness/fuzzer.h"

namespace warpsan::fuzz {
namespace {

bool try_suppressions(std::string_view input) {
  const MemoryFile file(input);
  report::Suppressor suppressor;
  if (const Result<void> loaded = suppressor.load(file.path()); !loaded) {
    require(loaded.error().message.find(file.path()) != std::string::npos, "an error names the file");
    return false;
  }
  const MemoryFile source("flag = 1;  // a hint\n");
  const source::SourceLocation site{.stack = {{.file = source.path(), .line = 1, .function = "signal"}}};
  report::Report report{.findings = {{.kernel = "reduce", .sites = {site, site}}}};
  const bool is_matched = suppressor.suppresses(report.findings[0], report);
  suppressor.apply(report);
  require(report.findings.empty() == is_matched, "a finding is left out just if a rule matches it");
  return true;
}

const Fuzzer suppressions_fuzzer(try_suppressions);

}  // namespace
}  // namespace warpsan::fuzz
