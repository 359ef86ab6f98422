#include "gpu/screening.h"

#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "gpu/provocation.h"
#include "source/host_stack.h"

namespace warpsan::gpu {
namespace {

using Cause = report::Gap::Cause;
using report::Kind;

constexpr u32 kMorePatience = 16;  // for a slow kernel
constexpr u32 kSecondsToProveHang = 4;

report::Gap trap_gap() { return {Cause::kProgramFailed, "it trapped, or failed an assertion"}; }

report::Gap blockage_gap() {
  return {.message = fmt::format("earlier work kept it from starting for {} s", kLongestQueue.count()),
          .help = {"if that work waits for the host, check the program without `--gpu`"}};
}

bool is_readable_by_host(u64 address) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{reinterpret_cast<void*>(address), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1;
}

}  // namespace

void Screening::report(report::Gap gap) {
  gap.message = fmt::format("`{}` was not checked in full: {}", name_.demangled, gap.message);
  if (!gap.site) gap.site = source::host_site(source::capture_host_stack(), "launched here");
  reporter_.add(gap);
  has_gap_ = true;
}

bool Screening::is_undecided() const {
  return kernel_->traits().is_undecided || launch_.shape().grid.volume() > screen::BlockField::kValues;
}

bool Screening::can_rerun(const Outcome& outcome) const {
  return outcome.end == Outcome::End::kFinished && !kernel_->traits().has_unseen_writes &&
         !outcome.suspects(screen::kShadowIsFull);
}

CUresult Screening::run() {
  u64 earlier_runs = 0;
  try {
    kernel_ = &device_.kernel(name_, launch_.function);
    fit_ = kernel_->fit(launch_.shape());
    if (fit_ == nullptr) return run_unchecked(CUDA_ERROR_INVALID_VALUE);
    shadow_ = &device_.shadow();
    earlier_runs = shadow_->runs_in_effect();
    return screen();
  } catch (...) {
    report(gap_for_exception());
    const bool has_run = shadow_ != nullptr && shadow_->runs_in_effect() != earlier_runs;
    return has_run ? CUDA_SUCCESS : launch_.run_unchecked();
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

CUresult Screening::screen() {
  device_.uses_heap |= kernel_->traits().uses_heap;
  manner_.allows_strays = kernel_->traits().reaches_peers;
  if (!is_fit_to_run()) return conclude({.evidence = {.suspicions = screen::kStuck}});

  Outcome outcome = run_twin();
  if (outcome.has_hung() && needs_more_time(outcome)) outcome = run_twin();
  if (outcome.end == Outcome::End::kRefused) return run_unchecked(outcome.result);
  if (outcome.end == Outcome::End::kFailed || outcome.end == Outcome::End::kBlocked) return conclude(outcome);
  if (outcome.suspects(screen::kShadowIsFull)) {
    report(lack_of_device_memory());
  } else if (outcome.has_hung()) {
    explain_hang(outcome);
  } else if (is_undecided() || !outcome.marks.empty()) {
    settle(outcome);
  }

  if (outcome.has_hung() || !can_rerun(outcome)) return conclude(outcome);
  if (outcome.suspects(screen::kTrapped)) {
    // The program's own kernel prints the message, and gives the error that the program expects.
    report(trap_gap());
    shadow_->undo();
    return launch_.run_unchecked();
  }
  if (settings().provokes && judgement_ && judgement_->has_error(Kind::kDataRace)) {
    shadow_->undo();
    outcome = provoke(matter(), manner_, *judgement_, *shadow_, reporter_);
  }
  return conclude(outcome);
}

// What the screen cannot follow is judged first, and so can be kept from hanging the GPU.
bool Screening::is_fit_to_run() {
  if (!is_undecided() || kernel_->find_ruling(launch_.shape()) != nullptr) return true;
  if (!drain(launch_.stream())) throw Obstacle{blockage_gap()};
  accept(hear(nullptr, settings().judge_seconds));
  if (judgement_->end == Judgement::End::kStuck) return false;
  if (!judgement_->has_error(Kind::kBarrierMisuse)) return true;
  report({Cause::kProgramFailed, "it could hang the GPU, and was not run there"});
  return false;
}

// A run that has dropped an access to valid memory is made again.
Outcome Screening::run_twin() {
  manner_.stuck_seconds = settings().stuck_seconds * (kernel_->is_slow ? kMorePatience : 1);
  for (;; shadow_->undo()) {
    Outcome outcome = shadow_->run(launch_, *kernel_, *fit_, manner_);
    const u64 stray = outcome.evidence.stray_address;
    if (stray == 0 || manner_.allows_strays || !can_rerun(outcome) || shadow_->holds(stray)) return outcome;
    if (allocations_.adopt(stray)) continue;
    if (!device_.facts().reads_pageable_memory || !allocations_.is_far_from_all(stray) ||
        !is_readable_by_host(stray))
      return outcome;
    report({.message = "it uses ordinary memory of the host, whose bounds are unknown",
            .help = {"allocate that with `cudaMallocManaged` or `cudaMallocHost`"}});
    manner_.allows_strays = true;
  }
}

// The checks make a kernel many times slower, so one that shows the judge no fault is given another chance.
bool Screening::needs_more_time(const Outcome& outcome) {
  if (kernel_->is_slow || !can_rerun(outcome)) return false;
  shadow_->undo();
  if (!judgement_) {
    Judgement judgement = hear(&outcome, std::min(kSecondsToProveHang, settings().judge_seconds));
    if (judgement.end == Judgement::End::kStuck || judgement.has_error()) accept(std::move(judgement));
  }
  kernel_->is_slow = !judgement_ || (judgement_->end != Judgement::End::kStuck && !judgement_->has_error());
  return kernel_->is_slow;
}

void Screening::settle(const Outcome& outcome) {
  const Ruling* earlier = kernel_->find_ruling(launch_.shape());
  if (earlier != nullptr && std::ranges::includes(earlier->marks, outcome.marks)) {
    reporter_.totals.screening.reused_clearances += earlier->is_clear ? 1 : 0;
    return;
  }
  if (!judgement_ && kernel_->traits().has_unseen_writes) {
    report({.message = "it has new suspects, and its asynchronous writes cannot be taken back",
            .help = {"judge this launch first, with `--launch-skip`"}});
  } else if (!judgement_) {
    shadow_->undo();
    accept(hear(&outcome, settings().judge_seconds));
    shadow_->redo();
  }
  if (outcome.suspects(screen::kDropped) && !has_gap_ && !judgement_->has_error())
    report({Cause::kProgramFailed, "on the GPU it made an invalid access, which the CPU does not repeat"});
  Ruling& ruling = kernel_->add_ruling(launch_.shape());
  ruling.marks.insert(outcome.marks.begin(), outcome.marks.end());
  ruling.is_clear &= !has_gap_ && !judgement_->has_error();
}

void Screening::explain_hang(const Outcome& outcome) {
  try {
    if (!judgement_ && !kernel_->traits().has_unseen_writes) {
      shadow_->undo();
      accept(hear(&outcome, settings().judge_seconds));
    }
  } catch (const Obstacle& obstacle) {
    report(obstacle.gap);
  }
  if (judgement_ && judgement_->end == Judgement::End::kStuck) return;
  report({.cause = Cause::kLimit,
          .message =
              fmt::format("it got nowhere on the GPU for {} s and was stopped, and no hang could be proved",
                          manner_.stuck_seconds),
          .help = {"if it is meant to run this long, raise `--gpu-timeout`"}});
}

Judgement Screening::hear(const Outcome* outcome, u32 seconds) {
  Settings limited = reporter_.settings();
  limited.gpu.judge_seconds = seconds;
  try {
    return Judge(matter(), limited, device_.facts(), allocations_, *shadow_, reporter_.sink()).hear(outcome);
  } catch (const Obstacle& obstacle) {
    return {.end = Judgement::End::kNotHeard, .gaps = {obstacle.gap}};
  }
}

// What the machine says of memory or of work that it was not given is no evidence.
std::optional<std::string> Screening::doubt_about(const report::Finding& finding) const {
  const bool awaits_others =
      judgement_->polls_host_memory || (judgement_->polls_global_memory && has_company_);
  if (finding.kind == Kind::kDeadlock && awaits_others)
    return "it waits for ever, unless the host or another stream was to end the wait";
  const bool is_global = std::ranges::none_of(finding.sites, [](const source::SourceLocation& site) {
    return site.access && site.access->space != "global";
  });
  const bool lacks_memory = device_.uses_heap || (manner_.allows_strays && !kernel_->traits().reaches_peers);
  if (finding.kind == Kind::kInvalidAccess && is_global && lacks_memory)
    return "it makes an invalid access, unless that is to the device's heap or the host's, which the judge "
           "lacks";
  return std::nullopt;
}

void Screening::accept(Judgement judgement) {
  judgement_ = std::move(judgement);
  reporter_.totals.screening.judged_launches += judgement_->end == Judgement::End::kNotHeard ? 0 : 1;
  for (report::Finding& finding : std::exchange(judgement_->findings, {})) {
    if (const std::optional<std::string> doubt = doubt_about(finding)) {
      report({.message = *doubt,
              .site = finding.sites.empty() ? std::nullopt : std::optional(finding.sites[0]),
              .help = {"check it without `--gpu`"},
              .notes = {finding.message}});
    } else {
      reporter_.add(judgement_->findings.emplace_back(std::move(finding)));
    }
  }
  for (const report::Gap& gap : judgement_->gaps) report(gap);
  if (judgement_->end == Judgement::End::kTrapped) report(trap_gap());
}

CUresult Screening::conclude(const Outcome& outcome) {
  if (outcome.end == Outcome::End::kFrozen) {
    report(
        {Cause::kProgramFailed, "it waits where only the end of its process can free it, so that was ended"});
    --reporter_.totals.unfinished_launches;
    reporter_.send_totals();
    std::fflush(nullptr);
    _exit(1);
  }
  if (outcome.end == Outcome::End::kFinished && !outcome.suspects(screen::kStuck | screen::kTrapped))
    return CUDA_SUCCESS;

  device_.is_given_up = true;
  if (outcome.end == Outcome::End::kBlocked) {
    report(blockage_gap());
  } else if (outcome.end != Outcome::End::kFinished) {
    report({Cause::kProgramFailed, fmt::format("it failed on the GPU with `{}`", name_of(outcome.result))});
  } else {
    if (!outcome.has_hung()) report(trap_gap());
    shadow_->fail(launch_.stream());
  }
  return CUDA_SUCCESS;
}

}  // namespace warpsan::gpu
