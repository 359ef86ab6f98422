// Draws an excerpt. Labels stand in one column beside the code where the page has room, and else beneath it.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "report/excerpt.h"

namespace warpsan::report {
namespace {

constexpr std::string_view kBar = " |";
constexpr size_t kCodeIndent = 3;
constexpr size_t kLabelGap = 4;
constexpr size_t kTrailIndent = 2;
constexpr size_t kDeepestLabel = 24;

std::string spaces(size_t count) { return std::string(count, ' '); }

size_t widest_remark(const Excerpt::Line& line) {
  size_t widest = 0;
  for (const Excerpt::Remark& remark : line.remarks) {
    widest = std::max(widest, width_of(remark.text) + (remark.is_label ? 0 : kTrailIndent));
  }
  return widest;
}

class Layout {
 public:
  Layout(const Excerpt& excerpt, Tone label_tone, const Palette& paint)
      : gutter_(excerpt.gutter()),
        room_(kPageWidth - gutter_ - kBar.size() - kCodeIndent),
        label_tone_(label_tone),
        paint_(paint) {
    choose_label_column(excerpt);
  }

  std::string heading(const Excerpt::File& file) const {
    const u32 first = file.lines.front().number;
    const std::string place = first == 0 ? file.name : fmt::format("{}:{}", file.name, first);
    return fmt::format("{}{} {}\n", spaces(gutter_), paint_(Tone::kMargin, ":::"), place);
  }

  std::string draw(const Excerpt::Line& line) const {
    return fits_beside(line, label_column_) || line.code.empty() ? draw_beside(line) : draw_beneath(line);
  }

 private:
  bool fits_beside(const Excerpt::Line& line, size_t column) const {
    return width_of(line.code) + kLabelGap <= column && column + widest_remark(line) <= room_;
  }

  // The column that serves the most lines.
  void choose_label_column(const Excerpt& excerpt) {
    std::vector<Excerpt::Line> lines;
    for (const Excerpt::File& file : excerpt.files)
      lines.insert(lines.end(), file.lines.begin(), file.lines.end());
    std::ptrdiff_t most = 0;
    for (const Excerpt::Line& candidate : lines) {
      const size_t column = width_of(candidate.code) + kLabelGap;
      const auto served =
          std::ranges::count_if(lines, [&](const auto& line) { return fits_beside(line, column); });
      if (served > most) {
        most = served;
        label_column_ = column;
      }
    }
  }

  std::string row(u32 number, std::string_view text) const {
    const std::string margin =
        fmt::format("{:>{}}{}", number == 0 ? "" : std::to_string(number), gutter_, kBar);
    return fmt::format("{}{}{}\n", paint_(Tone::kMargin, margin), spaces(text.empty() ? 0 : kCodeIndent),
                       text);
  }

  std::string painted(const Excerpt::Remark& remark) const {
    if (remark.is_label) return paint_(label_tone_, remark.text);
    return spaces(kTrailIndent) + paint_(Tone::kFaint, remark.text);
  }

  std::string draw_beside(const Excerpt::Line& line) const {
    if (line.remarks.empty()) return line.number == 0 && line.code.empty() ? "" : row(line.number, line.code);
    const size_t column = line.code.empty() ? 0 : label_column_;
    std::string out =
        row(line.number, line.code + spaces(column - width_of(line.code)) + painted(line.remarks.front()));
    for (const Excerpt::Remark& remark : std::span(line.remarks).subspan(1)) {
      out += row(0, spaces(column) + painted(remark));
    }
    return out;
  }

  std::string draw_beneath(const Excerpt::Line& line) const {
    std::string out = row(line.number, line.code);
    const std::string indent = spaces(std::min(line.code.find_first_not_of(' '), kDeepestLabel));
    for (const Excerpt::Remark& remark : line.remarks) {
      std::string lead = remark.is_label ? paint_(label_tone_, "^") + " " : "  ";
      for (const std::string& part : wrap(remark.text, room_ - indent.size() - 2 - kTrailIndent)) {
        out += row(0, indent + std::exchange(lead, "  ") + painted({part, remark.is_label}));
      }
    }
    return out;
  }

  size_t gutter_;
  size_t room_;  // right of the margin
  size_t label_column_ = 0;
  Tone label_tone_;
  const Palette& paint_;
};

}  // namespace

size_t Excerpt::gutter() const {
  size_t digits = 2;
  for (const File& file : files) digits = std::max(digits, std::to_string(file.lines.back().number).size());
  return digits;
}

std::string draw(const Excerpt& excerpt, Tone label_tone, const Palette& paint) {
  const Layout layout(excerpt, label_tone, paint);
  std::string out;
  for (const Excerpt::File& file : excerpt.files) {
    if (&file != &excerpt.files.front() && !file.name.empty()) out += layout.heading(file);
    for (const Excerpt::Line& line : file.lines) out += layout.draw(line);
  }
  return out;
}

}  // namespace warpsan::report
