// A load is a first guess if a stale value can do no harm, because an atomic has the last word.
//
// The test follows all that depends on the load. An effect among that, such as a store, spoils the guess,
// unless it comes after the atomic and depends on the atomic's result too. Wherever the analysis is in doubt,
// the load is no guess, and its races are errors.
#include <algorithm>

#include "lower/dependence/reach.h"
#include "lower/dependence/reads.h"

namespace warpsan::lower {
namespace {

bool is_among(const std::vector<Node>& nodes, const Instruction& instruction) {
  return std::ranges::count(nodes, &instruction, &Node::instruction) > 0;
}

// One load, and the atomics that it may be a guess for.
class GuessTest {
 public:
  GuessTest(Reads& reads, Node load, std::vector<Node> atomics)
      : reads_(reads),
        load_(load),
        atomics_(std::move(atomics)),
        after_(reached_from(atomics_, Direction::kForward)),
        confirmed_(reads.users.influence_of(
            atomics_, [&](const Users::Step& step) { return after_.contains(step.to); })) {}

  // Each pass of the loop starts from what the CAS has found, and the last pass has had its value confirmed.
  bool is_seed() const {
    std::vector<const Cycle*> loops;
    for (const Node atomic : atomics_) {
      const auto loop = reads_.retry_cycles.find(atomic.instruction);
      if (!traits_of(atomic).is_cas) return false;
      if (loop != reads_.retry_cycles.end() && stays_at_one_address(atomic, *loop->second))
        loops.push_back(loop->second);
    }
    const Outcome outcome = follow([&](const Users::Step& step) {
      const auto leaves = [&](const Cycle* loop) {
        return contains(*loop, step.from.block) && !contains(*loop, step.to.block);
      };
      return (!step.is_control && std::ranges::any_of(loops, leaves)) || is_confirmed_test(step) ||
             (after_.contains(step.to) && is_replaced_by_result(step));
    });
    return !loops.empty() && outcome.gives_operand && outcome.effects.empty();
  }

  // A stale value leads to a needless try, or skips one that would have changed nothing.
  bool is_pretest() const {
    const AtomicTraits& traits = traits_of(atomics_[0]);
    const auto is_alike = [&](Node other) {
      return traits_of(other).arithmetic.global == traits.arithmetic.global;
    };
    const Outcome outcome = follow([&](const Users::Step& step) { return is_confirmed_test(step); });
    if (!std::ranges::all_of(atomics_, is_alike) || !outcome.effects.empty() || chooses_next_address())
      return false;
    if (traits.is_cas) return !outcome.gives_operand || is_result_tested();
    return !outcome.gives_operand && (!traits.is_exchange || is_result_tested());
  }

  // The slot's final value may serve for anything. The old one is that which leads to the CAS.
  bool is_probe() const {
    const Outcome outcome =
        follow([&](const Users::Step& step) { return confirmed_.contains(step.to.instruction); });
    const Reach before = reached_from(atomics_, Direction::kBackward);
    const Reach beside = reached_from(other_conditions(outcome.influence), Direction::kForward);
    return is_result_tested() && std::ranges::none_of(outcome.effects, [&](Node effect) {
             return before.contains(effect) || after_.contains(effect) || beside.contains(effect);
           });
  }

  u8 expected_words() const {
    u8 words = 0;
    const std::vector<Reg>& results = load_.instruction->results;
    for (u32 word = 0; word < results.size() && reads_.graph.access(*load_.instruction).element_bytes >= 4;
         ++word)
      words |= is_only_expected(results[word]) ? 1 << word : 0;
    return words;
  }

 private:
  struct Outcome {
    Influence influence;
    std::vector<Node> effects;
    bool gives_operand = false;  // to one of the atomics
  };

  const AtomicTraits& traits_of(Node atomic) const { return reads_.graph.access(*atomic.instruction).atomic; }

  // Up to where the load is executed again.
  Reach reached_from(std::vector<Node> starts, Direction direction) const {
    return {reads_.graph, direction == Direction::kForward ? reads_.forward : reads_.backward, direction,
            std::move(starts), load_};
  }

  bool is_result_tested() const {
    return std::ranges::any_of(confirmed_,
                               [](const auto& entry) { return entry.first->role == Role::kCompare; });
  }

  bool is_confirmed_test(const Users::Step& step) const {
    const bool only_tests =
        step.dependence == Dependence::kTest || step.to.instruction->role == Role::kCompare;
    return only_tests && confirmed_.contains(step.to.instruction);
  }

