// One launch under `--gpu`: the GPU screens it, and the CPU machine judges what that leaves in doubt.
#pragma once

#include "gpu/device.h"
#include "gpu/judge.h"
#include "gpu/reporter.h"

namespace warpsan::gpu {

class Screening {
 public:
  // `has_company` says that work of another stream might have run beside it, had we not waited.
  Screening(const Launch& launch, const KernelName& name, bool has_company, Device& device,
            Allocations& allocations, Reporter& reporter)
      : launch_(launch),
        name_(name),
        has_company_(has_company),
        device_(device),
        allocations_(allocations),
        reporter_(reporter) {}

  // Whatever gets in the way is reported, and the program gets what its own launch would have given.
  CUresult run();

 private:
  const GpuSettings& settings() const { return reporter_.settings().gpu; }
  Judge::Case matter() const { return {launch_, *kernel_, *fit_}; }
  bool is_undecided() const;
  bool can_rerun(const Outcome& outcome) const;

  CUresult screen();
  bool is_fit_to_run();
  Outcome run_twin();
  bool needs_more_time(const Outcome& outcome);
  void settle(const Outcome& outcome);
  void explain_hang(const Outcome& outcome);
  CUresult conclude(const Outcome& outcome);
  CUresult run_unchecked(CUresult twins_result);

  Judgement hear(const Outcome* outcome, u32 seconds);
  void accept(Judgement judgement);
  std::optional<std::string> doubt_about(const report::Finding& finding) const;
  void report(report::Gap gap);

  const Launch& launch_;
  const KernelName& name_;
  bool has_company_;
  Device& device_;
  Allocations& allocations_;
  Reporter& reporter_;
  Kernel* kernel_ = nullptr;
  const Fit* fit_ = nullptr;
  Shadow* shadow_ = nullptr;
  Manner manner_;
  bool has_gap_ = false;
  std::optional<Judgement> judgement_;
};

}  // namespace warpsan::gpu
