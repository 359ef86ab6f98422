#include "lower/dependence/influence.h"

namespace warpsan::lower {

Users::Users(const Slicer& slicer, const Controllers& whole_graph)
    : slicer_(slicer),
      of_register_(slicer.graph().register_count()),
      controlled_(slicer.graph().blocks.size()) {
  for (const auto& [block, branches] : whole_graph) {
    for (const BlockId branch : branches) controlled_[branch].push_back(block);
    for (const Instruction& instruction : slicer.graph().blocks[block].code) {
      const bool only_checks = instruction.code() == Code::kCheckLoad ||
                               instruction.code() == Code::kHoldLoad ||
                               instruction.code() == Code::kKeepLoads;
      blocks_.emplace(&instruction, block);
      if (only_checks) continue;
      for (const Reg reg : instruction.sources) {
        if (is_constant(reg)) continue;
        const Node user{block, &instruction};
        const Instruction* const only =
            slicer.definitions(reg).size() > 1 ? slicer.definition_in_block(user, reg) : nullptr;
        if (only != nullptr) {
          of_definition_.emplace(only, std::pair(reg, user));
        } else {
          of_register_[reg].push_back(user);
        }
      }
      if (!instruction.reads_memory()) continue;
      for (const u32 word : slicer.words_of(instruction)) of_word_[word].push_back({block, &instruction});
    }
  }
}

void Users::for_each_step(Node from, Dependence dependence,
                          const std::function<void(const Step&)>& visit) const {
  const Instruction& instruction = *from.instruction;
  if (instruction.role == Role::kCompare) dependence = Dependence::kTest;
  for (const Reg reg : instruction.results) {
    for (const Node user : of_register_[reg])
      visit({from, user, dependence, false, &slicer_.definitions(reg)});
  }
  for (auto [entry, end] = of_definition_.equal_range(&instruction); entry != end; ++entry) {
    const auto [reg, user] = entry->second;
    visit({from, user, dependence, false, &slicer_.definitions(reg)});
  }
  for (const u32 word : slicer_.words_of(instruction)) {
    const auto loads = of_word_.find(word);
    if (!instruction.writes_memory() || loads == of_word_.end()) continue;
    for (const Node load : loads->second) visit({from, load, dependence, false, &slicer_.stores_to(word)});
  }
  if (instruction.code() != Code::kBranch) return;
  for (const BlockId block : controlled_[from.block]) {
    for (const Instruction& controlled : slicer_.graph().blocks[block].code)
      visit({from, {block, &controlled}, Dependence::kTest, true});
  }
}

Influence Users::influence_of(const std::vector<Node>& sources,
                              const std::function<bool(const Step&)>& admits) const {
  Influence influence;
  std::vector<std::pair<Node, Dependence>> work;
  work.reserve(sources.size());
  for (const Node source : sources) work.emplace_back(source, Dependence::kValue);
  while (!work.empty()) {
    const auto [from, dependence] = work.back();
    work.pop_back();
    for_each_step(from, dependence, [&](const Step& step) {
      slicer_.graph().budget.take_steps(1);
      const auto known = influence.find(step.to.instruction);
      if ((known != influence.end() && known->second >= step.dependence) || !admits(step)) return;
      influence[step.to.instruction] = step.dependence;
      work.emplace_back(step.to, step.dependence);
    });
  }
  return influence;
}

}  // namespace warpsan::lower
