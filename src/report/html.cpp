#include "report/html.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <regex>

#include "report/files.h"
#include "report/json.h"
#include "report/typography.h"

namespace warpsan::report {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDataElement = R"(<script id="data" type="application/json">)";
// Of a longer file the page holds only the lines near those that the report names.
constexpr size_t kMostWholeLines = 3000;
constexpr u64 kLinesAround = 30;

Result<std::string> read_page_file(const fs::path& path) {
  if (std::optional<std::string> text = read_file(path)) return *text;
  return invalid(fmt::format("cannot read `{}`; `share/` must stay beside `bin/`", path.string()));
}

Result<std::string> with_parts_inside(const std::string& page, const fs::path& folder) {
  static const std::regex kReference(
      R"re(<link rel="stylesheet" href="(.*)">|<script src="(.*)"></script>)re");
  std::string out;
  auto rest = page.begin();
  for (std::smatch match; std::regex_search(rest, page.end(), match, kReference); rest = match[0].second) {
    const bool is_style = match[1].matched;
    Result<std::string> part = read_page_file(folder / match[is_style ? 1 : 2].str());
    if (!part) return part;
    out += fmt::format("{0}<{1}>\n{2}</{1}>", match.prefix().str(), is_style ? "style" : "script", *part);
  }
  return out.append(rest, page.end());
}

// The lines that the page can mark, by file, with a frame from which to learn how the file is shown.
using MarkedLines = std::map<std::string, std::pair<Frame, std::set<u32>>>;

MarkedLines marked_lines(const Report& report) {
  MarkedLines marked;
  const auto mark = [&](const Frame* frame) {
    if (frame == nullptr || !frame->has_line()) return;
    marked.try_emplace(frame->file, *frame, std::set<u32>()).first->second.second.insert(frame->line);
  };
  for (const Finding& finding : report.findings) {
    for (const SourceLocation& site : finding.sites) mark(blamed_frame(site));
    for (const Step& step : finding.timeline) mark(&step.place);
    if (!finding.rerun) continue;
    for (const Step& step : finding.rerun->story) mark(&step.place);
  }
  for (const Gap& gap : report.gaps) {
    if (gap.site) mark(blamed_frame(*gap.site));
  }
  return marked;
}

// A line that is left out is null.
nlohmann::json lines_to_embed(std::string_view text, const std::set<u32>& marked) {
  const std::vector<std::string> lines = split_lines(without_byte_order_mark(text));
  nlohmann::json out = nlohmann::json::array();
  for (u64 number = 1; number <= lines.size(); ++number) {
    const auto next = marked.lower_bound(number - std::min(number, kLinesAround));
    const bool is_near = next != marked.end() && *next <= number + kLinesAround;
    out.push_back(is_near || lines.size() <= kMostWholeLines ? nlohmann::json(printable(lines[number - 1]))
                                                             : nlohmann::json());
  }
  return out;
}

std::string sources_as_json(const Report& report) {
  nlohmann::json sources = nlohmann::json::array();
  for (const auto& [path, marked] : marked_lines(report)) {
    if (const std::optional<std::string> text = read_file(path)) {
      sources.push_back({report.shown_path(marked.first), lines_to_embed(*text, marked.second)});
    }
  }
  return sources.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Result<HtmlPage> HtmlPage::load(const fs::path& folder) {
  const fs::path path = folder / "page.html";
  const Result<std::string> whole =
      read_page_file(path).and_then([&](const std::string& text) { return with_parts_inside(text, folder); });
  if (!whole) return tl::unexpected(whole.error());
  const size_t element = whole->find(kDataElement);
  if (element == std::string::npos)
    return invalid(fmt::format("`{}` has no place for a report", path.string()));
  HtmlPage page;
  page.before_data_ = whole->substr(0, element + kDataElement.size());
  page.after_data_ = whole->substr(page.before_data_.size());
  return page;
}

std::string HtmlPage::render(const Report& report) const {
  const std::string data = fmt::format(R"({{"report":{},"sources":{}}})",
                                       render_json(report, JsonLayout::kOneLine), sources_as_json(report));
  // With no `<` in it, nothing in the data can end its element.
  return before_data_ + replace_all(data, "<", "\\u003c") + after_data_;
}

}  // namespace warpsan::report
