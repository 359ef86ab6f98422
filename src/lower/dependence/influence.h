// Forward slices: the instructions that depend on some instructions.
#pragma once

#include "lower/dependence/slicer.h"

namespace warpsan::lower {

// How an instruction depends on a value. Each is stronger than the one before.
enum class Dependence : u8 {
  kTest,   // only through a comparison or a branch
  kValue,  // it is given the value, or something computed from it
};

using Influence = std::unordered_map<const Instruction*, Dependence>;

class Users {
 public:
  Users(const Slicer& slicer, const Controllers& whole_graph);

  // One step from an instruction to another that depends on it.
  struct Step {
    Node from;
    Node to;
    Dependence dependence = Dependence::kTest;
    bool is_control = false;
    // For a step that is not of control: all that write the register or the word which it goes through.
    const std::vector<Node>* writers = nullptr;
  };

  // Takes the steps that `admits`, starting from the sources, which are not themselves listed.
  Influence influence_of(const std::vector<Node>& sources,
                         const std::function<bool(const Step&)>& admits) const;
  Node node_of(const Instruction& instruction) const { return {blocks_.at(&instruction), &instruction}; }

 private:
  void for_each_step(Node from, Dependence dependence, const std::function<void(const Step&)>& visit) const;

  const Slicer& slicer_;
  std::unordered_map<const Instruction*, BlockId> blocks_;
  std::vector<std::vector<Node>> of_register_;
  // Users that no other definition of the register reaches. They are not in `of_register_`.
  std::unordered_multimap<const Instruction*, std::pair<Reg, Node>> of_definition_;
  std::unordered_map<u32, std::vector<Node>> of_word_;
  std::vector<std::vector<BlockId>> controlled_;  // by the block of the branch
};

}  // namespace warpsan::lower
