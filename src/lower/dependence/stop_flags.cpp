// A stop flag is one word for the whole block, whose value decides only whether a thread skips the rest of
// its work. Seeing it late costs time and nothing else, provided that it is the new value which says "skip".
#include <algorithm>

#include "lower/dependence/reach.h"
#include "lower/dependence/reads.h"
#include "lower/stop_test.h"

namespace warpsan::lower {
namespace {

bool differs_by_thread(Special special) {
  return special <= Special::kTidZ || special == Special::kWarpId ||
         (special >= Special::kLaneId && special <= Special::kLanemaskGe);
}

// Whether its first result says no more than its operand did, in some of the threads.
bool shares_operand(const Instruction& instruction) {
  if (instruction.code() == Code::kBarrier) return instruction.op.as<Barrier>().reduces();
  if (instruction.code() != Code::kCollective) return false;
  const auto collective = instruction.op.as<Collective>();
  return collective.is_shuffle() || collective.kind == Collective::Kind::kVoteAll ||
         collective.kind == Collective::Kind::kVoteAny || collective.kind == Collective::Kind::kBallot;
}

class StopFlagFinder {
 public:
  explicit StopFlagFinder(Reads& reads) : reads_(reads), graph_(reads.graph) {
    const auto has_effect = [&](const Instruction& each) {
      return each.code() != Code::kBarrier && reads.slicer.has_effect(each);
    };
    const Marked before = reached(graph_, reads.backward, Direction::kBackward, has_effect,
                                  [](const Instruction& /*each*/) { return false; });
    for (const Block& block : graph_.blocks)
      has_work_left_.push_back(before.contains(&block.terminator()) ||
                               std::ranges::any_of(block.code, has_effect));
  }

  void visit(Node load) {
    if (load.instruction->results.size() > 2) return;
    bool only_decides = true;
    const Influence influence = reads_.users.influence_of({load}, [&](const Users::Step& step) {
      if (!step.is_control) only_decides = only_decides && only_passes_on(step.to);
      return !step.is_control && only_decides;
    });
    if (!only_decides || !is_uniform(load.instruction->sources[kAddressLow])) return;

    std::vector<const Instruction*> steps;
    for (const auto& [instruction, dependence] : influence) steps.push_back(instruction);
    std::ranges::sort(steps, {}, &Instruction::pc);
    test_ = std::make_shared<StopTest>();
    slots_.clear();
    for (const Reg reg : load.instruction->results) slots_[reg] = test_->add_input();
    if (std::ranges::all_of(steps, [&](const Instruction* step) { return add(*step); }) && test_->has_exits())
      reads_.use_of(load).stop_test = graph_.program.stop_tests.emplace_back(test_).get();
  }

 private:
  bool only_passes_on(Node user) const {
    const Instruction& instruction = *user.instruction;
    if (instruction.is_memory())
      return !reads_.slicer.words_of(instruction).empty() && is_only_copy(instruction);
    if (instruction.code() != Code::kBranch)
      return instruction.code() == Code::kCompute || shares_operand(instruction);
    const std::vector<BlockId>& next = graph_.blocks[user.block].next;
    return !has_work_left_[next[0]] || !has_work_left_[next[1]];
  }

  // To or from a variable of one word, which something reads back.
  bool is_only_copy(const Instruction& access) const {
    return reads_.slicer.words_of(access).size() == 1 && is_constant(access.sources[kAddressLow]);
  }

  bool is_uniform(Reg reg) const {
    Slice slice(reads_.slicer, {.region = &reads_.whole_graph, .follows_control = false});
    slice.add_register(reg);
    const auto may_differ = [&](Reg source) {
      if (!is_constant(source)) return reads_.slicer.definitions(source).size() != 1;
      const Constant constant = graph_.program.constants[source & ~kConstantBit];
      return constant.kind == Constant::Kind::kSpecial &&
             differs_by_thread(static_cast<Special>(constant.value));
    };
    return !may_differ(reg) && std::ranges::none_of(slice.nodes(), [&](Node node) {
      const Instruction& each = *node.instruction;
      if (each.code() == Code::kSpecial) return differs_by_thread(static_cast<Special>(each.op.detail));
      return each.code() == Code::kAtomic || std::ranges::any_of(each.sources, may_differ);
    });
  }

  // Nothing if the flag is compared with something that differs from thread to thread.
  std::optional<Slot> slot_for(Reg reg, bool is_condition) {
    if (const auto known = slots_.find(reg); known != slots_.end()) return known->second;
    if (const std::optional<u32> literal = graph_.literal_value(reg)) return test_->add_value(*literal);
    if (is_condition) return slots_[reg] = test_->add_condition();
    return is_uniform(reg) ? std::optional(test_->add_unknown()) : std::nullopt;
  }

  // Returns whether it can be part of the test.
  bool add(const Instruction& step) {
    if (step.code() == Code::kCompute) return add_computation(step);
    if (step.code() == Code::kLoad) {
      const auto stored = in_words_.find(reads_.slicer.words_of(step)[0]);
      if (stored != in_words_.end()) slots_[step.results[0]] = stored->second;
      return stored != in_words_.end();
    }
    const auto operand = std::ranges::find_if(step.sources, [&](Reg reg) { return slots_.contains(reg); });
    if (operand == step.sources.end()) return false;
    const Slot slot = slots_[*operand];
    if (step.code() == Code::kStore) {
      in_words_[reads_.slicer.words_of(step)[0]] = slot;
    } else if (step.code() == Code::kBranch) {
      const BlockId taken = graph_.blocks[reads_.users.node_of(step).block].next[0];
      test_->add_exit(slot, has_work_left_[taken] == step.op.as<Branch>().negated);
    } else if (!step.results.empty()) {
      slots_[step.results[0]] = slot;
    }
    return true;
  }

  bool add_computation(const Instruction& step) {
    Op op = step.op;
    const bool joins_conditions = step.role == Role::kAndPredicates || step.role == Role::kOrPredicates;
    for (size_t index = 0; index < step.sources.size(); ++index) {
      const std::optional<Slot> slot = slot_for(step.sources[index], joins_conditions);
      if (!slot) return false;
      op.operands.sources[index] = *slot;
    }
    for (size_t index = 0; index < step.results.size(); ++index)
      op.operands.results[index] = slots_[step.results[index]] = test_->add_value(0);
    return test_->add_step(op);
  }

  Reads& reads_;
  const Graph& graph_;
  std::vector<bool> has_work_left_;  // by block
  std::shared_ptr<StopTest> test_;
  std::unordered_map<Reg, Slot> slots_;
  std::unordered_map<u32, Slot> in_words_;
};

}  // namespace

void mark_stop_flags(Reads& reads) {
  for (const Node atomic : reads.atomics) {
    AtomicTraits& traits = reads.graph.access(*atomic.instruction).atomic;
    if (traits.replaces && reads.graph.access(*atomic.instruction).bytes() <= 4)
      traits.literal = reads.graph.literal_value(atomic.instruction->sources.back());
  }
  std::optional<StopFlagFinder> finder;
  for (const Node load : reads.loads) {
    const Access& access = reads.graph.access(*load.instruction);
    if (!access.is_volatile || access.use.is_poll) continue;
    if (!finder) finder.emplace(reads);
    finder->visit(load);
  }
}

}  // namespace warpsan::lower
