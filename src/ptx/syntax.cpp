#include "ptx/syntax.h"

#include <algorithm>
#include <set>

#include "ptx/unread.h"

namespace warpsan::ptx {
namespace {

void replace(std::string& name, const Names& replacements) {
  if (const auto found = replacements.find(name); found != replacements.end()) name = found->second;
}

void replace(std::vector<Variable>& variables, const Names& replacements) {
  for (Variable& variable : variables) {
    for (Relocation& relocation : variable.relocations) replace(relocation.symbol, replacements);
  }
}

void replace(std::vector<Operand>& operands, const Names& replacements) {
  for (Operand& operand : operands) {
    if (operand.kind == Operand::Kind::kName) replace(operand.name, replacements);
    replace(operand.elements, replacements);
  }
}

}  // namespace

void replace_uses(Module& module, const Names& replacements) {
  replace(module.variables, replacements);
  std::set<const UnreadText*> told;
  for (Function& function : module.functions) {
    if (function.unread != nullptr && told.insert(function.unread->text.get()).second)
      function.unread->text->renamings.push_back(replacements);
    replace(function.variables, replacements);
    for (Instruction& instruction : function.instructions) replace(instruction.operands, replacements);
  }
}

void apply_aliases(Module& module) {
  if (module.aliases.empty()) return;
  std::erase_if(module.functions, [&](const Function& each) { return module.aliases.contains(each.name); });
  replace_uses(module, module.aliases);
}

const Function* Module::find_function(std::string_view name) const {
  if (const auto alias = aliases.find(name); alias != aliases.end()) name = alias->second;
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace warpsan::ptx
