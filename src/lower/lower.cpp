#include "lower/lower.h"

#include "lower/failure.h"
#include "lower/passes.h"
#include "lower/translate/translation.h"
#include "source/names.h"

namespace warpsan::lower {
namespace {

void run_passes(Graph& graph, const ptx::Function& kernel, const VariableAddresses& addresses) {
  translate(graph, kernel, addresses);
  tidy_blocks(graph);
  find_member_bounds(graph);
  simplify(graph);
  tidy_blocks(graph);
  watch_accumulators(graph);
  defer_speculative_loads(graph);
  hold_undecided_loads(graph);
  const Layout layout = lay_out(graph);
  find_load_uses(graph);
  assemble(graph, layout, analyse_dependences(graph, layout));
}

}  // namespace

Result<Program> lower(const ptx::Module& module, const ptx::Function& kernel,
                      const VariableAddresses& addresses, VectorTarget vectors,
                      const ptx::KernelLimits& limits) {
  try {
    Program program{.module = &module, .name = source::function_name(kernel.name)};
    Budget budget(limits);
    Graph graph(program, budget, vectors);
    run_passes(graph, kernel, addresses);
    return program;
  } catch (Failure& failure) {
    if (failure.error.line == 0) failure.error.line = kernel.line;
    return tl::unexpected(std::move(failure.error));
  } catch (const std::bad_alloc&) {
    return ptx::out_of_memory();
  }
}

}  // namespace warpsan::lower
