#include "cli/man_page.h"

#include <fmt/core.h>

#include "cli/commands.h"
#include "report/typography.h"

namespace warpsan::cli {
namespace {

constexpr std::string_view kManIntroduction = R"(.SH DESCRIPTION
.B warpsan
runs an unmodified CUDA program, with the PTX of each kernel on a simulated device.
It asks whether accesses are ordered, so a race is reported even when the answer comes out right.
The same input and seed give the same report.
)";

constexpr std::string_view kManEnding = R"(.SH ENVIRONMENT
.TP
.B XDG_CACHE_HOME
Holds the cache, in place of
.IR \(ti/.cache .
.TP
.B WARPSAN_CACHE_DIR
The folder for compiled programs.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I \(ti/.cache/warpsan
Compiled programs, and the tools that
.B warpsan setup
fetched.
It is safe to delete.
.TP
.I share/doc/warpsan
Under the prefix of the installation: the whole manual, and examples.
)";

// One line, whatever it starts with.
std::string in_roff(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '`':
        escaped += "\\(ga";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

// Lines that are indented are tables or examples, and keep their shape.
std::string roff_paragraphs(const std::string& text) {
  std::string page = ".PP\n";
  bool is_verbatim = false;
  for (const std::string& line : report::split_lines(text)) {
    if (is_verbatim != line.starts_with(' ')) page += is_verbatim ? ".fi\n" : ".nf\n";
    is_verbatim = line.starts_with(' ');
    page += (line.empty() ? ".PP" : in_roff(line)) + "\n";
  }
  return page + (is_verbatim ? ".fi\n" : "");
}

std::string roff_section(std::string_view name, const CommandHelp& help) {
  std::string page = fmt::format(".SS warpsan {}\n{}\n", name, in_roff(help.description));
  for (const OptionHelp& option : help.options) {
    const std::string value = option.value.empty() ? "" : fmt::format(" \\fI{}\\fR", in_roff(option.value));
    page += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", in_roff(option.name), value, in_roff(option.description));
  }
  return page + roff_paragraphs(help.footer);
}

}  // namespace

std::string man_page() {
  std::string synopsis;
  std::string sections;
  for (const Subcommand& command : subcommands()) {
    const CommandHelp help = command.help();
    for (const std::string& usage : help.usages)
      synopsis += fmt::format("\\fBwarpsan\\fR {}\n", in_roff(usage));
    sections += roff_section(command.name, help);
  }
  return fmt::format(
      ".TH WARPSAN 1 \"\" \"warpsan {}\"\n.SH NAME\nwarpsan \\- {}\n"
      ".SH SYNOPSIS\n.nf\n{}\\fBwarpsan\\fR \\-\\-version\n.fi\n{}.SH COMMANDS\n{}{}",
      WARPSAN_VERSION, kPurpose, synopsis, kManIntroduction, sections, kManEnding);
}

}  // namespace warpsan::cli
