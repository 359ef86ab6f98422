// The part of Graphs that makes, updates and launches executables.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cuda/graphs.h"

namespace warpsan::cuda {

using order::Completions;

// Issues the nodes of one launch. A node continues the branch of a dependency that is still the last on its
// own, or else starts a new one. So the order within a branch is always that of an edge, and adds none.
class Graphs::Launcher {
 public:
  Launcher(Graphs& graphs, Executable& executable, u64 number)
      : graphs_(graphs), order_(graphs.timeline_.order()), executable_(executable), number_(number) {}

  // Returns what to wait for to see all the nodes done.
  StatusOr<Completions> issue(u64 graph, const Completions& start) {
    const auto nodes = graphs_.in_order(graph);
    if (!nodes) return refuse(nodes.error());
    if (nodes->empty()) return start;
    std::map<u64, order::Completion> ends;
    std::map<u64, order::StreamOrder::Launch> kernels;
    std::map<u64, u32> tips;  // the branch of each node that is still the last on it
    for (const u64 handle : *nodes) {
      const Node& node = graphs_.nodes_.at(handle);
      // A kernel that is disabled is an empty node, and gives no signal before its end.
      const auto edge_of = [&](u64 other) {
        return kernels.contains(other) ? edge_from(node.edges, other) : Edge::kOrdinary;
      };
      Prerequisites needs{node.dependencies.empty() ? start : Completions()};
      for (const u64 other : node.dependencies) {
        edge_of(other) == Edge::kOrdinary ? needs.awaited.push_back(ends.at(other))
                                          : needs.add(kernels.at(other), edge_of(other));
      }
      const auto tip = std::ranges::find_if(node.dependencies, [&](u64 other) {
        return tips.contains(other) && (edge_of(other) == Edge::kOrdinary ||
                                        (edge_of(other) == Edge::kProgrammatic && runs_kernel(node)));
      });
      const bool has_tip = tip != node.dependencies.end();
      const u32 branch = has_tip ? tips.extract(*tip).mapped() : next_branch();
      if (runs_kernel(node)) {
        const bool overlaps_tip = has_tip && edge_of(*tip) == Edge::kProgrammatic;
        graphs_.timeline_.submit(order_.append_launch(branch, needs.awaited, needs.primaries, overlaps_tip),
                                 node.command.call, node.command.work);
        kernels[handle] = order_.last_launch_in(branch).value();
      } else if (const Status status = issue(node, branch, awaited_by(node, needs));
                 status != Status::kSuccess) {
        return refuse(status);
      }
      tips[handle] = branch;
      ends[handle] = order_.last_of(branch);
    }
    Completions end;
    for (const auto& [handle, branch] : tips) end.push_back(ends.at(handle));
    return end;
  }

 private:
  static bool runs_kernel(const Node& node) {
    return node.is_enabled && node.command.kind == Command::Kind::kKernel;
  }

  // For any other node. A disabled kernel has to pass on the order that its waits would have given.
  static Completions awaited_by(const Node& node, const Prerequisites& needs) {
    if (node.command.kind != Command::Kind::kKernel) return needs.without_waiting();
    Completions awaited = needs.awaited;
    for (const order::Primary& primary : needs.primaries) awaited.push_back(primary.end);
    return awaited;
  }

  Status issue(const Node& node, u32 branch, const Completions& dependencies) {
    const Command& command = node.command;
    // Most nodes are one operation, which can do its own waiting.
    if (node.is_enabled && !std::holds_alternative<std::monostate>(command.work)) {
      graphs_.timeline_.submit(branch, command.call, command.work, dependencies);
      return Status::kSuccess;
    }
    const bool is_child = command.kind == Command::Kind::kChild;
    const bool is_conditional = command.kind == Command::Kind::kConditional;
    StatusOr<Completions> awaited = dependencies;
    if (is_child) awaited = issue(command.subject, {graphs_.timeline_.submit(branch, {}, {}, dependencies)});
    if (is_conditional) awaited = issue_bodies(command, branch, dependencies);
    if (!awaited) return awaited.error();
    graphs_.timeline_.submit(branch, {}, {}, *awaited);
    if (is_child || is_conditional || !node.is_enabled) return Status::kSuccess;

    Memory& memory = graphs_.memory_;
    if (command.kind == Command::Kind::kAllocate && executable_.frees_on_launch &&
        memory.is_allocated(command.subject)) {
      std::ignore = memory.free_in_stream(command.call, command.subject, branch);
    }
    return graphs_.run(command, branch);
  }

  // Each pass of a loop takes the same branches.
  StatusOr<Completions> issue_bodies(const Command& command, u32 branch, Completions awaited) {
    const size_t first_branch = used_;
    for (u64 passes = 0;; ++passes) {
      const StatusOr<u64> body = graphs_.choose_body(command, branch, awaited, passes);
      if (!body) return refuse(body.error());
      if (*body == 0) return awaited;
      const size_t used_before = std::exchange(used_, first_branch);
      StatusOr<Completions> end = issue(*body, {order_.last_of(branch)});
      used_ = std::max(used_, used_before);
      if (!end || command.conditional.kind != Conditional::Kind::kWhile) return end;
      awaited = std::move(*end);
    }
  }

  u32 next_branch() {
    std::vector<u32>& branches = executable_.branches;
    if (used_ == branches.size())
      branches.push_back(order_.open(executable_.name, order::StreamKind::kGraphBranch));
    order_.set_graph_launch(branches[used_], number_);
    return branches[used_++];
  }

