#include "report/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace warpsan::report {
namespace {

constexpr std::string_view kNoLines =
    "this code has no line information, so its PTX is shown; compile it with `-lineinfo` to see the source";

std::string replay_note(const Finding& finding, const Report& report) {
  const std::string times = finding.count == 1 ? "once" : fmt::format("{} times", finding.count);
  if (finding.rerun) {
    return fmt::format(
        "seen {}{}; replay with\n--replay {}", times,
        finding.rerun->is_needed ? ", in a rerun of launch " + std::to_string(finding.rerun->launch) : "",
        finding.rerun->token);
  }
  const Settings& settings = report.run_of(finding).settings;
  if (!settings.replay.empty()) return "seen " + times;
  return fmt::format("seen {}; replay with `--seed {}`", times, settings.seed);
}

std::string suppression_note(const Report& report) {
  std::string out;
  std::set<std::string> suppressed;
  for (const auto& [rule, matched] : report.suppressions) {
    suppressed.insert(matched.begin(), matched.end());
    if (matched.empty()) out += fmt::format("Unused suppression: {}\n", printable(rule));
  }
  if (suppressed.empty()) return out;
  return out + fmt::format("Suppressed {}.\n", counted(suppressed.size(), "finding", "findings"));
}

std::string exploration_note(const Report& report) {
  const Settings& settings = report.settings;
  const Exploration& tried = report.totals.exploration;
  if (settings.schedules == 0 || !report.program) return "";
  std::string note =
      settings.shards == 1 ? "Reran " : fmt::format("Shard {} of {} reran ", settings.shard, settings.shards);
  note += counted(tried.launches, "launch", "launches");
  if (tried.launches != 0)
    note += " under " + counted(tried.random_schedules, "random schedule", "random schedules");
  if (tried.aimed_schedules != 0) note += fmt::format(" and {} aimed at races", tried.aimed_schedules);
  if (tried.fixed_launches != 0)
    note += fmt::format("; {} had nothing to reorder", counted(tried.fixed_launches, "launch", "launches"));
  note += tried.launches != 0 ? ". These are a sample of all schedules, so a pass is no proof." : ".";
  std::string out = fmt::format("{}\n", fmt::join(wrap(note, kPageWidth), "\n"));
  for (const std::string& message : report.unexplored)
    out += fmt::format("No random schedule was tried where {}.\n", printable(message));
  return out;
}

std::string budget_note(const Report& report) {
  if (report.over_budget.empty()) return "";
  std::string out = "Too large for the default reruns, so `--schedules N` may find more:\n";
  for (const std::string& kernel : report.over_budget) out += fmt::format("  `{}`\n", printable(kernel));
  return out;
}

std::string strictness_note(const Report& report) {
  if (report.count(Severity::kNote) == 0) return "";
  const bool can_promote = std::ranges::any_of(report.findings, [](const Finding& finding) {
    return finding.severity == Severity::kNote && !finding.is_advisory;
  });
  return can_promote ? "Notes do not fail a run; `--strict` shows them in full, as errors.\n"
                     : "Notes do not fail a run.\n";
}

std::string summary_of(const Screening& screening) {
  std::string text = " on the GPU";
  if (screening.launches_without_ptx > 0)
    text += fmt::format("; {} had no PTX and ran unchecked", screening.launches_without_ptx);
  if (screening.judged_launches > 0) text += fmt::format("; {} judged on the CPU", screening.judged_launches);
  if (screening.reused_clearances > 0)
    text += fmt::format("; {} reused", counted(screening.reused_clearances, "clearance", "clearances"));
  return text;
}

}  // namespace

bool is_shown_at_once(const Finding& finding) {
  return finding.kind == Kind::kDeadlock && !(finding.rerun && finding.rerun->is_needed);
}

std::string TextRenderer::finding(const Finding& finding) {
  const bool is_error = finding.severity == Severity::kError;
  const Tone tone = is_error ? Tone::kError : Tone::kWarning;
  const Excerpt excerpt = is_error ? excerpt_of(finding.sites, report_, sources_) : Excerpt{};
  const size_t gutter = excerpt.gutter();

  std::string out = headline(tone, name_of(finding.severity), name_of(finding.kind), finding.message);
  out += arrow(finding.sites.empty() ? SourceLocation{} : finding.sites.front(), finding.kernel, gutter);
  if (!is_error) return out + process_note(finding.process, gutter) + "\n";

  out += draw(excerpt, tone, paint_);
  for (const std::string& note : finding.notes) out += footnote("note", note, gutter);
  if (excerpt.lacks_lines) out += footnote("note", kNoLines, gutter);
  if (finding.rerun) out += footnote("note", finding.rerun->consequence, gutter) + story(finding, gutter);
  for (const std::string& help : finding.help) out += footnote("help", help, gutter);
  out += process_note(finding.process, gutter);
  return out + footnote("note", replay_note(finding, report_), gutter) + "\n";
}

std::string TextRenderer::story(const Finding& finding, size_t gutter) {
  const Rerun& rerun = *finding.rerun;
  if (rerun.story.empty()) return "";
  if (!told_.insert(finding.process + rerun.token).second) return footnote("story", "as above", gutter);
  const Frame* const primary = finding.sites.empty() ? nullptr : blamed_frame(finding.sites.front());
  std::string out = footnote("story", "how it comes about", gutter);
  const std::string indent(gutter + 3, ' ');
  for (size_t index = 0; index < rerun.story.size(); ++index) {
    const Step& step = rerun.story[index];
    const std::vector<std::string> prose = wrap(printable(step.text), kPageWidth - indent.size() - 4);
    const std::string text = fmt::format("{}", fmt::join(prose, "\n    " + indent));
    out += fmt::format("{}{:2}. {}\n", indent, index + 1, step.is_key ? paint_(Tone::kStrong, text) : text);
    if (!step.place.has_line()) continue;
    const bool is_near = primary != nullptr && primary->file == step.place.file;
    std::string code = sources_.line(step.place.file, step.place.line);
    code.erase(0, code.find_first_not_of(' '));
    const std::string place = fmt::format(
        "{}{} |", is_near ? "" : printable(report_.shown_path(step.place)) + ":", step.place.line);
    out +=
        fmt::format("{}      {}{}{}\n", indent, paint_(Tone::kMargin, place), code.empty() ? "" : " ", code);
  }
  return out;
}

