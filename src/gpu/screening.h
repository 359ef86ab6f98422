// One launch under `--gpu`. Its instrumented kernel runs on the GPU as a filter, which marks suspect
// instructions. If there are new ones, the launch's writes are taken back and a replay on the CPU gives the
// verdict.
//
// Invariants: the launch's writes end up in memory once, however often it is run, unless it is reported as
// stopped. Only a replay makes findings. Whatever prevents a check makes a gap, so the run cannot be called
// screened.
//
// A cached verdict serves later launches of the same shape with no further marks, so a fault that depends on
// their data can be missed.
#pragma once

#include "gpu/cpu_replay.h"
#include "gpu/device.h"
#include "gpu/reporter.h"

namespace warpsan::gpu {

class Screening {
 public:
  // `may_overlap` says that work of another stream might have run beside it, had we not waited.
  Screening(const Launch& launch, const KernelName& name, bool may_overlap, Device& device,
            Allocations& allocations, Reporter& reporter)
      : launch_(launch),
        name_(name),
        may_overlap_(may_overlap),
        device_(device),
        allocations_(allocations),
        reporter_(reporter) {}

  // Whatever gets in the way is reported, and the program gets what its own launch would have given.
  CUresult run();

 private:
  const GpuSettings& settings() const { return reporter_.settings().gpu; }
  ScreenedLaunch screened() const { return {launch_, *kernel_, *plan_}; }
  bool is_undecided() const;
  bool can_rerun(const Outcome& outcome) const;

  CUresult screen();
  bool is_safe_to_run();
  Outcome run_instrumented();
  bool needs_more_time(const Outcome& outcome);
  void decide_suspects(const Outcome& outcome);
  void explain_hang(const Outcome& outcome);
  CUresult conclude(const Outcome& outcome);
  CUresult run_unchecked(CUresult instrumented_result);

  ReplayResult replay_on_cpu(const Outcome* outcome, u32 seconds);
  void accept(ReplayResult replayed);
  std::optional<std::string> doubt_about(const report::Finding& finding) const;
  void report(report::Gap gap);

  const Launch& launch_;
  const KernelName& name_;
  bool may_overlap_;
  Device& device_;
  Allocations& allocations_;
  Reporter& reporter_;
  Kernel* kernel_ = nullptr;
  const LaunchPlan* plan_ = nullptr;
  Shadow* shadow_ = nullptr;
  RunOptions options_;
  bool has_gap_ = false;
  std::optional<ReplayResult> replayed_;
};

}  // namespace warpsan::gpu
