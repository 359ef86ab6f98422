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
  CUresult screen(Kernel& kernel, const Fit& fit);
  Outcome run_twin(const Judge::Case& matter);
  bool adopt(u64 stray_address);
  void settle(const Judge::Case& matter, Kernel& kernel, const Outcome& outcome);
  void explain_hang(const Judge::Case& matter, const Outcome& outcome);
  void judge(const Judge::Case& matter, const Outcome* outcome);
  void withhold_doubtful_findings();
  CUresult conclude(const Outcome& outcome);
  CUresult run_unchecked(CUresult twins_result);
  void report(diag::Gap gap);

  const Launch& launch_;
  const KernelName& name_;
  bool has_company_;
  Device& device_;
  Allocations& allocations_;
  Reporter& reporter_;
  bool has_run_ = false;    // its writes are in memory, or it is not to run
  bool is_undone_ = false;  // they have been swapped out
  bool has_gap_ = false;
  std::optional<Judgement> judgement_;
};

}  // namespace warpsan::gpu
