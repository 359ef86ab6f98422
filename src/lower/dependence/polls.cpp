// A poll is a strong read that is repeated at one address until its value lets the thread go on. So it
// decides when a loop ends, and the loop has an *idle pass*: a way round on which the thread only waits.
//
// In a spin, nothing that the exits depend on changes in that pass, in a register or in memory; the thread
// may do other work meanwhile. A wait may instead count its tries. Then the address, and what the value is
// compared with, must still stay as they are, and the value must not be stored or added up. A loop that both
// counts and works is no wait: it would end anyway, and the read only cuts its work short. A search has no
// idle pass, since it moves on each time.
//
// A poll excuses its whole word, so a loop that is wrongly taken for a wait hides races.
#include <algorithm>

#include "lower/dependence/loops.h"
#include "lower/dependence/reads.h"

namespace warpsan::lower {
namespace {

// The compiler turns short branches into selections, so an idle pass may need one of those to go its way.
struct Assumption {
  Reg predicate = kZero;
  bool holds = false;
};

class PollFinder {
 public:
  PollFinder(Reads& reads, const Liveness& liveness, const Cycle& cycle)
      : reads_(reads),
        slicer_(reads.slicer),
        liveness_(liveness),
        cycle_(cycle),
        region_(cycle_controllers(reads.graph, cycle)),
        exits_(exits_of(slicer_, region_)),
        decisive_(slicer_, {.region = &region_, .passes_reads = false}) {
    for (const Node exit : exits_) decisive_.add(exit);
    for (const BlockId block : cycle.nodes) {
      for (const Instruction& each : reads.graph.blocks[block].code) {
        if (each.is_memory() && !slicer_.is_local(each)) accesses_.push_back({block, &each});
      }
    }
  }

  const std::vector<Node>& exits() const { return exits_; }

  std::vector<Node> find_polls() {
    std::vector<Node> polls;
    for (const Node node : decisive_.nodes()) {
      if (reads_.graph.is_strong_read(*node.instruction) && is_poll(node)) polls.push_back(node);
    }
    return polls;
  }

  void mark_retries() {
    for (const Node node : decisive_.nodes()) {
      if (!is_cas(*node.instruction)) continue;
      reads_.use_of(node).is_retried = true;
      reads_.retry_cycles[node.instruction] = &cycle_;
    }
    for (const Node exit : exits_) {
      Slice test(slicer_, {.region = &region_, .follows_control = false, .passes_reads = false});
      test.add(exit);
      if (std::ranges::none_of(test.nodes(), [&](Node node) { return is_cas(*node.instruction); })) continue;
      Op& op = reads_.graph.blocks[exit.block].terminator().op;
      auto branch = op.as<Branch>();
      branch.retries_cas = true;
      op.detail = std::bit_cast<u32>(branch);
    }
  }

 private:
  bool is_cas(const Instruction& instruction) const {
    return instruction.code() == Code::kAtomic && reads_.graph.access(instruction).atomic.is_cas;
  }
  Slice data_slice() const { return {slicer_, {.region = &region_, .follows_control = false}}; }
  bool is_carried(Reg reg) const { return liveness_.is_live_in(cycle_.nodes[0], reg); }

  // A CAS that expects what has just been read is an update that is tried again, and waits for nothing.
  bool expects_fresh_value(const Instruction& cas) const {
    Slice operands = data_slice();
    for (const Reg reg : std::span(cas.sources).subspan(kFirstValue)) operands.add_register(reg);
    const AddressNumbers::Number address = reads_.addresses.address_of(cas);
    return std::ranges::any_of(operands.nodes(), [&](Node node) {
      return node.instruction->reads_memory() && reads_.addresses.address_of(*node.instruction) == address;
    });
  }

