#include "lower/dependence/classes.h"
#include "lower/dependence/consumption.h"
#include "lower/dependence/loops.h"

namespace warpsan::lower {

std::vector<LoopSlice> analyse_dependences(Graph& graph, const Layout& layout) {
  const Slicer slicer(graph, Variables::certain(graph));
  const Controllers whole_graph = graph_controllers(graph);
  classify_reads(graph, whole_graph, layout.cycles);
  mark_consumed_loads(graph, slicer, whole_graph);
  if (layout.cycles.empty()) return {};

  const Liveness liveness(graph);
  const Slice::Dependents loads = loads_behind_branches(slicer, whole_graph);
  std::vector<LoopSlice> loops;
  loops.reserve(layout.cycles.size());
  for (const Cycle& cycle : layout.cycles)
    loops.push_back(slice_loop(slicer, liveness, whole_graph, loads, cycle));
  return loops;
}

}  // namespace warpsan::lower
