#include "api/pools/declare.h"

#include "cuda/process.h"

namespace warpsan::api {

void declare(const char* call, const std::function<void(run::Pools&, const run::Declaration&)>& body) {
  cuda::Process::instance().annotate([&](cuda::System& system) {
    run::Declaration declaration{call, source::capture_host_stack()};
    cuda::Timeline& timeline = system.timeline();
    const auto has_run = [&timeline, work = timeline.order().all_work()] {
      return timeline.queue().has_run(work);
    };
    if (!has_run()) declaration.has_earlier_work_run = has_run;
    body(system.simulator().pools(), declaration);
  });
}

}  // namespace warpsan::api