  bool is_poll(Node read) {
    if (is_cas(*read.instruction) && expects_fresh_value(*read.instruction)) return false;
    const Influence influence = reads_.users.influence_of(
        {read}, [&](const Users::Step& step) { return !step.is_control && contains(cycle_, step.to.block); });
    Slice test = data_slice();
    for (const Reg reg : read.instruction->sources) test.add_register(reg);
    std::set<BlockId> updates;
    std::set<BlockId> uses;
    for (const auto& [user, dependence] : influence) {
      if (dependence != Dependence::kValue) continue;
      const Node node = reads_.users.node_of(*user);
      const bool passes_it_on = user->role == Role::kCopy || user->role == Role::kSelect;
      if (is_cas(*user) && user != read.instruction) updates.insert(node.block);
      if (decisive_.contains(*user)) {
        if (!passes_it_on) test.add(node);
      } else if (slicer_.has_effect(*user) || (!passes_it_on && accumulates(node))) {
        uses.insert(node.block);
      }
    }

    Slice whole_test(slicer_, {.region = &region_});
    for (const Node exit : exits_) whole_test.add(exit);
    uses.insert(updates.begin(), updates.end());
    if (reads_.is_volatile_load(*read.instruction) && (is_tally(read) || keeps_best(read, influence)))
      return false;
    if (has_idle_pass(read, whole_test, updates, influence)) return true;
    if (has_idle_pass(read, test, uses, influence))
      return can_end_loop(read) && !does_own_work(read, whole_test);
    return goes_round_pending_words(read);
  }

  bool is_exit(BlockId block) const { return std::ranges::count(exits_, block, &Node::block) > 0; }

  // The branches that decide whether a pass enters the block, other than by ending the loop.
  std::set<BlockId> conditions_of(BlockId block) const {
    std::set<BlockId> branches;
    for (std::vector<BlockId> work = region_.at(block); !work.empty();) {
      const BlockId branch = work.back();
      work.pop_back();
      if (!is_exit(branch) && branches.insert(branch).second)
        std::ranges::copy(region_.at(branch), std::back_inserter(work));
    }
    return branches;
  }

  // What the loop does with the value, or because of it, short of ending.
  Influence reaction_to(Node read) const {
    return reads_.users.influence_of({read}, [&](const Users::Step& step) {
      if (!contains(cycle_, step.to.block)) return false;
      return !step.is_control || (!is_exit(step.from.block) &&
                                  std::ranges::count(region_.at(step.to.block), step.from.block) > 0);
    });
  }

  // Whether the loop updates the word by a load and a store, without having waited for its turn.
  bool is_tally(Node read) {
    const auto is_strong_read = [&](Node node) { return reads_.graph.is_strong_read(*node.instruction); };
    const auto reads_the_word = [&](Node node) {
      return is_strong_read(node) && reads_.have_one_address(*node.instruction, *read.instruction);
    };
    return std::ranges::any_of(writes_to(*read.instruction), [&](Node write) {
      if (write.instruction->code() != Code::kStore) return false;
      Slice value = data_slice();
      value.add_register(write.instruction->sources[kFirstValue]);
      Slice conditions = data_slice();
      conditions.add_register(write.instruction->sources[kGuard]);
      for (const BlockId branch : conditions_of(write.block)) conditions.add(slicer_.terminator(branch));
      return std::ranges::any_of(value.nodes(), reads_the_word) &&
             std::ranges::none_of(conditions.nodes(), is_strong_read) && !has_atomic_decision();
    });
  }

  // Whether the loop stores a value of its own for as long as the word has a worse one.
  bool keeps_best(Node read, const Influence& influence) const {
    return std::ranges::any_of(writes_to(*read.instruction), [&](Node write) {
      const Reg own = write.instruction->sources[kFirstValue];
      if (write.instruction->code() != Code::kStore || is_constant(own)) return false;
      const auto has_word = [&](Node writer) {
        return writer.instruction == read.instruction || influence.contains(writer.instruction);
      };
      const auto ranks_them = [&](const Instruction* test) {
        return test->role == Role::kCompare && is_test_of_order(test) &&
               std::ranges::count(test->sources, own) > 0;
      };
      return std::ranges::none_of(slicer_.definitions(own), has_word) && !is_variable(own) &&
             std::ranges::any_of(instructions_in(influence), ranks_them);
    });
  }

  // As has a loop that takes a lock.
  bool has_atomic_decision() const {
    return std::ranges::any_of(accesses_, [&](Node node) {
      const Access& access = reads_.graph.access(*node.instruction);
      return access.atomic.replaces && access.observes();
    });
  }

  std::vector<Node> writes_to(const Instruction& load) const {
    std::vector<Node> writes;
    reads_.graph.budget.take_steps(accesses_.size());
    std::ranges::copy_if(accesses_, std::back_inserter(writes), [&](Node node) {
      return node.instruction->writes_memory() && reads_.have_one_address(*node.instruction, load);
    });
    return writes;
  }

