// A poll is a strong read that is repeated at one address until its value lets the thread go on. So it
// decides when a loop ends, and the loop has an *idle pass*: a way round on which the thread only waits.
//
// In a spin, nothing that the exits depend on changes in that pass. A wait may also count its tries, or do
// other work meanwhile. Then the address, and what the value is compared with, must still stay as they are,
// and the value must not be stored or added up. A search has no idle pass, since it moves on each time.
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
    return has_idle_pass(read, whole_test, updates, influence) || has_idle_pass(read, test, uses, influence);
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
  bool has_idle_pass(Node read, const Slice& steady, const std::set<BlockId>& avoided,
                     const Influence& influence) {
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

  bool is_variable(Reg reg) const { return !is_constant(reg) && slicer_.definitions(reg).size() > 1; }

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
