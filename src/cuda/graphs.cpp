#include "cuda/graphs.h"

#include <algorithm>
#include <set>

namespace warpsan::cuda {

u64 Graphs::create() {
  graphs_[next_handle_];
  return next_handle_++;
}

void Graphs::forget(u64 graph) {
  const auto entry = graphs_.extract(graph);
  if (!entry) return;
  for (const u64 node : entry.mapped()) {
    Node removed = std::move(nodes_.extract(node).mapped());
    copies_.erase({graph, removed.original});
    for (const u64 within : removed.command.graphs()) forget(within);
  }
}

Status Graphs::destroy(u64 graph) {
  if (!graphs_.contains(graph) || executables_.contains(graph)) return Status::kInvalidValue;
  forget(graph);
  return Status::kSuccess;
}

StatusOr<std::vector<u64>> Graphs::nodes_of(u64 graph) const {
  const auto entry = graphs_.find(graph);
  if (entry == graphs_.end()) return refuse(Status::kInvalidValue);
  return entry->second;
}

StatusOr<Command> Graphs::with_own_graphs(Command command) {
  const bool is_conditional = command.kind == Command::Kind::kConditional;
  if (is_conditional && !conditions_.contains(command.subject)) return refuse(Status::kInvalidValue);
  for (u64& graph : command.graphs()) {
    const StatusOr<u64> own = is_conditional && graph == 0 ? create() : clone(graph);
    if (!own) return refuse(own.error());
    graph = *own;
  }
  return command;
}

StatusOr<u64> Graphs::clone(u64 graph) {
  const auto originals = nodes_of(graph);
  if (!originals) return refuse(originals.error());
  const u64 copy = create();
  std::map<u64, u64> copies;
  for (const u64 original : *originals) {
    const StatusOr<u64> added = add(copy, {}, nodes_.at(original).command);
    if (!added) return added;
    copies[original] = *added;
  }
  for (const auto& [original, node] : copies) {
    nodes_.at(node).original = original;
    copies_[{copy, original}] = node;
    for (const u64 other : nodes_.at(original).dependencies)
      nodes_.at(node).dependencies.push_back(copies.at(other));
    for (const auto& [other, edge] : nodes_.at(original).edges)
      nodes_.at(node).edges[copies.at(other)] = edge;
  }
  return copy;
}

bool Graphs::has_node(u64 graph, u64 node) const {
  const auto entry = nodes_.find(node);
  return entry != nodes_.end() && entry->second.graph == graph;
}

bool Graphs::allows_edge(u64 from, Edge edge, Command::Kind to) const {
  if (edge == Edge::kOrdinary) return true;
  const auto entry = nodes_.find(from);
  return entry != nodes_.end() && entry->second.command.kind == Command::Kind::kKernel &&
         (edge == Edge::kLaunchCompletion || to == Command::Kind::kKernel);
}

StatusOr<u64> Graphs::add(u64 graph, std::vector<u64> dependencies, Command command, Edges edges) {
  const bool are_its_own = std::ranges::all_of(dependencies, [&](u64 node) { return has_node(graph, node); });
  const bool has_repeats = std::set(dependencies.begin(), dependencies.end()).size() < dependencies.size();
  if (!graphs_.contains(graph) || !are_its_own || has_repeats) return refuse(Status::kInvalidValue);
  return with_own_graphs(std::move(command)).map([&](Command&& own) {
    nodes_[next_handle_] = {std::move(own), graph, std::move(dependencies), std::move(edges)};
    graphs_.at(graph).push_back(next_handle_);
    return next_handle_++;
  });
}

StatusOr<Node*> Graphs::find(u64 node) {
  const auto entry = nodes_.find(node);
  if (entry == nodes_.end()) return refuse(Status::kInvalidValue);
  return &entry->second;
}

Status Graphs::replace(u64 node, Command command) {
  const auto found = find(node);
  if (!found || (*found)->command.kind != command.kind) return Status::kInvalidValue;
  // Being cooperative and having clusters are the node's attributes, and no parameters.
  if (auto* kernel = std::get_if<KernelWork>(&command.work)) {
    module::LaunchRequest& request = kernel->request;
    const module::LaunchRequest& old = std::get<KernelWork>((*found)->command.work).request;
    request.cooperative |= old.cooperative;
    if (!request.cluster) request.cluster = old.cluster;
    if (request.cluster && !request.cluster->divides(request.grid)) return Status::kInvalidClusterSize;
  }
  return status_of(with_own_graphs(std::move(command)).map([&](Command&& own) {
    Command old = std::exchange((*found)->command, std::move(own));
    for (const u64 within : old.graphs()) forget(within);
  }));
}

Status Graphs::remove(u64 node) {
  const auto entry = nodes_.extract(node);
  if (!entry) return Status::kInvalidValue;
  Node& removed = entry.mapped();
  copies_.erase({removed.graph, removed.original});
  for (const u64 within : removed.command.graphs()) forget(within);
  std::erase(graphs_.at(removed.graph), node);
  for (const u64 other : graphs_.at(removed.graph)) {
    std::erase(nodes_.at(other).dependencies, node);
    nodes_.at(other).edges.erase(node);
  }
  return Status::kSuccess;
}

Status Graphs::connect(u64 graph, u64 from, u64 to, Edge edge) {
  if (!has_node(graph, from) || !has_node(graph, to) || from == to) return Status::kInvalidValue;
  if (!allows_edge(from, edge, nodes_.at(to).command.kind)) return Status::kInvalidValue;
  std::vector<u64>& dependencies = nodes_.at(to).dependencies;
  if (std::ranges::count(dependencies, from) > 0) return Status::kInvalidValue;
  dependencies.push_back(from);
  set_edge(nodes_.at(to).edges, from, edge);
  return Status::kSuccess;
}

Status Graphs::disconnect(u64 graph, u64 from, u64 to, Edge edge) {
  if (!has_node(graph, to) || edge_from(nodes_.at(to).edges, from) != edge) return Status::kInvalidValue;
  nodes_.at(to).edges.erase(from);
  return std::erase(nodes_.at(to).dependencies, from) > 0 ? Status::kSuccess : Status::kInvalidValue;
}

StatusOr<u64> Graphs::find_in_clone(u64 clone, u64 original) {
  if (const auto copy = copies_.find({clone, original}); copy != copies_.end()) return copy->second;
  for (const u64 node : nodes_of(clone).value_or(std::vector<u64>{})) {
    for (const u64 within : nodes_.at(node).command.graphs()) {
      if (const StatusOr<u64> found = find_in_clone(within, original)) return found;
    }
  }
  return refuse(Status::kInvalidValue);
}

}  // namespace warpsan::cuda
