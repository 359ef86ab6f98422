#include "gpu/screening.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "engine/host_stack.h"
#include "gpu/provocation.h"

namespace warpsan::gpu {
namespace {

using Cause = diag::Gap::Cause;
using diag::Kind;

// Memory as it was before the latest run, for as long as this lives.
class Undone {
 public:
  explicit Undone(Shadow& shadow) : shadow_(shadow) { shadow_.swap_versions(); }
  Undone(const Undone&) = delete;
  Undone& operator=(const Undone&) = delete;
  ~Undone() {
    try {
      shadow_.swap_versions();
    } catch (const Obstacle&) {  // NOLINT(bugprone-empty-catch): the context has failed, and says so itself
    }
  }

 private:
  Shadow& shadow_;
};

bool has_hung(const Outcome& outcome) {
  return outcome.end == Outcome::End::kFrozen || outcome.suspects(screen::kStuck);
}

}  // namespace

void Screening::report(diag::Gap gap) {
  gap.message = fmt::format("`{}` was not checked in full: {}", name_.demangled, gap.message);
  if (!gap.site) gap.site = engine::host_site(engine::capture_host_stack(), "launched here");
  reporter_.add(gap);
  has_gap_ = true;
}

CUresult Screening::run() {
  try {
    Kernel& kernel = device_.kernel(name_, launch_.function);
    const Fit* fit = kernel.fit(launch_.shape());
    return fit == nullptr ? run_unchecked(CUDA_ERROR_INVALID_VALUE) : screen(kernel, *fit);
  } catch (const Obstacle& obstacle) {
    report(obstacle.gap);
    return has_run_ ? CUDA_SUCCESS : launch_.run_unchecked();
  }
}

CUresult Screening::run_unchecked(CUresult twins_result) {
  const CUresult result = launch_.run_unchecked();
  if (result == CUDA_SUCCESS) {
    report(
        {.message = fmt::format("the driver refuses its rewritten form with `{}`", name_of(twins_result))});
  } else {
    report({.cause = Cause::kProgramFailed,
            .message = fmt::format("its launch was refused with `{}`", name_of(result)),
            .help = {"check its grid, block, shared memory size and stream"}});
  }
  return result;
}

// What the screen cannot follow is judged first, and so can be kept from hanging the GPU.
CUresult Screening::screen(Kernel& kernel, const Fit& fit) {
  const Judge::Case matter{launch_, kernel, fit};
  const engine::LaunchShape shape = launch_.shape();
  if (kernel.traits().uses_heap) device_.shadow().allow_strays();
  const bool is_undecided = kernel.traits().is_undecided || shape.grid.volume() > screen::BlockField::kValues;
  if (is_undecided && kernel.find_ruling(shape) == nullptr) {
    WARPSAN_REQUIRE(cuStreamSynchronize, launch_.stream());
    judge(matter, nullptr);
    if (judgement_->end == Judgement::End::kStuck || judgement_->has_error(Kind::kBarrierMisuse)) {
      if (judgement_->end != Judgement::End::kStuck)
        report({.cause = Cause::kProgramFailed, .message = "it could hang the GPU, and was not run there"});
      return conclude({.evidence = {.suspicions = screen::kStuck}});
    }
  }

  Outcome outcome = run_twin(matter);
  if (outcome.end == Outcome::End::kRefused) return run_unchecked(outcome.result);
  if (outcome.end == Outcome::End::kFailed) return conclude(outcome);
  if (outcome.suspects(screen::kShadowIsFull)) {
    report({.cause = Cause::kLimit,
            .message = "there is too little device memory for the shadow",
            .help = {"give the program a smaller input, or let it reserve less memory"}});
  } else if (has_hung(outcome)) {
    explain_hang(matter, outcome);
  } else if (is_undecided || !outcome.marks.empty()) {
    settle(matter, kernel, outcome);
  }

  const bool can_rerun = !kernel.traits().has_unseen_writes && !outcome.suspects(screen::kShadowIsFull);
  if (has_hung(outcome) || !can_rerun) return conclude(outcome);
  if (outcome.suspects(screen::kTrapped)) {
    // The program's own kernel prints the message, and gives the error that the program expects.
    report({.cause = Cause::kProgramFailed, .message = "it trapped, or failed an assertion"});
    device_.shadow().swap_versions();
    return launch_.run_unchecked();
  }
  if (reporter_.settings().gpu.provokes && judgement_ && judgement_->has_error(Kind::kDataRace)) {
    device_.shadow().swap_versions();
    outcome = provoke(matter, *judgement_, device_.shadow(), reporter_);
  }
  return conclude(outcome);
}

// Memory from an interface that is not watched, such as that of graphics, shows when a kernel first uses it.
bool Screening::adopt(u64 stray_address) {
  CUdeviceptr base = 0;
  size_t bytes = 0;
  if (stray_address == 0 ||
      WARPSAN_REAL(cuMemGetAddressRange)(&base, &bytes, stray_address) != CUDA_SUCCESS ||
      allocations_.knows(base, bytes) || device_.shadow().holds(base))
    return false;
  // The host may be able to write it, for all that is known.
  allocations_.add({Object::Kind::kPinned, base, bytes, "another interface", [] { return diag::Stack(); }},
                   present_context());
  return true;
}

Outcome Screening::run_twin(const Judge::Case& matter) {
  if (matter.kernel.traits().reaches_peers) device_.shadow().allow_strays();
  for (;;) {
    Outcome outcome = device_.shadow().run(launch_, matter.kernel, matter.fit);
    has_run_ = outcome.end != Outcome::End::kRefused;
    const bool can_rerun = outcome.end == Outcome::End::kFinished &&
                           !matter.kernel.traits().has_unseen_writes &&
                           !outcome.suspects(screen::kShadowIsFull);
    if (!can_rerun || !adopt(outcome.evidence.stray_address)) return outcome;
    device_.shadow().swap_versions();
    has_run_ = false;
  }
}

void Screening::settle(const Judge::Case& matter, Kernel& kernel, const Outcome& outcome) {
  const Ruling* earlier = kernel.find_ruling(launch_.shape());
  if (earlier != nullptr && std::ranges::includes(earlier->marks, outcome.marks)) {
    reporter_.totals.screening.reused_clearances += earlier->is_clear ? 1 : 0;
    return;
  }
  if (!judgement_ && kernel.traits().has_unseen_writes) {
    report({.message = "it has new suspects, and its asynchronous writes cannot be taken back",
            .help = {"judge this launch first, with `--launch-skip`"}});
  } else if (!judgement_) {
    const Undone undone(device_.shadow());
    judge(matter, &outcome);
  }
  if (outcome.suspects(screen::kDropped) && judgement_ && !judgement_->has_error() && !has_gap_) {
    report({.cause = Cause::kProgramFailed,
            .message = "on the GPU it made an invalid access, which the CPU does not repeat"});
  }
  Ruling& ruling = kernel.add_ruling(launch_.shape());
  ruling.marks.insert(outcome.marks.begin(), outcome.marks.end());
  ruling.is_clear &= !has_gap_ && !judgement_->has_error();
}

void Screening::explain_hang(const Judge::Case& matter, const Outcome& outcome) {
  try {
    if (!judgement_ && !matter.kernel.traits().has_unseen_writes) {
      device_.shadow().swap_versions();
      judge(matter, &outcome);
    }
  } catch (const Obstacle& obstacle) {
    report(obstacle.gap);
  }
  if (judgement_ && judgement_->end == Judgement::End::kStuck) return;
  report({.cause = Cause::kLimit,
          .message =
              fmt::format("it got nowhere on the GPU for {} s and was stopped, and no hang could be proved",
                          reporter_.settings().gpu.stuck_seconds),
          .help = {"if it is meant to run this long, raise `--gpu-timeout`"}});
}

// What the machine says of memory or of work that it was not given is no evidence.
void Screening::withhold_doubtful_findings() {
  const bool awaits_others =
      judgement_->polls_host_memory || (judgement_->polls_global_memory && has_company_);
  std::erase_if(judgement_->findings, [&](const diag::Finding& finding) {
    const bool is_doubtful_hang = finding.kind == Kind::kDeadlock && awaits_others;
    const bool is_stray = finding.kind == Kind::kInvalidAccess && device_.shadow().allows_strays() &&
                          std::ranges::none_of(finding.sites, [](const diag::Site& site) {
                            return site.access && site.access->space == "shared";
                          });
    if (!is_doubtful_hang && !is_stray) return false;
    diag::Gap gap{.message = is_stray
                                 ? "it may use the device's heap, which cannot be taken off the GPU"
                                 : "it waits for ever, unless the host or another stream was to end the wait",
                  .help = {"check it without `--gpu`"},
                  .notes = {finding.message}};
    if (!finding.sites.empty()) gap.site = finding.sites[0];
    report(gap);
    return true;
  });
}

void Screening::judge(const Judge::Case& matter, const Outcome* outcome) {
  try {
    judgement_ =
        Judge(matter, reporter_.settings(), device_.facts(), allocations_, device_.shadow(), reporter_.sink())
            .hear(outcome);
    ++reporter_.totals.screening.judged_launches;
  } catch (const Obstacle& obstacle) {
    judgement_ = {.end = Judgement::End::kAbandoned, .gaps = {obstacle.gap}};
  }
  withhold_doubtful_findings();
  for (const diag::Finding& finding : judgement_->findings) reporter_.add(finding);
  for (const diag::Gap& gap : judgement_->gaps) report(gap);
  if (judgement_->end == Judgement::End::kOutOfTime) {
    report(
        {.cause = Cause::kLimit,
         .message = fmt::format("it is too large to judge in {} s", reporter_.settings().gpu.judge_seconds),
         .help = {"run it on a smaller input, or raise `--judge-timeout`"}});
  } else if (judgement_->end == Judgement::End::kTrapped) {
    report({.cause = Cause::kProgramFailed, .message = "it trapped, or failed an assertion"});
  }
}

CUresult Screening::conclude(const Outcome& outcome) {
  has_run_ = true;
  if (outcome.end == Outcome::End::kFrozen) {
    report({.cause = Cause::kProgramFailed,
            .message =
                "it waits at a barrier that only the end of its process can free, so the process was ended"});
    --reporter_.totals.unfinished_launches;
    reporter_.send_totals();
    std::fflush(nullptr);
    _exit(1);
  }
  if (outcome.end != Outcome::End::kFinished) {
    device_.has_failed = true;
    report({.cause = Cause::kProgramFailed,
            .message = fmt::format("it failed on the GPU with `{}`", name_of(outcome.result))});
  } else if (outcome.suspects(screen::kStuck | screen::kTrapped)) {
    if (!outcome.suspects(screen::kStuck))
      report({.cause = Cause::kProgramFailed, .message = "it trapped, or failed an assertion"});
    device_.has_failed = true;
    device_.shadow().fail(launch_.stream());
  }
  return CUDA_SUCCESS;
}

}  // namespace warpsan::gpu