  // An atomic that gives a new number each time.
  bool counts(const Instruction& instruction) const {
    return instruction.code() == Code::kAtomic && reads_.graph.access(instruction).atomic.adds &&
           instruction.sources[kFirstValue] != kZero;
  }

  // The blocks that are sure to change a word which `steady` reads. A `cas` or a `max` may leave it alone.
  std::set<BlockId> changing_memory_of(const Slice& steady) const {
    std::set<BlockId> blocks;
    for (const Node node : steady.nodes()) {
      if (counts(*node.instruction)) blocks.insert(node.block);
      if (!reads_.is_volatile_load(*node.instruction)) continue;
      for (const auto [block, write] : writes_to(*node.instruction)) {
        const Access& access = reads_.graph.access(*write);
        const bool overwrites =
            write->code() == Code::kStore || (access.atomic.is_exchange && !access.observes());
        if (write->sources[kGuard] == kOne && (overwrites || counts(*write))) blocks.insert(block);
      }
    }
    return blocks;
  }

  // Whether the variable moves on whatever the read has found.
  bool advances(Reg reg, const Influence& reaction) {
    if (!is_variable(reg)) return false;
    const std::vector<const Instruction*> steps = instructions_in(recurrence_of(reg));
    return std::ranges::any_of(steps, [](const Instruction* step) { return step->role != Role::kCopy; }) &&
           std::ranges::none_of(steps, [&](const Instruction* step) { return reaction.contains(step); });
  }

  // After a store, the compiler loads the loop's bound again. To guard that store is not to decide the exit.
  bool can_end_loop(Node read) const {
    const Influence influence = reads_.users.influence_of({read}, [&](const Users::Step& step) {
      const Instruction& user = *step.to.instruction;
      const bool outlasts_branch =
          user.code() == Code::kBranch || user.writes_memory() ||
          (user.code() != Code::kLoad &&
           std::ranges::any_of(user.results, [&](Reg reg) { return is_variable(reg); }));
      return contains(cycle_, step.to.block) && (!step.is_control || outlasts_branch);
    });
    return std::ranges::any_of(exits_, [&](Node exit) { return influence.contains(exit.instruction); });
  }

  // Whether it goes through memory, or builds up a result, or writes its progress to the word. A wait may go
  // through its flags, and through whatever it has been waiting for.
  bool does_own_work(Node read, const Slice& whole_test) {
    const Influence reaction = reaction_to(read);
    Slice flags = data_slice();
    for (const Node node : accesses_) {
      if (node.instruction->code() == Code::kLoad && reads_.graph.is_strong_read(*node.instruction))
        flags.add(node);
    }
    Slice always = data_slice();
    Slice in_reaction = data_slice();
    for (const auto [block, access] : accesses_) {
      if (flags.contains(*access) || access == read.instruction) continue;
      Slice& inputs = reaction.contains(access) ? in_reaction : always;
      inputs.add_register(access->sources[kAddressLow]);
      if (reads_.have_one_address(*access, *read.instruction)) inputs.add({block, access});
    }
    const auto moves = [&](Reg reg) { return advances(reg, reaction); };
    return std::ranges::any_of(always.registers(), moves) ||
           std::ranges::any_of(in_reaction.registers(),
                               [&](Reg reg) { return is_carried(reg) && moves(reg); }) ||
           std::ranges::any_of(always.nodes(), [&](Node node) { return counts(*node.instruction); }) ||
           builds_result(reaction, whole_test);
  }

  // A count of tries is none, and nor is what a loop that sleeps keeps about its delays.
  bool builds_result(const Influence& reaction, const Slice& whole_test) {
    const auto only_counts = [](const Instruction* step) {
      return step->role == Role::kCopy ||
             (step->role == Role::kAdd && std::ranges::any_of(step->sources, is_constant));
    };
    std::vector<Node> updates;
    for (const BlockId block : cycle_.nodes) {
      for (const Instruction& each : reads_.graph.blocks[block].code) {
        if (each.code() == Code::kSleep || each.op.reads_time()) return false;
        if (each.results.empty() || whole_test.contains(each)) continue;
        const Reg reg = each.results[0];
        if (is_variable(reg) && is_carried(reg) && advances(reg, reaction) &&
            !std::ranges::all_of(instructions_in(recurrence_of(reg)), only_counts))
          updates.push_back({block, &each});
      }
    }
    const Influence uses =
        reads_.users.influence_of(updates, [](const Users::Step& step) { return !step.is_control; });
    return std::ranges::any_of(instructions_in(uses),
                               [&](const Instruction* user) { return slicer_.has_effect(*user); });
  }

