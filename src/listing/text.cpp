#include "listing/text.h"

#include <fmt/format.h>

#include "listing/catalogue.h"
#include "source/names.h"

namespace warpsan::listing {
namespace {

using report::printable;
using report::Tone;

constexpr size_t kNumberWidth = 6;
constexpr size_t kInstructionWidth = 44;

// Source lines stand at the left, and under each, indented, come its instructions.
class Page {
 public:
  explicit Page(const report::Palette& paint) : paint_(paint) {}

  std::string finish() { return std::move(text_) + "\n"; }

  void add_title(std::string_view title) {
    shown_.reset();
    text_ += fmt::format("{}{}\n", text_.empty() ? "" : "\n", paint_(Tone::kStrong, title));
  }

  void add_remark(std::string_view name, std::string_view remark) {
    text_ += fmt::format("  {} {}\n", paint_(Tone::kMargin, fmt::format("{}:", name)), printable(remark));
  }

  void add_source(const std::optional<SourceLine>& line) {
    if (!line || line == shown_) return;
    if (!shown_) text_ += "\n";
    shown_ = line;
    text_ += paint_(Tone::kMargin, line->place);
    if (!line->code.empty()) text_ += "  " + paint_(Tone::kStrong, line->code);
    if (!line->caller.empty()) text_ += paint_(Tone::kFaint, fmt::format("  (inlined at {})", line->caller));
    text_ += "\n";
  }

  void add_labels(const std::vector<std::string>& labels, bool spins) {
    for (const std::string& label : labels)
      text_ += fmt::format("{}{}:\n", margin("", spins), printable(label));
  }

  void add_instruction(std::string_view number, std::string_view instruction, std::span<const Mark> marks,
                       bool spins) {
    text_ += fmt::format("{}  {}", margin(number, spins), printable(instruction));
    size_t used = instruction.size();
    for (const Mark& mark : marks) {
      // A long instruction has its marks below it, so that they all start in one column.
      if (used > kInstructionWidth) text_ += fmt::format("\n{}  ", margin("", spins));
      text_.append(kInstructionWidth - (used > kInstructionWidth ? 0 : used), ' ');
      text_ += fmt::format(" {} {}", paint_(tone_of(mark.kind), fmt::format("// {}:", name_of(mark.kind))),
                           printable(mark.text));
      used = kInstructionWidth + 1;
    }
    text_ += "\n";
  }

 private:
  std::string margin(std::string_view number, bool spins) const {
    return fmt::format("{} {} ", paint_(Tone::kFaint, fmt::format("{:>{}}", number, kNumberWidth)),
                       spins ? paint_(Tone::kError, "|") : " ");
  }

  const report::Palette& paint_;
  std::string text_;
  std::optional<SourceLine> shown_;
};

void add_body(Page& page, const Listing& listing, const Function& function, Sources& sources) {
  u32 location = ptx::kNone;
  for (const Block& block : function.blocks) {
    if (block.instructions.empty()) page.add_labels(block.labels, false);
    for (const ptx::Instruction& instruction : block.instructions) {
      if (std::exchange(location, instruction.location) != instruction.location)
        page.add_source(sources.line_for(*listing.module, instruction));
      if (&instruction == block.instructions.data()) page.add_labels(block.labels, block.spins);
      page.add_instruction(fmt::to_string(instruction.line), instruction.text, listing.marks_of(instruction),
                           block.spins);
    }
  }
}

std::string short_signature(const std::string& symbol) {
  const std::string signature = signature_of(symbol);
  const bool is_readable = signature.size() <= report::kPageWidth && !signature.starts_with("_INTERNAL_");
  return printable(is_readable ? signature : source::function_name(symbol));
}

}  // namespace

std::string title_of(const ptx::Function& function) {
  return (function.is_kernel ? "kernel " : "function ") + short_signature(function.name);
}

std::string as_text(const Listing& listing, std::string_view origin, Sources& sources,
                    const report::Palette& paint) {
  Page page(paint);
  for (const Function& function : listing.functions) {
    page.add_title(title_of(*function.syntax));
    if (function.syntax->is_kernel) {
      page.add_remark("symbol", function.syntax->name);
      page.add_remark("from", fmt::format("{}, for sm_{}", origin, listing.module->target));
      page.add_remark("has", listing.summary());
      for (const std::string& note : sources.notes_on(listing)) page.add_remark("note", note);
    }
    add_body(page, listing, function, sources);
  }
  return page.finish();
}

std::string as_text(const MachineCode& code, const std::string& symbol, Sources& sources,
                    const report::Palette& paint) {
  Page page(paint);
  page.add_title("machine code of " + short_signature(symbol));
  page.add_remark("from",
                  code.target.empty() ? code.origin : fmt::format("{}, for {}", code.origin, code.target));
  for (const MachineInstruction& instruction : code.functions.at(symbol)) {
    if (!instruction.source.empty()) page.add_source(sources.line_for(instruction.source));
    page.add_labels(instruction.labels, false);
    page.add_instruction(instruction.offset, instruction.text, {}, false);
  }
  return page.finish();
}

}  // namespace warpsan::listing