  bool is_replaced_by_result(const Users::Step& step) const {
    return !step.is_control && std::ranges::any_of(*step.writers, [&](Node writer) {
      const auto found = confirmed_.find(writer.instruction);
      return is_among(atomics_, *writer.instruction) ||
             (found != confirmed_.end() && found->second == Dependence::kValue);
    });
  }

  bool stays_at_one_address(Node atomic, const Cycle& loop) const {
    const Controllers region = cycle_controllers(reads_.graph, loop);
    Slice address(reads_.slicer, {.region = &region, .follows_control = false});
    address.add_register(atomic.instruction->sources[kAddressLow]);
    return std::ranges::none_of(address.registers(),
                                [&](Reg reg) { return reads_.slicer.definitions(reg).size() > 1; });
  }

  // Whether it matters that a branch has led to the instruction. Otherwise it leads to all its users too.
  bool outlasts_its_branch(const Instruction& instruction) const {
    const auto is_variable = [&](Reg reg) { return reads_.slicer.definitions(reg).size() > 1; };
    return instruction.writes_memory() || instruction.code() == Code::kBranch ||
           reads_.slicer.has_effect(instruction) || std::ranges::any_of(instruction.results, is_variable);
  }

  // All that depends on the load, up to the atomics and to the steps that are `is_safe`.
  Outcome follow(const std::function<bool(const Users::Step&)>& is_safe) const {
    Outcome outcome;
    outcome.influence = reads_.users.influence_of({load_}, [&](const Users::Step& step) {
      const Instruction& user = *step.to.instruction;
      if (is_among(atomics_, user)) {
        outcome.gives_operand |= !step.is_control && !is_only_guard(step);
        return false;
      }
      return &user != load_.instruction && (!step.is_control || outlasts_its_branch(user)) && !is_safe(step);
    });
    for (const auto& [instruction, dependence] : outcome.influence) {
      if (reads_.slicer.has_effect(*instruction) && !replaces_atomic(*instruction))
        outcome.effects.push_back(reads_.users.node_of(*instruction));
    }
    return outcome;
  }

  // libcu++ has a plain store in an atomic's place, for an object in local memory. Anywhere else such a store
  // has a race of its own.
  bool replaces_atomic(const Instruction& effect) const {
    if (effect.code() != Code::kStore || reads_.graph.access(effect).space != Space::kGeneric ||
        reads_.graph.access(effect).is_strong())
      return false;
    const AddressNumbers::Number stored = reads_.addresses.address_of(effect);
    return std::ranges::any_of(atomics_, [&](Node atomic) {
      const AddressNumbers::Number word = reads_.addresses.address_of(*atomic.instruction);
      return stored.base == word.base &&
             stored.offset - word.offset < reads_.graph.access(*atomic.instruction).bytes();
    });
  }

  // Then it is a probe, which trusts the values that it has passed over.
  bool chooses_next_address() const {
    const Influence influence = follow([](const Users::Step& /*step*/) { return false; }).influence;
    Slice address(reads_.slicer, {.region = &reads_.whole_graph, .follows_control = false});
    address.add_register(load_.instruction->sources[kAddressLow]);
    return std::ranges::any_of(address.nodes(),
                               [&](Node node) { return influence.contains(node.instruction); });
  }

  // As is the value that is loaded along with a key: if it is stale, the CAS fails.
  bool is_only_expected(Reg result) const {
    bool has_other_use = false;
    reads_.users.influence_of({load_}, [&](const Users::Step& step) {
      const Instruction& user = *step.to.instruction;
      if (step.from.instruction == load_.instruction && step.writers != &reads_.slicer.definitions(result))
        return false;
      const auto confirmed = confirmed_.find(&user);
      if (is_among(atomics_, user) ||
          (confirmed != confirmed_.end() && confirmed->second == Dependence::kValue &&
           user.role == Role::kCompare))
        return false;
      has_other_use |= user.role == Role::kCompare || !(user.is_pure() || reads_.slicer.is_local(user));
      return !has_other_use;
    });
    return !has_other_use;
  }

  bool is_only_guard(const Users::Step& step) const {
    const Reg guard = step.to.instruction->sources[kGuard];
    return !is_constant(guard) && step.writers == &reads_.slicer.definitions(guard);
  }

