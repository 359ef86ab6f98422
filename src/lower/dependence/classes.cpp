// What a read's value is used for decides what a race on it means. docs/rulebook.md has the classes.
#include "lower/dependence/classes.h"

#include <algorithm>

#include "lower/dependence/addresses.h"
#include "lower/dependence/loops.h"

namespace warpsan::lower {
namespace {

bool has_barrier(const Block& block) {
  return std::ranges::count(block.code, Code::kBarrier, &Instruction::code) > 0;
}

// The blocks of a cycle that `edges` reach from its head without passing a block barrier.
std::set<BlockId> reached_without_barrier(const Graph& graph, const Cycle& cycle, const Edges& edges) {
  std::set<BlockId> reached;
  if (has_barrier(graph.blocks[cycle.nodes[0]])) return reached;
  std::vector<BlockId> work = edges[cycle.nodes[0]];
  while (!work.empty()) {
    const BlockId block = work.back();
    work.pop_back();
    if (!std::ranges::binary_search(cycle.nodes, block) || has_barrier(graph.blocks[block])) continue;
    if (reached.insert(block).second) work.insert(work.end(), edges[block].begin(), edges[block].end());
  }
  return reached;
}

class Classifier {
 public:
  Classifier(Graph& graph, const Slicer& slicer, const Controllers& whole_graph)
      : graph_(graph),
        slicer_(slicer),
        whole_graph_(whole_graph),
        forward_(successors(graph)),
        backward_(reversed(forward_)),
        addresses_(slicer),
        data_(slicer, {.region = &whole_graph,
                       .follows_control = false,
                       .passes_comparisons = false,
                       .passes_reads = false}),
        steering_(slicer, {.region = &whole_graph, .passes_reads = false}) {
    for (BlockId block = 0; block < graph.blocks.size(); ++block) {
      for (const Instruction& instruction : graph.blocks[block].code) survey({block, &instruction});
    }
  }

  void find_polls(const Cycle& cycle) {
    const Controllers region = cycle_controllers(graph_, cycle);
    const std::vector<Node> exits = exits_of(slicer_, region);
    Slice decisive(slicer_, {.region = &region, .passes_reads = false});
    for (const Node exit : exits) decisive.add(exit);
    const std::set<BlockId> from_head = reached_without_barrier(graph_, cycle, forward_);
    const std::set<BlockId> to_head = reached_without_barrier(graph_, cycle, backward_);
    std::set<AddressNumbers::Number> polled;
    for (const auto [block, instruction] : decisive.nodes()) {
      if (!graph_.is_strong_read(*instruction) || !from_head.contains(block) || !to_head.contains(block))
        continue;
      graph_.access(*instruction).use.is_poll = true;
      polled.insert(addresses_.address_of(*instruction));
    }
    if (polled.empty()) return;
    for (const AddressNumbers::Number address : polled) {
      Pollers& pollers = pollers_[address];
      pollers.heads.push_back(cycle.nodes[0]);
      pollers.exits.insert(pollers.exits.end(), exits.begin(), exits.end());
    }
    for (const Node exit : exits) find_retry(exit, region);
  }

  // The compiler often peels the first try off a spin loop. One slice serves all the loops on an address.
  void find_first_tries() {
    if (pollers_.empty()) return;
    for (const auto& [address, reads] : by_address(strong_reads_)) {
      const auto pollers = pollers_.find(address);
      const auto is_poll = [&](Node read) { return graph_.access(*read.instruction).use.is_poll; };
      if (pollers == pollers_.end() || std::ranges::all_of(reads, is_poll)) continue;
      Slice entry(slicer_, {.region = &whole_graph_, .passes_reads = false});
      for (const BlockId head : pollers->second.heads) entry.add_controllers(head);
      for (const Node exit : pollers->second.exits) entry.add(exit);
      for (const Node read : reads) {
        if (entry.contains(*read.instruction)) graph_.access(*read.instruction).use.is_poll = true;
      }
    }
  }

