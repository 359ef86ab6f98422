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
      if (!is_strong_read(*instruction) || !from_head.contains(block) || !to_head.contains(block)) continue;
      graph_.access(*instruction).is_poll = true;
      polled.insert(addresses_.address_of(*instruction));
    }
    if (polled.empty()) return;
    find_first_tries(cycle, exits, polled);
    for (const Node exit : exits) find_retry(exit, region);
  }

  void class_volatile_loads() {
    for (const Node load : loads_) {
      Access& access = graph_.access(*load.instruction);
      if (data_.contains(*load.instruction)) access.volatile_class = VolatileClass::kData;
      if (steering_.contains(*load.instruction)) access.volatile_class = VolatileClass::kSteering;
      if (access.is_poll) access.volatile_class = VolatileClass::kPoll;
    }
  }

  void find_guesses() {
    if (replacing_atomics_.empty()) return;
    std::set<AddressNumbers::Number> loaded;
    for (const Node load : loads_) loaded.insert(addresses_.address_of(*load.instruction));
    for (const Node atomic : replacing_atomics_) {
      const AddressNumbers::Number address = addresses_.address_of(*atomic.instruction);
      if (!loaded.contains(address)) continue;
      Slice inputs(slicer_, {.region = &whole_graph_, .passes_reads = false});
      inputs.add_controllers(atomic.block);
      const std::vector<Reg>& sources = atomic.instruction->sources;
      for (u32 source = kGuard; source < sources.size(); ++source) inputs.add_register(sources[source]);
      for (const Node input : inputs.nodes()) {
        const Instruction& load = *input.instruction;
        if (load.code() != Code::kLoad || data_.contains(load) || addresses_.address_of(load) != address)
          continue;
        graph_.access(load).is_guess = true;
      }
    }
  }

 private:
  bool is_strong_read(const Instruction& instruction) const {
    return instruction.reads_memory() && graph_.access(instruction).is_strong();
  }

  void survey(Node node) {
    const Instruction& instruction = *node.instruction;
    if (instruction.code() == Code::kBarrier) steering_.add_controllers(node.block);
    if (instruction.code() == Code::kLoad) loads_.push_back(node);
    if (!instruction.writes_memory() || slicer_.local_address(instruction)) return;
    const Access& access = graph_.access(instruction);
    if (access.replaces) replacing_atomics_.push_back(node);
    if (instruction.code() == Code::kAtomic && !access.adds) return;
    for (u32 source = kFirstValue; source < instruction.sources.size(); ++source) {
      data_.add_register(instruction.sources[source]);
    }
  }

  // The compiler often peels the first try off a spin loop.
  void find_first_tries(const Cycle& cycle, const std::vector<Node>& exits,
                        const std::set<AddressNumbers::Number>& polled) {
    Slice entry(slicer_, {.region = &whole_graph_, .passes_reads = false});
    entry.add_controllers(cycle.nodes[0]);
    for (const Node exit : exits) entry.add(exit);
    for (const Node node : entry.nodes()) {
      if (is_strong_read(*node.instruction) && polled.contains(addresses_.address_of(*node.instruction))) {
        graph_.access(*node.instruction).is_poll = true;
      }
    }
  }

  void find_retry(Node exit, const Controllers& region) {
    Slice test(slicer_, {.region = &region, .follows_control = false, .passes_reads = false});
    test.add(exit);
    for (const Node node : test.nodes()) {
      if (!node.instruction->is_memory() || !graph_.access(*node.instruction).is_cas) continue;
      graph_.access(*node.instruction).is_retried = true;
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
  std::vector<Node> replacing_atomics_;
};

}  // namespace

void classify_reads(Graph& graph, const Slicer& slicer, const Controllers& whole_graph,
                    const std::vector<Cycle>& cycles) {
  Classifier classifier(graph, slicer, whole_graph);
  for (const Cycle& cycle : cycles) classifier.find_polls(cycle);
  classifier.class_volatile_loads();
  classifier.find_guesses();
}

}  // namespace warpsan::lower
