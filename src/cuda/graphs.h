// CUDA graphs, as the program builds them and as they run.
//
// A launch issues the nodes on streams of the executable's own, one for each branch, so the only order among
// them is that of the edges. All of a launch follows its stream's earlier work and the executable's last
// launch, and the stream's later work follows all of it. That is why the next launch can use the same
// branches without gaining any order; a branch shared by two independent nodes would hide their races.
// A kernel with a programmatic edge is issued as a dependent launch: see order/overlap.h.
#pragma once

#include <map>
#include <vector>

#include "cuda/commands.h"
#include "cuda/memory.h"
#include "cuda/streams.h"

namespace warpsan::cuda {

struct Node {
  Command command;
  u64 graph = 0;
  std::vector<u64> dependencies;
  Edges edges;       // from those
  u64 original = 0;  // of a node in a clone
  bool is_enabled = true;
  std::vector<void*> arguments;  // of a kernel, once the program has asked for them
};

class Graphs {
 public:
  // Why an executable cannot take another graph's parameters.
  struct Mismatch {
    bool is_in_kind = false;  // or else in shape
    u64 node = 0;
  };

  Graphs(Timeline& timeline, Streams& streams, Memory& memory, u64 max_steps)
      : timeline_(timeline), streams_(streams), memory_(memory), max_steps_(max_steps) {}

  u64 create();
  Status destroy(u64 graph);
  StatusOr<u64> clone(u64 graph);
  // In the order in which they were added.
  StatusOr<std::vector<u64>> nodes_of(u64 graph) const;

  // A child graph is cloned.
  StatusOr<u64> add(u64 graph, std::vector<u64> dependencies, Command command, Edges edges = {});
  StatusOr<Node*> find(u64 node);
  // A node keeps its kind.
  Status replace(u64 node, Command command);
  Status remove(u64 node);
  Status connect(u64 graph, u64 from, u64 to, Edge edge);
  Status disconnect(u64 graph, u64 from, u64 to, Edge edge);
  // Whether such an edge may lead from the node to one of that kind.
  bool allows_edge(u64 from, Edge edge, Command::Kind to) const;
  // Takes an executable too, and looks into the graphs within.
  StatusOr<u64> find_in_clone(u64 clone, u64 original);

  // A condition is the address of a word of the device, which kernels set. A launch may reset it first.
  StatusOr<u64> create_condition(Context& owner, const Call& call, u64 graph, std::optional<u32> initial);

  // An executable is a clone that can be launched. The flags are CUDA's.
  StatusOr<u64> instantiate(u64 graph, u64 flags);
  bool is_executable(u64 executable) const { return executables_.contains(executable); }
  StatusOr<std::optional<Mismatch>> update(u64 executable, u64 graph);
  Status launch(u64 executable, u32 stream);
  Status destroy_executable(u64 executable);
  // Issues a command that has no graphs of its own.
  Status run(Command command, u32 stream);

 private:
  struct Executable {
    std::string name;
    bool frees_on_launch = false;
    std::vector<u32> branches;
    order::Completion last_launch;
  };

  class Launcher;

  StatusOr<Command> with_own_graphs(Command command);
  void forget(u64 graph);
  bool has_node(u64 graph, u64 node) const;
  // Each node comes after its dependencies. Fails on a cycle.
  StatusOr<std::vector<u64>> in_order(u64 graph) const;
  std::optional<Mismatch> compare(u64 ours, u64 theirs);
  Status reset_conditions(u64 graph, u32 stream);
  // Runs all that comes before a conditional node, to learn which body is next. Returns 0 if none is.
  StatusOr<u64> choose_body(const Command& command, u32 stream, const order::Completions& awaited,
                            u64 passes);
  Status give_up(const Command& command, report::Gap gap);

  Timeline& timeline_;
  Streams& streams_;
  Memory& memory_;
  u64 max_steps_;
  std::map<u64, std::vector<u64>> graphs_;
  std::map<u64, Node> nodes_;
  std::map<std::pair<u64, u64>, u64> copies_;  // the nodes of clones, by their graph and their original
  std::map<u64, Executable> executables_;
  std::map<u64, std::optional<u32>> conditions_;  // with their initial values
  u64 next_handle_ = u64{1} << 40;
  u64 instantiated_ = 0;
  u64 launches_ = 0;
};

}  // namespace warpsan::cuda