  // The branches that can skip the CAS whatever the load has found.
  std::vector<Node> other_conditions(const Influence& influence) const {
    const auto is_decided_by_load = [&](const Instruction& branch) {
      const std::vector<Node>& tests = reads_.slicer.definitions(branch.sources[0]);
      return std::ranges::any_of(tests, [&](Node test) {
        return influence.contains(test.instruction) || confirmed_.contains(test.instruction);
      });
    };
    std::vector<Node> branches;
    std::set<BlockId> visited;
    for (std::vector<Node> work = atomics_; !work.empty();) {
      const BlockId block = work.back().block;
      work.pop_back();
      for (const BlockId controller : reads_.whole_graph.at(block)) {
        const Node branch = reads_.slicer.terminator(controller);
        if (!visited.insert(controller).second) continue;
        work.push_back(branch);
        if (is_constant(branch.instruction->sources[0]) || !is_decided_by_load(*branch.instruction))
          branches.push_back(branch);
      }
    }
    return branches;
  }

  Reads& reads_;
  Node load_;
  std::vector<Node> atomics_;
  Reach after_;
  Influence confirmed_;  // what depends on their results, among that
};

// A group's probe picks one slot out of several that it has loaded, so the two addresses need not be equal.
bool may_be_in_one_table(Reads& reads, Node load, Node cas) {
  const auto inputs_of = [&](Node access) {
    Slice slice(reads.slicer, {.region = &reads.whole_graph, .follows_control = false});
    slice.add_register(access.instruction->sources[kAddressLow]);
    std::set<Reg> inputs{access.instruction->sources[kAddressLow]};
    for (const Node node : slice.nodes())
      inputs.insert(node.instruction->sources.begin(), node.instruction->sources.end());
    std::erase_if(inputs, [&](Reg reg) { return reads.graph.literal_value(reg).has_value(); });
    return inputs;
  };
  if (reads.addresses.address_of(*load.instruction).base == 0)
    return reads.addresses.address_of(*load.instruction) == reads.addresses.address_of(*cas.instruction);
  const std::set<Reg> of_cas = inputs_of(cas);
  const std::set<Reg> of_load = inputs_of(load);
  const auto is_common = [&](Reg reg) { return of_cas.contains(reg); };
  return std::ranges::any_of(of_load, is_common) &&
         std::ranges::all_of(of_load, [&](Reg reg) { return !is_constant(reg) || is_common(reg); });
}

void mark_probe(Reads& reads, Node load, const std::vector<Node>& swaps) {
  const GuessTest test(reads, load, swaps);
  if (!test.is_probe()) return;
  reads.use_of(load).guess = Guess::kProbe;
  reads.use_of(load).expected_words = test.expected_words();
  for (const Node cas : swaps) reads.use_of(cas).claims_slot = true;
}

void mark_guess(Reads& reads, Node load, const std::vector<Node>& dependents) {
  ValueUse& use = reads.use_of(load);
  std::vector<Node> on_its_word;
  std::vector<Node> in_its_table;
  for (const Node atomic : dependents) {
    const bool is_on_its_word =
        reads.addresses.address_of(*atomic.instruction) == reads.addresses.address_of(*load.instruction);
    if (is_on_its_word) on_its_word.push_back(atomic);
    if (reads.graph.access(*atomic.instruction).atomic.is_cas &&
        (is_on_its_word || may_be_in_one_table(reads, load, atomic)))
      in_its_table.push_back(atomic);
  }
  if (!on_its_word.empty()) {
    const GuessTest test(reads, load, on_its_word);
    use.guarded = reads.graph.access(*on_its_word[0].instruction).atomic.arithmetic.global;
    use.guess = test.is_seed() ? Guess::kSeed : (test.is_pretest() ? Guess::kPretest : Guess::kNotOne);
  }
  if (use.guess == Guess::kNotOne && !in_its_table.empty()) mark_probe(reads, load, in_its_table);
  for (const Node atomic : use.guess == Guess::kProbe ? in_its_table : on_its_word)
    use.guess_scope = std::min(use.guess_scope, reads.graph.access(*atomic.instruction).scope);
}

}  // namespace

void mark_guesses(Reads& reads) {
  std::unordered_map<const Instruction*, std::vector<Node>> dependents;  // by load
  for (const Node atomic : reads.atomics) {
    const AtomicTraits& traits = reads.graph.access(*atomic.instruction).atomic;
    if (!traits.replaces) continue;
    Slice inputs(reads.slicer,
                 {.region = &reads.whole_graph, .passes_reads = false, .skips_overwritten = true});
    inputs.add_controllers(atomic.block);
    inputs.add_sources(atomic);
    for (const Node input : inputs.nodes()) {
      if (input.instruction->code() == Code::kLoad) dependents[input.instruction].push_back(atomic);
    }
  }
  for (const Node load : reads.loads) {
    const Access& access = reads.graph.access(*load.instruction);
    const auto found = dependents.find(load.instruction);
    if (found != dependents.end() && (!access.is_strong() || access.is_volatile))
      mark_guess(reads, load, found->second);
  }
}

}  // namespace warpsan::lower
