#include "screen/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "screen/loops.h"
#include "screen/roles.h"
#include "source/names.h"

namespace warpsan::screen {
namespace {

using Kind = ptx::Operand::Kind;

class Surveyor {
 public:
  explicit Surveyor(const ptx::Module& module) {
    for (const ptx::Function& function : module.functions) functions_.emplace(function.name, &function);
    for (const ptx::Variable& variable : module.variables) variables_.emplace(variable.name, &variable);
  }

  Result<Survey> run(const ptx::Function& kernel) && {
    survey_.functions = {&kernel};
    for (size_t next = 0; next < survey_.functions.size() && !error_; ++next) visit(*survey_.functions[next]);
    if (error_) return tl::unexpected(*error_);
    survey_.traits.needs_shadow_slot |= !survey_.shared.empty() || survey_.uses_reserved_shared;
    return std::move(survey_);
  }

 private:
  void refuse(std::string why) {
    if (!error_) error_ = Error{Error::Kind::kUnsupported, std::move(why), line_};
  }

  void visit(const ptx::Function& function) {
    for (const ptx::Variable& variable : function.variables) {
      line_ = variable.line;
      if (variable.space == ptx::Space::kShared) survey_.shared.push_back(&variable);
      if (variable.space == ptx::Space::kGlobal || variable.space == ptx::Space::kConst)
        refuse(fmt::format("it declares `{}` inside a function", variable.name));
    }
    survey_.traits.may_wait_on_memory |= may_poll(function);
    for (const ptx::Instruction& instruction : function.instructions) {
      line_ = instruction.line;
      visit(instruction);
    }
  }

  void visit(const ptx::Instruction& instruction) {
    Traits& traits = survey_.traits;
    const Role role = role_of(instruction);
    if (role == Role::kCall) return visit(call_of(instruction));
    for (const ptx::Operand& operand : instruction.operands) visit(operand);
    if (role == Role::kAccess) visit(access_of(instruction));
    traits.needs_shadow_slot |= role == Role::kBarrier;
    traits.is_undecided |= role == Role::kUndecided || role == Role::kUnseenWrite;
    traits.has_unseen_writes |= role == Role::kUnseenWrite;
    traits.uses_textures |= role == Role::kTexture || instruction.opcode == "suld" ||
                            instruction.opcode == "sust" || instruction.opcode == "sured";
    traits.uses_tensor_maps |= instruction.opcode == "cp" && has_modifier(instruction, "tensor");
    traits.reaches_peers |= instruction.opcode == "mapa";
  }

  void visit(const Access& access) {
    Traits& traits = survey_.traits;
    const bool may_be_global = access.space != Access::Space::kShared;
    traits.has_strong_accesses |= may_be_global && access.is_strong;
    if (access.use == kRead) return;
    if (may_be_global) traits.log_global_granule = std::min(traits.log_global_granule, access.log_bytes);
    if (access.space != Access::Space::kGlobal)
      traits.log_shared_granule = std::min(traits.log_shared_granule, access.log_bytes);
  }

  void visit(const Call& call) {
    const auto found = functions_.find(call.callee);
    if (found == functions_.end()) return refuse("it calls a function through a pointer");
    const bool uses_heap = call.callee == kAllocate || call.callee == "free";
    if (!found->second->has_body && !uses_heap && call.callee != kPrint && call.callee != kFailAssertion)
      return refuse(fmt::format("it calls `{}`, which has no PTX", source::function_name(call.callee)));
    survey_.traits.uses_heap |= uses_heap;
    if (survey_.function_indices.emplace(found->first, survey_.functions.size()).second)
      survey_.functions.push_back(found->second);
    if (call.arguments != nullptr) visit(*call.arguments);
  }

  void visit(const ptx::Operand& operand) {
    for (const ptx::Operand& element : operand.elements) visit(element);
    if (operand.kind != Kind::kName) return;
    survey_.uses_reserved_shared |= operand.name.starts_with("%reserved_smem_offset");
    survey_.traits.reads_shared_size |= operand.name.ends_with("_smem_size");
    if (functions_.contains(operand.name))
      return refuse(fmt::format("it takes the address of `{}`", source::function_name(operand.name)));
    const auto found = variables_.find(operand.name);
    if (found == variables_.end()) return;
    const auto [name, variable] = *found;
    if (variable->space == ptx::Space::kShared) {
      if (survey_.shared_by_name.emplace(name, variable).second) survey_.shared.push_back(variable);
    } else if (variable->space == ptx::Space::kLocal) {
      refuse(fmt::format("it uses `{}`, a local variable outside any function", name));
    } else if (survey_.variable_indices.emplace(name, survey_.variables.size()).second) {
      survey_.variables.push_back(variable);
    }
  }

  std::unordered_map<std::string_view, const ptx::Function*> functions_;
  std::unordered_map<std::string_view, const ptx::Variable*> variables_;
  Survey survey_;
  u32 line_ = 0;
  std::optional<Error> error_;
};

bool passes_addresses_on(const ptx::Instruction& instruction) {
  constexpr auto kOpcodes =
      std::to_array<std::string_view>({"mov", "add", "sub", "mad", "cvt", "cvta", "selp"});
  return std::ranges::count(kOpcodes, instruction.opcode) > 0 && !instruction.operands.empty() &&
         instruction.operands[0].kind == Kind::kRegister;
}

}  // namespace

const ptx::Variable* Survey::shared_variable(const ptx::Function& function,
                                             const ptx::Operand& operand) const {
  if (operand.kind == Kind::kVariable) {
    const ptx::Variable& variable = function.variables[operand.index];
    return variable.space == ptx::Space::kShared ? &variable : nullptr;
  }
  const auto found = operand.kind == Kind::kName ? shared_by_name.find(operand.name) : shared_by_name.end();
  return found == shared_by_name.end() ? nullptr : found->second;
}

Result<Survey> survey(const ptx::Module& module, const ptx::Function& kernel) {
  return Surveyor(module).run(kernel);
}

// This ignores the order of instructions. A wrong answer costs a suspect, and a missing one leaves only the
// bounds of the block's memory as a whole.
std::vector<const ptx::Variable*> find_origins(const Survey& survey, const ptx::Function& function) {
  static const ptx::Variable several;
  std::vector<const ptx::Variable*> origins(function.registers.size());
  std::vector<std::vector<u32>> followers(function.registers.size());
  std::vector<std::pair<u32, const ptx::Variable*>> news;
  for (const ptx::Instruction& instruction : function.instructions) {
    if (!passes_addresses_on(instruction)) continue;
    const u32 result = instruction.operands[0].index;
    for (const ptx::Operand& source : std::span(instruction.operands).subspan(1)) {
      if (source.kind == Kind::kRegister) followers[source.index].push_back(result);
      if (const ptx::Variable* variable = survey.shared_variable(function, source))
        news.emplace_back(result, variable);
      if (source.kind == Kind::kVariable && function.variables[source.index].space == ptx::Space::kLocal)
        news.emplace_back(result, &function.variables[source.index]);
    }
  }
  while (!news.empty()) {
    const auto [holder, variable] = news.back();
    news.pop_back();
    const ptx::Variable*& origin = origins[holder];
    if (origin == variable || origin == &several) continue;
    origin = origin == nullptr ? variable : &several;
    for (const u32 follower : followers[holder]) news.emplace_back(follower, origin);
  }
  std::ranges::replace(origins, &several, nullptr);
  return origins;
}

}  // namespace warpsan::screen
