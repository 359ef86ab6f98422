#include "lower/program.h"

#include <algorithm>

#include "ptx/source_path.h"
#include "source/names.h"

namespace warpsan::lower {
namespace {

// Appends the frames of one instruction's `.loc` chain, innermost first.
void append_frames(const Program& program, Origin origin, source::Stack& stack) {
  const ptx::Module& module = *program.module;
  const std::string& outer = program.contexts[origin.context].function->name;
  if (origin.instruction->location == ptx::kNone) {
    stack.push_back({.function = source::function_name(outer)});
    return;
  }
  for (u32 at = origin.instruction->location; at != ptx::kNone; at = module.locations[at].inlined_at) {
    const ptx::Location& location = module.locations[at];
    const std::string file = ptx::source_path(module.files[location.file]);
    stack.push_back({.file = file,
                     .line = location.line,
                     .column = location.column,
                     .function = source::function_name(location.function.empty() ? outer : location.function),
                     .library = source::is_library_path(file)});
  }
}

}  // namespace

source::SourceLocation Program::site(Pc pc) const {
  source::SourceLocation result{.position = pc};
  const Origin innermost = origins.at(pc);
  if (innermost.instruction == nullptr) return result;
  result.ptx = innermost.instruction->text;
  result.ptx_line = innermost.instruction->line;
  for (Origin at = innermost; at.instruction != nullptr; at = contexts[at.context].call) {
    append_frames(*this, at, result.stack);
  }
  return result;
}

bool Program::same_source(Pc first, Pc second) const {
  Origin a = origins[first];
  Origin b = origins[second];
  for (; a.instruction != nullptr && b.instruction != nullptr;
       a = contexts[a.context].call, b = contexts[b.context].call) {
    const u32 location = a.instruction->location;
    const bool same_position = location != ptx::kNone && location == b.instruction->location;
    if (a.instruction != b.instruction && !same_position) return false;
  }
  return a.instruction == b.instruction;
}

bool Program::leads_to(Pc from, Pc to) const {
  std::vector<bool> seen(ops.size());
  std::vector<Pc> work;
  const auto visit_successors = [&](Pc pc) {
    const Op& op = ops[pc];
    for (const Pc next : {op.target, op.falls_through() ? pc + 1 : kNone}) {
      if (next == kNone || seen[next]) continue;
      seen[next] = true;
      work.push_back(next);
    }
  };
  visit_successors(from);
  while (!work.empty() && !seen[to]) {
    const Pc pc = work.back();
    work.pop_back();
    visit_successors(pc);
  }
  return seen[to];
}

}  // namespace warpsan::lower
