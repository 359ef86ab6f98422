#include "lower/translate/instructions.h"

#include <algorithm>

#include "lower/translate/opcodes.h"
#include "lower/translate/translation.h"

namespace warpsan::lower {
namespace {

// How an instruction with a guard is translated.
enum class Guarding : u8 {
  kByLane,    // it heeds Body::guard
  kByBranch,  // the other lanes branch round it
};

struct Rule {
  std::string_view opcode;
  void (*translate)(Body&, Statement&);
  Guarding guarding;
};

// Caches and counters are no part of the model.
void translate_hint(Body& /*body*/, Statement& /*statement*/) {}

constexpr std::array kRules = std::to_array<Rule>({
    {"mov", translate_mov, Guarding::kByLane},
    {"cvta", translate_cvta, Guarding::kByLane},
    {"isspacep", translate_isspacep, Guarding::kByLane},
    {"createpolicy", translate_createpolicy, Guarding::kByLane},
    {"ld", translate_load, Guarding::kByLane},
    {"ldu", translate_load, Guarding::kByLane},
    {"st", translate_store, Guarding::kByLane},
    {"discard", translate_discard, Guarding::kByLane},
    {"atom", translate_atomic, Guarding::kByLane},
    {"red", translate_atomic, Guarding::kByLane},
    {"alloca", translate_alloca, Guarding::kByBranch},
    {"stacksave", translate_stack_pointer, Guarding::kByBranch},
    {"stackrestore", translate_stack_pointer, Guarding::kByBranch},
    {"tex", translate_texture, Guarding::kByBranch},
    {"tld4", translate_texture, Guarding::kByBranch},
    {"suld", translate_surface, Guarding::kByBranch},
    {"sust", translate_surface, Guarding::kByBranch},
    {"sured", translate_surface_reduction, Guarding::kByBranch},
    {"txq", translate_query, Guarding::kByBranch},
    {"suq", translate_query, Guarding::kByBranch},
    {"fence", translate_fence, Guarding::kByBranch},
    {"membar", translate_fence, Guarding::kByBranch},
    {"bar", translate_barrier, Guarding::kByBranch},
    {"barrier", translate_barrier, Guarding::kByBranch},
    {"shfl", translate_shuffle, Guarding::kByBranch},
    {"vote", translate_vote, Guarding::kByBranch},
    {"match", translate_match, Guarding::kByBranch},
    {"redux", translate_redux, Guarding::kByBranch},
    {"elect", translate_elect, Guarding::kByBranch},
    {"activemask", translate_activemask, Guarding::kByBranch},
    {"nanosleep", translate_nanosleep, Guarding::kByBranch},
    {"griddepcontrol", translate_griddepcontrol, Guarding::kByBranch},
    {"mma", translate_mma, Guarding::kByBranch},
    {"wmma", translate_wmma, Guarding::kByBranch},
    {"wgmma", translate_wgmma, Guarding::kByBranch},
    {"tcgen05", translate_tcgen05, Guarding::kByBranch},
    {"ldmatrix", translate_matrix_rows, Guarding::kByBranch},
    {"stmatrix", translate_matrix_rows, Guarding::kByBranch},
    {"movmatrix", translate_movmatrix, Guarding::kByBranch},
    {"cp", translate_copy, Guarding::kByLane},
    {"mbarrier", translate_mbarrier, Guarding::kByLane},
    {"clusterlaunchcontrol", translate_launch_control, Guarding::kByBranch},
    {"mapa", translate_mapa, Guarding::kByLane},
    {"getctarank", translate_getctarank, Guarding::kByLane},
    {"tensormap", translate_tensormap, Guarding::kByBranch},
    {"bra", translate_branch, Guarding::kByLane},
    {"brx", translate_indexed_branch, Guarding::kByBranch},
    {"call", translate_call, Guarding::kByBranch},
    {"ret", translate_stop, Guarding::kByBranch},
    {"exit", translate_stop, Guarding::kByBranch},
    {"trap", translate_stop, Guarding::kByBranch},
    {"brkpt", translate_stop, Guarding::kByBranch},
    {"prefetch", translate_hint, Guarding::kByLane},
    {"prefetchu", translate_hint, Guarding::kByLane},
    {"applypriority", translate_hint, Guarding::kByLane},
    {"pmevent", translate_hint, Guarding::kByLane},
    {"setmaxnreg", translate_setmaxnreg, Guarding::kByBranch},
});

template <typename Emit>
void branch_round(Body& body, const Emit& emit) {
  if (body.guard == kOne) return emit();
  const BlockId after = body.builder.graph.new_block();
  body.builder.branch(std::exchange(body.guard, kOne), true, after);
  emit();
  body.builder.continue_in(after);
}

void translate_or_stub(Body& body, Statement& statement, const Rule& rule) {
  try {
    rule.translate(body, statement);
  } catch (const Failure& failure) {
    if (failure.error.kind != Error::Kind::kUnsupported) throw;
    std::vector<std::string>& messages = body.builder.graph.program.messages;
    messages.push_back(failure.error.message);
    branch_round(body, [&] { body.builder.stop(Code::kUnsupported, messages.size() - 1); });
  }
}

void translate_guarded(Body& body, const ptx::Instruction& instruction) {
  static constexpr Rule kComputation{"", translate_computation, Guarding::kByLane};
  const auto* found = std::ranges::find(kRules, instruction.opcode, &Rule::opcode);
  const Rule& rule = found == kRules.end() ? kComputation : *found;
  Statement statement(instruction);
  body.guard = kOne;
  if (instruction.guard && !statement.is("bra")) {
    body.guard = body.builder.graph.new_register();  // a copy, since the instruction may overwrite it
    body.builder.copy(body.guard, body.read(*instruction.guard, kPredicate)[0]);
  }
  if (rule.guarding == Guarding::kByLane) return translate_or_stub(body, statement, rule);
  branch_round(body, [&] { translate_or_stub(body, statement, rule); });
}

}  // namespace

std::vector<Opcode> other_opcodes() {
  std::vector<Opcode> opcodes;
  opcodes.reserve(kRules.size());
  for (const Rule& rule : kRules) opcodes.push_back({rule.opcode, rule.translate == translate_hint});
  return opcodes;
}

void translate_instruction(Body& body, const ptx::Instruction& instruction) {
  body.builder.origin = {&instruction, body.context};
  ++body.builder.graph.blocks[body.builder.block].weight;
  ++body.translation.instructions;
  try {
    translate_guarded(body, instruction);
  } catch (Failure& failure) {
    if (failure.error.line == 0) {
      failure.error.line = instruction.line;
      failure.error.column = instruction.column;
    }
    throw;
  }
}

}  // namespace warpsan::lower
