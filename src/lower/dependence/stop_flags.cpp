// A stop flag is one word for the whole block, whose value decides only whether a thread skips the rest of
// its work. Seeing it late costs time and nothing else, provided that it is the new value which says "skip".
//
// A flag that the block computes and then tests is an answer, and needs a barrier before the test. It is told
// from a stop flag by where it is written.
#include <algorithm>

#include "lower/dependence/reach.h"
#include "lower/dependence/skips.h"
#include "lower/dependence/uniformity.h"
#include "lower/stop_test.h"

namespace warpsan::lower {
namespace {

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
  explicit StopFlagFinder(Reads& reads) : reads_(reads), graph_(reads.graph), skips_(reads) {}

  void visit(Node load) {
    if (load.instruction->results.size() > 2) return;
    bool only_decides = true;
    influence_ = reads_.users.influence_of({load}, [&](const Users::Step& step) {
      if (!step.is_control) only_decides = only_decides && only_passes_on(*step.to.instruction);
      return !step.is_control && only_decides;
    });
    if (!only_decides || uniformity_of(reads_, load.instruction->sources[kAddressLow]) == Uniformity::kVaries)
      return;

    std::vector<const Instruction*> steps;
    for (const auto& [instruction, dependence] : influence_) steps.push_back(instruction);
    // Those ahead of the load get its value in the next pass.
    std::ranges::sort(steps, {}, [&](const Instruction* step) {
      return std::pair(step->pc < load.instruction->pc, step->pc);
    });
    load_ = load;
    test_ = std::make_shared<StopTest>();
    slots_.clear();
    in_words_.clear();
    taken_.clear();
    for (const Reg reg : load.instruction->results) slots_[reg] = test_->add_input();
    if (!std::ranges::all_of(steps, [&](const Instruction* step) { return add(*step); }) || taken_.empty())
      return;
    if (is_answer()) test_->mark_as_answer();
    reads_.use_of(load).stop_test = graph_.program.stop_tests.emplace_back(test_).get();
  }

 private:
  bool only_passes_on(const Instruction& user) const {
    if (user.is_memory()) return !reads_.slicer.words_of(user).empty() && is_only_copy(user);
    return user.code() == Code::kBranch || user.code() == Code::kCompute || shares_operand(user);
  }

  // The work that it skips does not write it, and it is tested only once, or straight after the writes.
  bool is_answer() const {
    if (std::ranges::any_of(taken_, &Skip::holds_write)) return false;
    if (std::ranges::none_of(taken_, &Skip::is_repeated)) return true;
    const auto writes_it = [&](const Instruction& each) {
      return each.writes_memory() && reads_.have_one_address(each, *load_.instruction);
    };
    const auto is_barrier = [](const Instruction& each) { return each.code() == Code::kBarrier; };
    graph_.budget.visit(graph_.blocks.size());
    return reached(graph_, reads_.forward, Direction::kForward, writes_it, is_barrier)
        .contains(load_.instruction);
  }

  // To or from a variable of one word, which something reads back.
  bool is_only_copy(const Instruction& access) const {
    return reads_.slicer.words_of(access).size() == 1 && is_constant(access.sources[kAddressLow]);
  }

  // Nothing if the flag is compared with something that differs from thread to thread.
  std::optional<Slot> slot_for(Reg reg, bool is_condition) {
    if (const auto known = slots_.find(reg); known != slots_.end()) return known->second;
    if (const std::optional<u32> literal = graph_.literal_value(reg)) return test_->add_value(*literal);
    if (is_condition) return slots_[reg] = test_->add_condition();
    const auto has_flag = [&](Node writer) { return influence_.contains(writer.instruction); };
    const bool is_from_last_pass =
        !is_constant(reg) && std::ranges::any_of(reads_.slicer.definitions(reg), has_flag);
    if (!is_from_last_pass && uniformity_of(reads_, reg) != Uniformity::kAlways) return std::nullopt;
    return test_->add_unknown();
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
      const std::optional<Skip> skip = skips_.skip_at(load_, reads_.users.node_of(step).block);
      if (!skip) return false;
      taken_.push_back(*skip);
      if (!skip->is_side_known) test_->add_unknown();
      test_->add_exit(slot, (skip->side == 1) == step.op.as<Branch>().negated);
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
  SkipFinder skips_;

  // For one load.
  Node load_;
  Influence influence_;
  std::vector<Skip> taken_;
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