  void class_volatile_loads() {
    for (const Node load : loads_) {
      Access& access = graph_.access(*load.instruction);
      if (data_.contains(*load.instruction)) access.use.volatile_class = VolatileClass::kData;
      if (steering_.contains(*load.instruction)) access.use.volatile_class = VolatileClass::kSteering;
      if (access.use.is_poll) access.use.volatile_class = VolatileClass::kPoll;
    }
  }

  void find_guesses() {
    if (replacing_atomics_.empty()) return;
    const auto loads = by_address(loads_);
    for (const auto& [address, atomics] : by_address(replacing_atomics_)) {
      const auto loaded = loads.find(address);
      if (loaded == loads.end()) continue;
      Slice inputs(slicer_, {.region = &whole_graph_, .passes_reads = false});
      for (const Node atomic : atomics) {
        inputs.add_controllers(atomic.block);
        for (const Reg source : std::span(atomic.instruction->sources).subspan(kGuard))
          inputs.add_register(source);
      }
      for (const auto [block, load] : loaded->second) {
        if (inputs.contains(*load) && !data_.contains(*load)) graph_.access(*load).use.is_guess = true;
      }
    }
  }

 private:
  // The loops that poll one address.
  struct Pollers {
    std::vector<BlockId> heads;
    std::vector<Node> exits;
  };

  std::map<AddressNumbers::Number, std::vector<Node>> by_address(const std::vector<Node>& accesses) {
    std::map<AddressNumbers::Number, std::vector<Node>> groups;
    for (const Node access : accesses) groups[addresses_.address_of(*access.instruction)].push_back(access);
    return groups;
  }

  void survey(Node node) {
    const Instruction& instruction = *node.instruction;
    if (instruction.code() == Code::kBarrier) steering_.add_controllers(node.block);
    if (instruction.code() == Code::kLoad) loads_.push_back(node);
    if (graph_.is_strong_read(instruction)) strong_reads_.push_back(node);
    if (!instruction.writes_memory() || slicer_.local_address(instruction)) return;
    const Access& access = graph_.access(instruction);
    if (access.atomic.replaces) replacing_atomics_.push_back(node);
    if (instruction.code() == Code::kAtomic && !access.atomic.adds) return;
    for (u32 source = kFirstValue; source < instruction.sources.size(); ++source) {
      data_.add_register(instruction.sources[source]);
    }
  }

  void find_retry(Node exit, const Controllers& region) {
    Slice test(slicer_, {.region = &region, .follows_control = false, .passes_reads = false});
    test.add(exit);
    for (const Node node : test.nodes()) {
      if (!node.instruction->is_memory() || !graph_.access(*node.instruction).atomic.is_cas) continue;
      graph_.access(*node.instruction).use.is_retried = true;
      Op& op = graph_.blocks[exit.block].terminator().op;
      auto branch = op.as<Branch>();
      branch.retries_cas = true;
      op.detail = std::bit_cast<u32>(branch);
    }
  }

  Graph& graph_;
  const Slicer& slicer_;
  const Controllers& whole_graph_;
  Edges forward_;
  Edges backward_;
  AddressNumbers addresses_;
  Slice data_;
  Slice steering_;
  std::vector<Node> loads_;
  std::vector<Node> strong_reads_;
  std::vector<Node> replacing_atomics_;
  std::map<AddressNumbers::Number, Pollers> pollers_;
};

}  // namespace

void classify_reads(Graph& graph, const Slicer& slicer, const Controllers& whole_graph,
                    const std::vector<Cycle>& cycles) {
  Classifier classifier(graph, slicer, whole_graph);
  for (const Cycle& cycle : cycles) classifier.find_polls(cycle);
  classifier.find_first_tries();
  classifier.class_volatile_loads();
  classifier.find_guesses();
}

}  // namespace warpsan::lower