  // The variables whose values at the start of a pass decide the register's.
  std::set<Reg> state_behind(Reg start) const {
    std::set<Reg> state;
    std::set<Reg> seen;
    for (std::vector<Reg> work{start}; !work.empty();) {
      const Reg reg = work.back();
      work.pop_back();
      if (is_constant(reg) || !seen.insert(reg).second) continue;
      reads_.graph.budget.visit(slicer_.definitions(reg).size());
      for (const auto [block, definition] : slicer_.definitions(reg)) {
        if (!contains(cycle_, block)) continue;
        if (is_carried(reg)) {
          state.insert(reg);
        } else {
          std::ranges::copy(definition->sources, std::back_inserter(work));
        }
      }
    }
    return state;
  }

  // A wait for several words takes them in turn. It keeps a set of those that are pending, reads only its
  // members, takes one out according to its value, and ends on that set alone. So it comes back to each.
  bool goes_round_pending_words(Node read) {
    std::set<Reg> pending;
    for (const Node exit : exits_) {
      if (!exit.instruction->sources.empty()) pending.merge(state_behind(exit.instruction->sources[0]));
    }
    const std::set<Reg> index = state_behind(read.instruction->sources[kAddressLow]);
    if (pending.size() != 1 || index.empty() || index.contains(*pending.begin())) return false;
    const auto tests_membership = [&](BlockId branch) {
      const std::set<Reg> tested = state_behind(slicer_.terminator(branch).instruction->sources[0]);
      return std::ranges::includes(tested, pending) && std::ranges::includes(tested, index);
    };
    return std::ranges::any_of(conditions_of(read.block), tests_membership) &&
           !advances(*pending.begin(), reaction_to(read));
  }

  bool accumulates(Node node) {
    Slice inputs = data_slice();
    inputs.add(node);
    return std::ranges::any_of(inputs.registers(), [&](Reg reg) {
      return is_carried(reg) && recurrence_of(reg).contains(node.instruction);
    });
  }

  // The instructions that compute a register's value for the next pass from its value in this one.
  const Slice::Dependents& recurrence_of(Reg carried) {
    const auto [entry, is_new] = recurrences_.try_emplace(carried);
    if (!is_new) return entry->second;
    Slice inputs = data_slice();
    inputs.add_register(carried);
    return entry->second = inputs.depending_on(
               [&](Node node) { return std::ranges::count(node.instruction->sources, carried) > 0; });
  }

  // Whether there is a way round through the read that changes nothing in `steady`, and enters no `avoided`.
  bool has_idle_pass(Node read, const Slice& steady, std::set<BlockId> avoided, const Influence& influence) {
    if (reads_.is_volatile_load(*read.instruction)) avoided.merge(changing_memory_of(steady));
    std::vector<Node> steps;
    std::vector<Assumption> assumptions(1);
    for (const Reg reg : steady.registers()) {
      if (!is_carried(reg)) continue;
      for (const auto& [step, source] : recurrence_of(reg)) {
        if (std::ranges::any_of(step->results, [&](Reg result) { return is_variable(result); }))
          steps.push_back(reads_.users.node_of(*step));
      }
    }
    for (const Node node : steady.nodes()) {
      if (node.instruction->role != Role::kSelect || !influence.contains(node.instruction)) continue;
      for (const bool holds : {false, true}) assumptions.push_back({node.instruction->sources.back(), holds});
    }
    return std::ranges::any_of(assumptions, [&](Assumption assumption) {
      std::set<BlockId> closed = avoided;
      for (const Node step : steps) {
        if (changes_something(*step.instruction, assumption)) closed.insert(step.block);
      }
      return leads_to_head(read.block, reads_.forward, closed) &&
             (read.block == cycle_.nodes[0] || leads_to_head(read.block, reads_.backward, closed));
    });
  }

  bool is_variable(Reg reg) const { return reads_.is_variable(reg); }

  bool changes_something(const Instruction& step, Assumption assumption) const {
    return !copied_by(step, assumption, 0).has_value();
  }

