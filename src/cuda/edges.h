// The ways in which work can depend on a kernel: through a graph's edge, or an event that its launch records.
#pragma once

#include <map>
#include <optional>

#include "order/stream_order.h"

namespace warpsan::cuda {

// Each gives less order than the one before.
enum class Edge : u8 {
  kOrdinary,
  // A kernel may start at the signal, and can then wait for the rest.
  kProgrammatic,
  kProgrammaticAtStart,
  // It may start once the other's blocks have, and has no way to wait for them.
  kLaunchCompletion,
};

// By the node that they come from. Any other is ordinary.
using Edges = std::map<u64, Edge>;

inline Edge edge_from(const Edges& edges, u64 node) {
  const auto found = edges.find(node);
  return found == edges.end() ? Edge::kOrdinary : found->second;
}

inline void set_edge(Edges& edges, u64 node, Edge edge) {
  edges.erase(node);
  if (edge != Edge::kOrdinary) edges.emplace(node, edge);
}

// What an operation waits for.
struct Prerequisites {
  order::Completions awaited;
  order::Primaries primaries;

  void add(const order::StreamOrder::Launch& launch, Edge edge) {
    switch (edge) {
      case Edge::kOrdinary:
        return awaited.push_back(launch.end);
      case Edge::kProgrammatic:
        return primaries.push_back(launch.as_primary(order::Signal::kTrigger));
      case Edge::kProgrammaticAtStart:
        return primaries.push_back(launch.as_primary(order::Signal::kStart));
      case Edge::kLaunchCompletion:
        awaited.insert(awaited.end(), launch.before_start.begin(), launch.before_start.end());
    }
  }

  // For anything but a kernel.
  order::Completions without_waiting() const {
    order::Completions all = awaited;
    for (const order::Primary& primary : primaries) all.push_back(primary.signalled());
    return all;
  }
};

}  // namespace warpsan::cuda
