#include "explore/tokens.h"

#include <algorithm>
#include <set>

#include "support/draws.h"

namespace warpsan::explore {
namespace {

constexpr u32 kLineBits = 32;

// The operations that a delay can name, and that come from one line.
std::vector<Pc> copies_of(const lower::Program& program, u32 line) {
  std::vector<Pc> copies;
  for (Pc pc = 0; pc < program.ops.size(); ++pc) {
    const ptx::Instruction* const instruction = program.origins[pc].instruction;
    if (program.ops[pc].code != lower::Code::kCompute && instruction != nullptr && instruction->line == line)
      copies.push_back(pc);
  }
  return copies;
}

}  // namespace

u64 hash_of_code(const lower::Program& program) {
  std::set<const ptx::Function*> functions;
  for (const lower::Context& context : program.contexts) functions.insert(context.function);
  u64 code = 0;
  for (const ptx::Function* function : functions) {
    for (const ptx::Instruction& instruction : function->instructions) {
      u64 own = fold_text(instruction.line, instruction.opcode);
      for (const std::string& modifier : instruction.modifiers) own = fold_text(own, modifier);
      code += own;
    }
  }
  return fold_text(code, program.name);
}

u32 fingerprint_of(const order::LaunchInfo& launch, u64 code_hash) {
  u64 hash = fold(code_hash, launch.is_lockstep ? 1 : 0);
  for (const Dim3 size : {launch.grid, launch.block, launch.cluster})
    hash = fold(fold(fold(hash, size.x), size.y), size.z);
  return static_cast<u32>(hash);
}

u32 tag_of(const report::Finding& finding) {
  u64 lines = 0;
  for (const source::SourceLocation& site : finding.sites) {
    const source::Frame* const frame = source::user_frame(site.stack);
    lines += fold_text(frame != nullptr ? frame->line : site.ptx_line, site.access ? site.access->type : "");
  }
  return 1 + fold_text(fold_text(lines, name_of(finding.kind)), name_of(finding.severity)) % 0xFFFF;
}

std::string token_for(const Subject& subject, Schedule schedule, u32 expected, bool is_paired) {
  for (Delay& delay : schedule.delays) {
    if (delay.when == Delay::When::kAtStart) continue;
    const u32 line = subject.program().origins[delay.site].instruction->line;
    const std::vector<Pc> copies = copies_of(subject.program(), line);
    delay.site = static_cast<u64>(std::ranges::find(copies, delay.site) - copies.begin()) << kLineBits | line;
  }
  return spell_token({subject.settings().seed, subject.number(),
                      fingerprint_of(subject.launch, hash_of_code(subject.program())), expected, is_paired,
                      std::move(schedule)});
}

std::optional<Schedule> schedule_in(const Token& token, const lower::Program& program) {
  Schedule schedule = token.schedule;
  for (Delay& delay : schedule.delays) {
    if (delay.when == Delay::When::kAtStart) continue;
    const std::vector<Pc> copies = copies_of(program, static_cast<u32>(delay.site));
    if (delay.site >> kLineBits >= copies.size()) return std::nullopt;
    delay.site = copies[delay.site >> kLineBits];
  }
  return schedule;
}

}  // namespace warpsan::explore