  // The variable or the constant that the instruction only copies, if that is all that it does.
  std::optional<Reg> copied_by(const Instruction& instruction, Assumption assumption, u32 depth) const {
    const auto origin_of = [&](size_t source) -> std::optional<Reg> {
      constexpr u32 kDeepest = 8;
      const Reg reg = instruction.sources[source];
      if (is_constant(reg) || is_variable(reg)) return reg;
      if (slicer_.definitions(reg).empty() || depth == kDeepest) return std::nullopt;
      return copied_by(*slicer_.definitions(reg)[0].instruction, assumption, depth + 1);
    };
    const size_t second = instruction.results.size();  // where the second operand begins
    if (instruction.role == Role::kCopy) return origin_of(0);
    if (instruction.code() == Code::kCollective && instruction.op.as<Collective>().is_shuffle())
      return origin_of(1);
    if (instruction.role == Role::kSelect && instruction.sources.back() == assumption.predicate)
      return origin_of(assumption.holds ? 0 : second);
    if (instruction.role != Role::kAdd) return std::nullopt;
    if (origin_of(0) == kZero) return origin_of(second);
    return origin_of(second) == kZero ? origin_of(0) : std::nullopt;
  }

  bool leads_to_head(BlockId start, const Edges& edges, const std::set<BlockId>& closed) const {
    if (closed.contains(start) || closed.contains(cycle_.nodes[0])) return false;
    std::set<BlockId> reached;
    for (std::vector<BlockId> work = edges[start]; !work.empty();) {
      const BlockId block = work.back();
      work.pop_back();
      reads_.graph.budget.visit();
      if (block == cycle_.nodes[0]) return true;
      if (contains(cycle_, block) && !closed.contains(block) && reached.insert(block).second)
        work.insert(work.end(), edges[block].begin(), edges[block].end());
    }
    return false;
  }

  Reads& reads_;
  const Slicer& slicer_;
  const Liveness& liveness_;
  const Cycle& cycle_;
  Controllers region_;
  std::vector<Node> exits_;
  Slice decisive_;
  std::vector<Node> accesses_;  // but for those of local variables
  std::unordered_map<Reg, Slice::Dependents> recurrences_;
};

// The loops that poll one address.
struct Pollers {
  std::vector<BlockId> heads;
  std::vector<Node> exits;
};

// The compiler often peels the first try off a spin loop. One slice serves all the loops on an address.
void mark_first_tries(Reads& reads, const std::map<AddressNumbers::Number, Pollers>& pollers) {
  std::map<AddressNumbers::Number, std::vector<Node>> others;
  for (const std::vector<Node>* list : {&reads.loads, &reads.atomics}) {
    for (const Node read : *list) {
      if (reads.graph.is_strong_read(*read.instruction) && !reads.use_of(read).is_poll)
        others[reads.addresses.address_of(*read.instruction)].push_back(read);
    }
  }
  for (const auto& [address, candidates] : others) {
    const auto loops = pollers.find(address);
    if (loops == pollers.end()) continue;
    Slice entry(reads.slicer, {.region = &reads.whole_graph, .passes_reads = false});
    for (const BlockId head : loops->second.heads) entry.add_controllers(head);
    for (const Node exit : loops->second.exits) entry.add(exit);
    for (const Node read : candidates) reads.use_of(read).is_poll = entry.contains(*read.instruction);
  }
}

}  // namespace

void mark_polls(Reads& reads) {
  if (reads.cycles.empty()) return;
  const Liveness liveness(reads.graph);
  std::map<AddressNumbers::Number, Pollers> pollers;
  for (const Cycle& cycle : reads.cycles) {
    PollFinder finder(reads, liveness, cycle);
    finder.mark_retries();
    for (const Node poll : finder.find_polls()) {
      reads.use_of(poll).is_poll = true;
      Pollers& loops = pollers[reads.addresses.address_of(*poll.instruction)];
      if (!loops.heads.empty() && loops.heads.back() == cycle.nodes[0]) continue;
      loops.heads.push_back(cycle.nodes[0]);
      loops.exits.insert(loops.exits.end(), finder.exits().begin(), finder.exits().end());
    }
  }
  if (!pollers.empty()) mark_first_tries(reads, pollers);
}

}  // namespace warpsan::lower