std::string TextRenderer::gap(const Gap& gap) {
  const Excerpt excerpt = gap.site ? excerpt_of({&*gap.site, 1}, report_, sources_) : Excerpt{};
  const size_t gutter = excerpt.gutter();

  std::string out = headline(Tone::kWarning, "incomplete", name_of(gap.cause), gap.message);
  if (gap.site) out += arrow(*gap.site, "", gutter);
  out += draw(excerpt, Tone::kWarning, paint_);
  for (const std::string& note : gap.notes) out += footnote("note", note, gutter);
  if (excerpt.lacks_lines) out += footnote("note", kNoLines, gutter);
  for (const std::string& help : gap.help) out += footnote("help", help, gutter);
  return out + process_note(gap.process, gutter) + "\n";
}

std::string TextRenderer::ending() {
  std::string out;
  for (const Finding& each : report_.findings) {
    if (!is_shown_at_once(each)) out += finding(each);
  }
  out += strictness_note(report_);
  if (report_.totals.timing_dependent) {
    out += "This run depended on the timing of host threads, so another with the same seed may differ.\n";
  }
  return out + exploration_note(report_) + budget_note(report_) + suppression_note(report_) + summary();
}

std::string TextRenderer::progress(const Progress& progress, size_t columns) const {
  const std::string line =
      fmt::format("warpsan: {} of {} done in `{}`", progress.blocks_done,
                  counted(progress.blocks, "block", "blocks"), printable(progress.kernel));
  return paint_(Tone::kFaint, fmt::format("{:.{}}", line, columns - 1));
}

std::string TextRenderer::headline(Tone tone, std::string_view level, std::string_view code,
                                   std::string_view message) const {
  return fmt::format("{}{}\n", paint_(tone, fmt::format("{}[{}]", level, code)),
                     paint_(Tone::kStrong, ": " + printable(message)));
}

std::string TextRenderer::arrow(const SourceLocation& site, const std::string& kernel, size_t gutter) const {
  std::string place = place_of(site, report_);
  const bool is_on_host = site.stack.empty() && !site.host_stack.empty() && site.access;
  if (!kernel.empty() && !is_on_host) place += fmt::format("{}in `{}`", place.empty() ? "" : " ", kernel);
  if (place.empty()) return "";
  if (site.thread) {
    const Dim3 block = site.thread->block;
    place += fmt::format(", block ({},{},{})", block.x, block.y, block.z);
  }
  return fmt::format("{:{}}{} {}\n", "", gutter, paint_(Tone::kMargin, "-->"), printable(place));
}

std::string TextRenderer::footnote(std::string_view title, std::string_view text, size_t gutter) const {
  const std::vector<std::string> lines = split_lines(text);
  if (lines.empty()) return "";
  const std::string indent(gutter + title.size() + std::string_view(" = : ").size(), ' ');
  const std::vector<std::string> prose = wrap(printable(lines.front()), kPageWidth - indent.size());

  std::string out = fmt::format("{:{}} {} {}: {}\n", "", gutter, paint_(Tone::kMargin, "="),
                                paint_(Tone::kStrong, title), fmt::join(prose, "\n" + indent));
  for (const std::string& code : std::span(lines).subspan(1)) {
    out += code.empty() ? "\n" : fmt::format("{}  {}\n", indent, printable(code));
  }
  return out;
}

std::string TextRenderer::process_note(const std::string& process, size_t gutter) const {
  if (process.empty() || process == report_.command) return "";
  return footnote("note", fmt::format("in the process `{}`", printable(process)), gutter);
}

std::string TextRenderer::summary() const {
  const Verdict verdict = report_.verdict();
  std::string line = "warpsan: ";
  if (verdict == Verdict::kFindings) {
    line += paint_(Tone::kError, counted(report_.count(Severity::kError), "error", "errors"));
  } else {
    const bool is_whole = verdict != Verdict::kIncomplete;
    line += paint_(is_whole ? Tone::kGood : Tone::kWarning, name_of(verdict));
    if (!report_.program) return line + "; nothing was checked\n";
    line += is_whole ? "; no errors" : "; no errors so far";
  }
  if (const u64 notes = report_.count(Severity::kNote); notes > 0) {
    line += " and " + counted(notes, "note", "notes");
  }
  line += " in " + counted(report_.totals.launches, "launch", "launches");
  if (const u64 unchecked = report_.totals.unchecked_launches; unchecked > 0)
    line += fmt::format(", {} of them filtered out", unchecked);
  if (report_.settings.gpu.is_on) line += summary_of(report_.totals.screening);
  if (report_.settings.model == Model::kLockstep) line += " under lockstep";
  if (verdict == Verdict::kFindings && !report_.gaps.empty()) line += "; not everything was checked";
  if (report_.program && report_.program->signal != 0) {
    line += "; the program was killed by " + signal_name(report_.program->signal);
  } else if (report_.program && report_.program->exit_code != 0) {
    line += fmt::format("; the program exited with status {}", report_.program->exit_code);
  }
  return line + "\n";
}

}  // namespace warpsan::report
