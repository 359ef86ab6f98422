#include "listing/listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "listing/marker.h"

namespace warpsan::listing {
namespace {

using report::Tone;

struct KindOfMark {
  std::string_view name;
  Tone tone;
  std::string_view one;  // as the summary counts it, if it does
  std::string_view many;
};

// In the order of Mark::Kind.
constexpr auto kKindsOfMark = std::to_array<KindOfMark>({
    {"join", Tone::kWarning, "", ""},
    {"spin loop", Tone::kError, "spin loop", "spin loops"},
    {"hoisted load", Tone::kError, "hoisted load", "hoisted loads"},
    {"divergent", Tone::kWarning, "divergent branch", "divergent branches"},
    {"barrier", Tone::kGood, "barrier", "barriers"},
    {"fence", Tone::kGood, "fence", "fences"},
    {"atomic", Tone::kGood, "atomic", "atomics"},
    {"volatile", Tone::kGood, "volatile access", "volatile accesses"},
    {"mbarrier", Tone::kGood, "mbarrier operation", "mbarrier operations"},
    {"collective", Tone::kGood, "warp collective", "warp collectives"},
    {"async", Tone::kGood, "asynchronous operation", "asynchronous operations"},
    {"unsupported", Tone::kError, "unsupported instruction", "unsupported instructions"},
});

bool leaves_block(const ptx::Instruction& instruction) {
  static const std::set<std::string_view> kOpcodes{"bra", "brx", "ret", "exit", "trap"};
  return kOpcodes.contains(instruction.opcode);
}

// As indices into the function's labels.
std::vector<u32> labels_named_by(const ptx::Instruction& instruction, const ptx::Function& function) {
  if (instruction.operands.empty() || instruction.operands.back().kind != ptx::Operand::Kind::kLabel)
    return {};
  const u32 label = instruction.operands.back().index;
  if (instruction.opcode == "brx") return function.labels[label].targets;
  return instruction.opcode == "bra" ? std::vector{label} : std::vector<u32>();
}

Function in_blocks(const ptx::Function& syntax) {
  const std::span<const ptx::Instruction> instructions = syntax.instructions;
  std::set<u32> named;
  std::set<size_t> starts{0};
  for (size_t index = 0; index < instructions.size(); ++index) {
    if (leaves_block(instructions[index]) && index + 1 < instructions.size()) starts.insert(index + 1);
    for (const u32 label : labels_named_by(instructions[index], syntax)) {
      named.insert(label);
      starts.insert(syntax.labels[label].instruction);
    }
  }

  Function function{&syntax};
  std::map<size_t, u32> block_at;
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const size_t end = std::next(start) == starts.end() ? instructions.size() : *std::next(start);
    block_at[*start] = function.blocks.size();
    function.blocks.push_back({.instructions = instructions.subspan(*start, end - *start)});
  }
  for (const u32 index : named) {
    const ptx::Label& label = syntax.labels[index];
    function.blocks[block_at[label.instruction]].labels.push_back(label.name);
  }
  for (Block& block : function.blocks) {
    if (block.instructions.empty()) continue;
    const ptx::Instruction& last = block.instructions.back();
    block.falls_through = !leaves_block(last) || last.guard.has_value();
    for (const u32 label : labels_named_by(last, syntax))
      block.targets.push_back(block_at[syntax.labels[label].instruction]);
  }
  function.blocks.back().falls_through = false;
  return function;
}

}  // namespace

std::string_view name_of(Mark::Kind kind) { return kKindsOfMark[static_cast<size_t>(kind)].name; }

Tone tone_of(Mark::Kind kind) { return kKindsOfMark[static_cast<size_t>(kind)].tone; }

u32 Function::block_of(const ptx::Instruction& instruction) const {
  const auto start = [](const Block& block) { return block.instructions.data(); };
  return std::ranges::upper_bound(blocks, &instruction, {}, start) - blocks.begin() - 1;
}

void Listing::add(const ptx::Instruction& instruction, Mark::Kind kind, std::string text) {
  std::vector<Mark>& all = marks[&instruction];
  Mark mark{kind, std::move(text)};
  if (std::ranges::count(all, mark) != 0) return;
  all.insert(std::ranges::upper_bound(all, kind, {}, &Mark::kind), std::move(mark));
}

std::span<const Mark> Listing::marks_of(const ptx::Instruction& instruction) const {
  const auto found = marks.find(&instruction);
  return found == marks.end() ? std::span<const Mark>() : found->second;
}

u32 Listing::count(Mark::Kind kind) const {
  return std::ranges::count_if(
      marks, [&](const auto& entry) { return std::ranges::count(entry.second, kind, &Mark::kind) != 0; });
}

std::string Listing::summary() const {
  std::vector<std::string> parts;
  for (size_t kind = 0; kind < kKindsOfMark.size(); ++kind) {
    const KindOfMark& words = kKindsOfMark[kind];
    const u32 number = count(static_cast<Mark::Kind>(kind));
    if (number != 0 && !words.one.empty()) parts.push_back(report::counted(number, words.one, words.many));
  }
  return parts.empty() ? "no divergent branch and no synchronisation"
                       : fmt::to_string(fmt::join(parts, ", "));
}

Listing list(const lower::Program& program) {
  Listing listing{.module = program.module};
  std::set<const ptx::Function*> listed;
  for (const lower::Context& context : program.contexts) {
    if (listed.insert(context.function).second) listing.functions.push_back(in_blocks(*context.function));
  }
  Marker marker(program, listing);
  mark_branches(marker);
  mark_spin_loops(marker);
  mark_synchronisation(marker);
  return listing;
}

}  // namespace warpsan::listing