  Graphs& graphs_;
  order::StreamOrder& order_;
  Executable& executable_;
  u64 number_;
  size_t used_ = 0;
};

StatusOr<std::vector<u64>> Graphs::in_order(u64 graph) const {
  const auto nodes = nodes_of(graph);
  if (!nodes) return refuse(nodes.error());
  std::map<u64, size_t> waiting_for;
  std::multimap<u64, u64> dependents;
  std::vector<u64> order;
  for (const u64 node : *nodes) {
    const std::vector<u64>& dependencies = nodes_.at(node).dependencies;
    for (const u64 dependency : dependencies) dependents.emplace(dependency, node);
    waiting_for[node] = dependencies.size();
    if (dependencies.empty()) order.push_back(node);
  }
  for (size_t done = 0; done < order.size(); ++done) {
    for (auto [edge, last] = dependents.equal_range(order[done]); edge != last; ++edge) {
      if (--waiting_for[edge->second] == 0) order.push_back(edge->second);
    }
  }
  if (order.size() < nodes->size()) return refuse(Status::kInvalidValue);
  return order;
}

StatusOr<u64> Graphs::instantiate(u64 graph, u64 flags) {
  constexpr u64 kFreesOnLaunch = 1;
  // Those for launching from the device and for priorities change nothing, since no kernel can launch a
  // graph.
  constexpr u64 kKnown = kFreesOnLaunch | 4 | 8;
  if ((flags & ~kKnown) != 0) return refuse(Status::kInvalidValue);
  return in_order(graph).and_then([&](const auto&) { return clone(graph); }).map([&](u64 executable) {
    executables_[executable] = {fmt::format("graph {}", ++instantiated_), (flags & kFreesOnLaunch) != 0};
    return executable;
  });
}

// Nodes are paired in the order in which they were added.
std::optional<Graphs::Mismatch> Graphs::compare(u64 ours, u64 theirs) {
  const std::vector<u64>& old = graphs_.at(ours);
  const std::vector<u64>& fresh = graphs_.at(theirs);
  if (old.size() != fresh.size()) return Mismatch{};
  std::map<u64, u64> partners;
  for (size_t i = 0; i < old.size(); ++i) partners[fresh[i]] = old[i];
  for (const auto& [handle, partner] : partners) {
    Node& node = nodes_.at(handle);
    Node& other = nodes_.at(partner);
    if (!std::ranges::equal(node.dependencies, other.dependencies, {},
                            [&](u64 each) { return partners.at(each); })) {
      return Mismatch{.node = handle};
    }
    const auto has_same_edge = [&](u64 from) {
      return edge_from(node.edges, from) == edge_from(other.edges, partners.at(from));
    };
    if (!std::ranges::all_of(node.dependencies, has_same_edge)) return Mismatch{.node = handle};
    if (node.command.kind != other.command.kind) return Mismatch{.is_in_kind = true, .node = handle};
    const std::span<const u64> within = node.command.graphs();
    if (within.size() != other.command.graphs().size()) return Mismatch{.node = handle};
    for (size_t i = 0; i < within.size(); ++i) {
      if (const auto mismatch = compare(other.command.graphs()[i], within[i])) return mismatch;
    }
  }
  return std::nullopt;
}

StatusOr<std::optional<Graphs::Mismatch>> Graphs::update(u64 executable, u64 graph) {
  if (!executables_.contains(executable) || !graphs_.contains(graph)) return refuse(Status::kInvalidValue);
  const std::optional<Mismatch> mismatch = compare(executable, graph);
  for (size_t i = 0; !mismatch && i < graphs_.at(graph).size(); ++i) {
    const Status status = replace(graphs_.at(executable)[i], nodes_.at(graphs_.at(graph)[i]).command);
    if (status != Status::kSuccess) return refuse(status);
  }
  return mismatch;
}

Status Graphs::launch(u64 executable, u32 stream) {
  const auto entry = executables_.find(executable);
  if (entry == executables_.end()) return Status::kInvalidValue;
  Executable& found = entry->second;
  timeline_.submit(stream, {}, {}, {found.last_launch});
  if (const Status status = reset_conditions(executable, stream); status != Status::kSuccess) return status;
  const auto end = Launcher(*this, found, ++launches_).issue(executable, {timeline_.order().last_of(stream)});
  // The nodes ahead of one that fails have been issued, so the stream waits for every branch.
  Completions branches;
  for (const u32 branch : found.branches) branches.push_back(timeline_.order().last_of(branch));
  found.last_launch = timeline_.submit(stream, {}, {}, branches);
  return status_of(end);
}

Status Graphs::destroy_executable(u64 executable) {
  const auto entry = executables_.extract(executable);
  if (!entry) return Status::kInvalidValue;
  for (const u32 branch : entry.mapped().branches) timeline_.order().close(branch);
  forget(executable);
  return Status::kSuccess;
}

Status Graphs::run(Command command, u32 stream) {
  switch (command.kind) {
    case Command::Kind::kWait:
      return streams_.wait(stream, command.subject);
    case Command::Kind::kRecord:
      return streams_.record(command.subject, stream);
    case Command::Kind::kAllocate:
      return memory_.allocate_in_stream(command.call, command.subject, kGraphPool, stream);
    case Command::Kind::kFree:
      return memory_.free_in_stream(command.call, command.subject, stream);
    default:
      timeline_.submit(stream, command.call, std::move(command.work));
      return Status::kSuccess;
  }
}

}  // namespace warpsan::cuda
