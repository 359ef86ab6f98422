#include "listing/dot.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "listing/text.h"

namespace warpsan::listing {
namespace {

constexpr std::string_view kSourceColour = "#1f4e9c";
constexpr std::string_view kFaintColour = "#707070";
constexpr std::string_view kDivergentColour = "#b35c00";
constexpr std::string_view kSpinColour = "#c0182b";
constexpr std::string_view kSynchronisationColour = "#116b2f";

// A block of more instructions shows only its first, its last and its marked ones.
constexpr size_t kLongestWholeBlock = 16;
constexpr size_t kLongestRow = 100;

std::string_view colour_of(Mark::Kind kind) {
  if (tone_of(kind) == report::Tone::kError) return kSpinColour;
  return tone_of(kind) == report::Tone::kWarning ? kDivergentColour : kSynchronisationColour;
}

std::string shortened(std::string text) {
  if (text.size() <= kLongestRow) return text;
  size_t end = kLongestRow;
  while (std::countl_one(static_cast<u8>(text[end])) == 1) --end;  // inside a character
  return text.replace(end, std::string::npos, "...");
}

// One line of a label. Graphviz reads it as XML, which has no U+FFFE or U+FFFF, and then expands `\N` and the
// like.
std::string row(std::string_view text, std::string_view colour = "black") {
  constexpr auto kEscapes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"&", "&amp;"},
      {"<", "&lt;"},
      {">", "&gt;"},
      {"]", "&#93;"},
      {"\\", "\\\\"},
      {"\uFFFE", "\uFFFD"},
      {"\uFFFF", "\uFFFD"},
  });
  std::string escaped = report::printable(text);
  for (const auto& [from, to] : kEscapes) escaped = report::replace_all(escaped, from, to);
  return fmt::format("\n<font color=\"{}\">{}</font><br align=\"left\"/>", colour, escaped);
}

class KernelDrawing {
 public:
  KernelDrawing(const Listing& listing, Sources& sources, u32 number)
      : listing_(listing), sources_(sources), number_(number) {}

  std::string draw() {
    for (u32 function = 0; function < listing_.functions.size(); ++function) add_cluster(function);
    for (u32 function = 0; function < listing_.functions.size(); ++function) {
      for (u32 block = 0; block < listing_.functions[function].blocks.size(); ++block)
        add_edges(function, block);
    }
    for (const auto& [branch, join] : listing_.joins) {
      add_edge(nodes_.at(branch), nodes_.at(join),
               fmt::format("style=dotted color=\"{}\" constraint=false", kDivergentColour));
    }
    return std::move(text_);
  }

 private:
  std::string node(u32 function, u32 block) const {
    return fmt::format("k{}f{}b{}", number_, function, block);
  }

  void add_cluster(u32 index) {
    const Function& function = listing_.functions[index];
    std::string label = row(title_of(*function.syntax));
    if (function.syntax->is_kernel) {
      label += row(listing_.summary(), kFaintColour);
      for (const std::string& note : sources_.notes_on(listing_)) label += row(note, kFaintColour);
    }
    text_ += fmt::format("  subgraph cluster_k{}f{} {{\n    label=<{}>\n", number_, index, label);
    for (u32 number = 0; number < function.blocks.size(); ++number) {
      const Block& block = function.blocks[number];
      for (const ptx::Instruction& instruction : block.instructions)
        nodes_[&instruction] = node(index, number);
      const std::string style = block.spins ? fmt::format("color=\"{}\" penwidth=2 ", kSpinColour) : "";
      text_ += fmt::format("    {} [{}label=<{}>]\n", node(index, number), style, label_of(block));
    }
    text_ += "  }\n";
  }

  std::string label_of(const Block& block) {
    std::string label;
    for (const std::string& name : block.labels) label += row(shortened(name) + ":", kFaintColour);
    if (block.instructions.empty()) return label + row("end", kFaintColour);
    std::optional<SourceLine> shown;
    u32 left_out = 0;
    for (const ptx::Instruction& instruction : block.instructions) {
      const bool is_end =
          &instruction == &block.instructions.front() || &instruction == &block.instructions.back();
      if (block.instructions.size() > kLongestWholeBlock && !is_end &&
          listing_.marks_of(instruction).empty()) {
        ++left_out;
        continue;
      }
      if (const u32 count = std::exchange(left_out, 0); count != 0)
        label += row("  ... " + report::counted(count, "instruction", "instructions"), kFaintColour);
      const std::optional<SourceLine> line = sources_.line_for(*listing_.module, instruction);
      if (line && std::exchange(shown, line) != line)
        label += row(line->place + "  " + shortened(line->code), kSourceColour);
      label += row(fmt::format("  {}  {}", instruction.line, shortened(instruction.text)));
      for (const Mark& mark : listing_.marks_of(instruction))
        label += row(fmt::format("      {}: {}", name_of(mark.kind), mark.text), colour_of(mark.kind));
    }
    return label;
  }

  void add_edges(u32 function, u32 number) {
    const Block& block = listing_.functions[function].blocks[number];
    const std::string from = node(function, number);
    const bool diverges =
        !block.instructions.empty() && std::ranges::count(listing_.marks_of(block.instructions.back()),
                                                          Mark::Kind::kDivergent, &Mark::kind) != 0;
    const std::string style = diverges ? fmt::format("color=\"{}\" penwidth=2", kDivergentColour) : "";
    for (const u32 target : std::set(block.targets.begin(), block.targets.end()))
      add_edge(from, node(function, target), block.falls_through ? "label=\" taken\" " + style : style);
    if (block.falls_through) add_edge(from, node(function, number + 1), style);
    for (const u32 callee : callees_of(block))
      add_edge(from, node(callee, 0), "style=dashed label=\" call\"");
  }

  std::set<u32> callees_of(const Block& block) const {
    std::set<u32> callees;
    for (const ptx::Instruction& instruction : block.instructions) {
      if (instruction.opcode != "call") continue;
      for (u32 function = 1; function < listing_.functions.size(); ++function) {
        const std::string& name = listing_.functions[function].syntax->name;
        if (std::ranges::count(instruction.operands, name, &ptx::Operand::name) != 0)
          callees.insert(function);
      }
    }
    return callees;
  }

  void add_edge(const std::string& from, const std::string& to, std::string_view attributes) {
    text_ += fmt::format("  {} -> {} [{}]\n", from, to, attributes);
  }

  const Listing& listing_;
  Sources& sources_;
  u32 number_;
  std::string text_;
  std::unordered_map<const ptx::Instruction*, std::string> nodes_;
};

}  // namespace

void DotGraph::add(const Listing& listing, Sources& sources) {
  body_ += KernelDrawing(listing, sources, kernels_++).draw();
}

std::string DotGraph::text() const {
  return fmt::format(
      "digraph kernels {{\n"
      "  graph [fontname=\"monospace\" fontsize=12 labeljust=l color=\"#c0c0c0\"]\n"
      "  node [fontname=\"monospace\" fontsize=10 shape=box]\n"
      "  edge [fontname=\"monospace\" fontsize=9]\n"
      "{}}}\n",
      body_);
}

}  // namespace warpsan::listing
