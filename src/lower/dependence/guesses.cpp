// A load is a first guess if a stale value can do no harm, because an atomic has the last word.
//
// The test follows all that depends on the load. An effect among that, such as a store, spoils the guess,
// unless it comes after the atomic and depends on the atomic's result too. Wherever the analysis is in doubt,
// the load is no guess, and its races are errors.
#include <algorithm>

#include "lower/dependence/reach.h"
#include "lower/dependence/uniformity.h"

namespace warpsan::lower {
namespace {

bool is_among(const std::vector<Node>& nodes, const Instruction& instruction) {
  return std::ranges::count(nodes, &instruction, &Node::instruction) > 0;
}

std::span<const Reg> expected_by(const Instruction& cas) {
  return std::span(cas.sources).subspan(kFirstValue, (cas.sources.size() - kFirstValue) / 2);
}

std::span<const Reg> desired_by(const Instruction& cas) {
  return std::span(cas.sources).last(expected_by(cas).size());
}

// The maximum of floats is a signed `max` for a positive operand and an unsigned `min` for a negative one,
// and their minimum is the reverse. Returns the signed atomic, if these are such a pair.
const Instruction* float_extremum_among(const std::vector<Node>& atomics) {
  const auto is_signed = [](Node atomic) { return is_spelt_with(*atomic.instruction, {"s32", "s64"}); };
  const auto first = std::ranges::find_if(atomics, is_signed);
  if (first == atomics.end() || std::ranges::all_of(atomics, is_signed)) return nullptr;
  const bool is_maximum = is_spelt_with(*first->instruction, {"max"});
  const auto fits = [&](Node atomic) {
    return is_spelt_with(*atomic.instruction, {is_signed(atomic) == is_maximum ? "max" : "min"});
  };
  return std::ranges::all_of(atomics, fits) ? first->instruction : nullptr;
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
            atomics_, [&](const Users::Step& step) { return after_.contains(step.to); })),
        fresh_(reads.users.influence_of(
            atomics_, [&](const Users::Step& step) { return !step.is_control && after_.contains(step.to); })),
        deciders_(find_deciders()),
        stale_(follow_stale_value()) {}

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
    return !loops.empty() && outcome.effects.empty() && starts_afresh() &&
           follow([](const Users::Step& step) { return step.is_control; }).gives_operand;
  }

  // A stale value leads to a needless try, or skips one that would have changed nothing.
  bool is_pretest() const {
    const AtomicTraits& traits = traits_of(atomics_[0]);
    const auto is_alike = [&](Node other) {
      return traits_of(other).arithmetic.global == traits.arithmetic.global;
    };
    const Outcome outcome = follow([&](const Users::Step& step) { return is_confirmed_test(step); });
    if (!std::ranges::all_of(atomics_, is_alike) && float_extremum_among(atomics_) == nullptr) return false;
    if (!outcome.effects.empty() || chooses_next_address()) return false;
    if (traits.is_cas) return !outcome.gives_operand || (is_result_tested() && starts_afresh() && may_fail());
    return !outcome.gives_operand &&
           (!traits.is_exchange || (is_result_tested() && !keeps_best_by_exchange()));
  }

  // The slot's final value may serve for anything. The old one is that which leads to the CAS.
  bool is_probe() const {
    const Outcome outcome =
        follow([&](const Users::Step& step) { return confirmed_.contains(step.to.instruction); });
    const Reach before = reached_from(atomics_, Direction::kBackward);
    const Reach beside = reached_from(other_conditions(outcome.influence), Direction::kForward);
    const bool is_scalar = reads_.graph.access(*load_.instruction).elements == 1;
    if (is_scalar && uses_old_value_after_cas(before)) return false;
    if (is_scalar && !stale_.desired_by.empty() && !chooses_next_address()) return false;
    return is_result_tested() && std::ranges::none_of(outcome.effects, [&](Node effect) {
             return before.contains(effect) || after_.contains(effect) || beside.contains(effect);
           });
  }

  u8 expected_words() const {
    if (!writes_only_what_it_expects()) return 0;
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

  // Where the loaded value itself gets to, as opposed to a variable that each try refreshes.
  struct Stale {
    Marked expected_by;
    Marked desired_by;
    std::vector<const Instruction*> tests;  // other than with an atomic's result
    bool guards = false;                    // one of the atomics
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
    return reads_.address_variables(*atomic.instruction, cycle_controllers(reads_.graph, loop)).empty();
  }

  // The blocks whose branches decide whether the atomics run.
  std::set<BlockId> find_deciders() const {
    std::set<BlockId> deciders;
    std::vector<BlockId> work;
    for (const Node atomic : atomics_) work.push_back(atomic.block);
    while (!work.empty()) {
      const BlockId block = work.back();
      work.pop_back();
      reads_.graph.budget.take_steps(1);
      for (const BlockId branch : reads_.whole_graph.at(block)) {
        if (deciders.insert(branch).second) work.push_back(branch);
      }
    }
    return deciders;
  }

  bool goes_through(const Users::Step& step, std::span<const Reg> registers) const {
    return std::ranges::any_of(registers, [&](Reg reg) {
      return !is_constant(reg) && step.writers == &reads_.slicer.definitions(reg);
    });
  }

  bool carries_result(const Instruction* instruction) const {
    const auto found = fresh_.find(instruction);
    return is_among(atomics_, *instruction) || (found != fresh_.end() && found->second == Dependence::kValue);
  }

  bool depends_on_result(Reg reg) const {
    return !is_constant(reg) && std::ranges::any_of(reads_.slicer.definitions(reg), [&](Node writer) {
      return is_among(atomics_, *writer.instruction) || fresh_.contains(writer.instruction);
    });
  }

  Stale follow_stale_value() const {
    Stale stale;
    const Influence influence = reads_.users.influence_of({load_}, [&](const Users::Step& step) {
      const Instruction& user = *step.to.instruction;
      if (&user == load_.instruction) return false;
      if (step.is_control) return !deciders_.contains(step.from.block) && outlasts_its_branch(user);
      const auto refreshes = [&](Node writer) {
        return writer.instruction != step.from.instruction &&
               (is_among(atomics_, *writer.instruction) || confirmed_.contains(writer.instruction));
      };
      if (after_.contains(step.to) && std::ranges::any_of(*step.writers, refreshes)) return false;
      if (!is_among(atomics_, user)) {
        stale.guards |= user.code() == Code::kBranch && deciders_.contains(step.to.block);
        return user.role != Role::kCompare || !carries_result(&user);
      }
      stale.guards |= is_only_guard(step);
      if (goes_through(step, expected_by(user))) stale.expected_by.insert(&user);
      if (goes_through(step, desired_by(user))) stale.desired_by.insert(&user);
      return false;
    });
    for (const auto& [user, dependence] : influence) {
      if (user->role == Role::kCompare && dependence == Dependence::kValue) stale.tests.push_back(user);
    }
    return stale;
  }

  // A CAS vouches only for the value that it expects. So what it writes, and the decision to write, have to
  // come from that value, and not from an earlier or another one.
  bool starts_afresh() const {
    const auto from_result = [&](Reg reg) { return depends_on_result(reg); };
    const auto insists = [&](Node cas) {
      return std::ranges::any_of(expected_by(*cas.instruction), from_result) &&
             std::ranges::none_of(desired_by(*cas.instruction), from_result);
    };
    // The test of success has a result on both sides, or else the loaded value on one.
    const auto decides_anew = [&](const auto& entry) {
      const Instruction& test = *entry.first;
      return test.role == Role::kCompare && entry.second == Dependence::kValue &&
             std::ranges::any_of(test.sources,
                                 [&](Reg reg) { return !from_result(reg) && !is_expected(reg); });
    };
    return writes_only_what_it_expects() && (!stale_.guards || std::ranges::none_of(atomics_, insists) ||
                                             std::ranges::any_of(fresh_, decides_anew));
  }

  bool writes_only_what_it_expects() const {
    return std::ranges::all_of(stale_.desired_by,
                               [&](const Instruction* cas) { return stale_.expected_by.contains(cas); });
  }

  bool is_expected(Reg reg) const {
    return !is_constant(reg) && std::ranges::any_of(atomics_, [&](Node cas) {
      return std::ranges::count(expected_by(*cas.instruction), reg) > 0;
    });
  }

  // For a CAS with an operand from the load. It is tried again, or else it is a claim that the load has found
  // worth trying. An update that is tried once is lost, and so is a better value.
  bool may_fail() const {
    const auto is_retried = [&](Node cas) { return reads_.retry_cycles.contains(cas.instruction); };
    return std::ranges::any_of(atomics_, is_retried) ||
           (stale_.guards &&
            (!stale_.desired_by.empty() || std::ranges::none_of(stale_.tests, is_test_of_order)));
  }

  // After a stale test, a worse value replaces a better one.
  bool keeps_best_by_exchange() const {
    return std::ranges::any_of(stale_.tests, is_test_of_order) &&
           std::ranges::any_of(atomics_, [&](Node each) {
             return uniformity_of(reads_, each.instruction->sources[kFirstValue]) == Uniformity::kVaries;
           });
  }

  // Whether the value that led to the CAS is still stored, or used as an address, once that has run.
  bool uses_old_value_after_cas(const Reach& before) const {
    const auto carries_it = [&](const Users::Step& step) {
      return !step.is_control && step.dependence == Dependence::kValue &&
             !carries_result(step.to.instruction) && step.to.instruction->role != Role::kCompare &&
             step.to.instruction != load_.instruction;
    };
    std::vector<Node> late;
    reads_.users.influence_of({load_}, [&](const Users::Step& step) {
      if (!carries_it(step)) return false;
      if (after_.contains(step.to)) {
        const bool is_early = step.from.instruction == load_.instruction || before.contains(step.from);
        if (is_early && outlives_cas(step)) late.push_back(step.to);
        std::ranges::copy_if(*step.writers, std::back_inserter(late),
                             [&](Node writer) { return restores_old_value(writer); });
      }
      return true;
    });
    const auto has_effect = [&](const Instruction* each) {
      return reads_.slicer.has_effect(*each) && !replaces_atomic(*each);
    };
    return std::ranges::any_of(late, has_effect, &Node::instruction) ||
           std::ranges::any_of(instructions_in(reads_.users.influence_of(late, carries_it)), has_effect);
  }

  bool outlives_cas(const Users::Step& step) const {
    if (step.writers->size() == 1) return true;
    reads_.graph.budget.visit(reads_.graph.blocks.size());
    const auto overwrites = [&](const Instruction& each) {
      return &each == load_.instruction || is_among(*step.writers, each);
    };
    const auto starts = [&](const Instruction& each) {
      return is_among(atomics_, each) && !overwrites(each);
    };
    return reached(reads_.graph, reads_.forward, Direction::kForward, starts, overwrites)
        .contains(step.to.instruction);
  }

  // Where the compiler knows that the load has found the slot empty, it puts that constant in its place.
  bool restores_old_value(Node writer) const {
    const Instruction& assignment = *writer.instruction;
    return (assignment.role == Role::kCopy || assignment.role == Role::kSelect) && after_.contains(writer) &&
           confirmed_.contains(&assignment) && !carries_result(&assignment) &&
           std::ranges::any_of(atomics_, [&](Node cas) {
             return std::ranges::count(assignment.sources, expected_by(*cas.instruction)[0]) > 0;
           });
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
    for (const BlockId decider : deciders_) {
      const Node branch = reads_.slicer.terminator(decider);
      if (is_constant(branch.instruction->sources[0]) || !is_decided_by_load(*branch.instruction))
        branches.push_back(branch);
    }
    return branches;
  }

  Reads& reads_;
  Node load_;
  std::vector<Node> atomics_;
  Reach after_;
  Influence confirmed_;  // what depends on their results, among that
  Influence fresh_;      // the same, other than through branches
  std::set<BlockId> deciders_;
  Stale stale_;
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
    const Instruction* const extremum = float_extremum_among(on_its_word);
    use.guarded = reads.graph.access(extremum != nullptr ? *extremum : *on_its_word[0].instruction)
                      .atomic.arithmetic.global;
    if (extremum != nullptr) {
      for (const Node half : on_its_word) reads.use_of(half).guarded = use.guarded;
    }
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
