// Chooses what to show for a set of sites. excerpt_layout.cpp draws it.
#include "report/excerpt.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/files.h"

namespace warpsan::report {
namespace {

// Recursion can make a stack of any depth; the JSON report has all of it.
constexpr size_t kMostCallers = 6;

bool is_on_device(const SourceLocation& site) { return !site.stack.empty() || !site.ptx.empty(); }

bool lacks_device_line(const SourceLocation& site) {
  return !site.ptx.empty() && std::ranges::none_of(site.stack, &Frame::has_line);
}

std::string place_of(const Frame& frame, const Report& report) {
  return fmt::format("{}:{}", report.shown_path(frame), frame.line);
}

// "VERB from reduce.cu:30 in `main`" for each of the user's frames.
void add_callers(std::vector<std::string>& trail, std::span<const Frame> frames, std::string_view verb,
                 const Report& report) {
  size_t shown = 0;
  for (const Frame& frame : frames) {
    if (!frame.is_users()) continue;
    if (++shown > kMostCallers) {
      trail.emplace_back("called from ...");
      return;
    }
    const std::string function = frame.function.empty() ? "" : fmt::format(" in `{}`", frame.function);
    trail.push_back(
        fmt::format("{} from {}{}", shown == 1 ? verb : "called", place_of(frame, report), function));
  }
}

// The library function that the user's code entered, unless the source line already names it.
void add_library_entry(std::vector<std::string>& trail, const SourceLocation& site, std::string_view code) {
  const auto user = std::ranges::find_if(site.stack, &Frame::is_users);
  if (user == site.stack.begin()) return;
  const Frame& entry = *std::prev(user);
  const std::string name = entry.function.substr(entry.function.rfind(':') + 1);
  if (entry.library && code.find(name) == std::string_view::npos) {
    trail.push_back(fmt::format("inside `{}`", entry.function));
  }
}

// How a site was reached, from the inside out.
std::vector<std::string> trail_of(const SourceLocation& site, std::string_view code, bool launches_differ,
                                  const Report& report) {
  std::vector<std::string> trail;
  add_library_entry(trail, site, code);
  const Stack& own = is_on_device(site) ? site.stack : site.host_stack;
  const auto user = std::ranges::find_if(own, &Frame::is_users);
  if (user != own.end()) add_callers(trail, {std::next(user), own.end()}, "called", report);
  if (is_on_device(site) && (user == own.end() || launches_differ)) {
    add_callers(trail, site.host_stack, "launched", report);
  }
  return trail;
}

struct Placed {
  std::string file;
  u32 number = 0;
  std::string code;
  std::string label;
  std::vector<std::string> trail;
};

Placed place(const SourceLocation& site, bool launches_differ, const Report& report, SourceFiles& sources) {
  Placed placed{.label = printable(site.label)};
  if (lacks_device_line(site)) {
    placed.file = "PTX";
    placed.number = site.ptx_line;
    placed.code = printable(site.ptx);
  } else if (const Frame* frame = blamed_frame(site)) {
    placed.file = printable(report.shown_path(*frame));
    placed.number = frame->line;
    placed.code = sources.line(frame->file, frame->line);
    if (placed.code.empty()) placed.code = printable(site.ptx);
  }
  placed.trail = trail_of(site, placed.code, launches_differ, report);
  return placed;
}

void remove_common_indent(std::vector<Excerpt::Line>& lines) {
  size_t indent = std::string::npos;
  for (const Excerpt::Line& line : lines) indent = std::min(indent, line.code.find_first_not_of(' '));
  for (Excerpt::Line& line : lines) line.code.erase(0, indent);
}

// `sites` are in one file, in order of line. Neighbours that were reached the same way share one trail.
std::vector<Excerpt::Line> lines_of(const std::vector<Placed>& sites) {
  std::vector<Excerpt::Line> lines;
  for (size_t i = 0; i < sites.size(); ++i) {
    const Placed& site = sites[i];
    if (lines.empty() || lines.back().number != site.number || lines.back().code != site.code) {
      lines.push_back({site.number, site.code});
    }
    std::vector<Excerpt::Remark>& remarks = lines.back().remarks;
    if (!site.label.empty()) remarks.push_back({site.label, true});
    const Placed* next = i + 1 < sites.size() ? &sites[i + 1] : nullptr;
    if (next != nullptr && next->number == site.number && next->trail == site.trail) continue;
    for (const std::string& step : site.trail) remarks.push_back({printable(step), false});
  }
  remove_common_indent(lines);
  return lines;
}

}  // namespace

std::string SourceFiles::line(const std::string& file, u32 number) {
  const auto [entry, is_new] = lines_.try_emplace(file);
  std::vector<std::string>& lines = entry->second;
  if (is_new) {
    lines = split_lines(without_byte_order_mark(read_file(file).value_or("")));
  }
  if (number == 0 || number > lines.size()) return "";
  const std::string text = printable(lines[number - 1]);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string place_of(const SourceLocation& site, const Report& report) {
  if (lacks_device_line(site)) return site.ptx_line == 0 ? "PTX" : fmt::format("PTX line {}", site.ptx_line);
  const Frame* frame = blamed_frame(site);
  return frame != nullptr ? place_of(*frame, report) : "";
}

Excerpt excerpt_of(std::span<const SourceLocation> sites, const Report& report, SourceFiles& sources) {
  const bool launches_differ = std::ranges::any_of(sites, [&](const SourceLocation& site) {
    return !site.host_stack.empty() && !sites.front().host_stack.empty() &&
           site.host_stack != sites.front().host_stack;
  });
  Excerpt excerpt{.lacks_lines = std::ranges::any_of(sites, lacks_device_line)};
  std::map<std::string, std::vector<Placed>> by_file;
  for (const SourceLocation& site : sites) {
    Placed placed = place(site, launches_differ, report, sources);
    if (!by_file.contains(placed.file)) excerpt.files.push_back({placed.file});
    by_file[placed.file].push_back(std::move(placed));
  }
  for (Excerpt::File& file : excerpt.files) {
    std::vector<Placed>& placed = by_file[file.name];
    std::ranges::stable_sort(placed, {}, &Placed::number);
    file.lines = lines_of(placed);
  }
  return excerpt;
}

}  // namespace warpsan::report
