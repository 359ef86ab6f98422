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

constexpr u32 kSlowKernelFactor = 16;  // for a slow kernel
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
    plan_ = kernel_->plan(launch_.shape());
    if (plan_ == nullptr) return run_unchecked(CUDA_ERROR_INVALID_VALUE);
    shadow_ = &device_.shadow();
    earlier_runs = shadow_->runs_in_effect();
    return screen();
  } catch (...) {
    report(gap_for_exception());
    const bool has_run = shadow_ != nullptr && shadow_->runs_in_effect() != earlier_runs;
    return has_run ? CUDA_SUCCESS : launch_.run_unchecked();
  }
}

CUresult Screening::run_unchecked(CUresult instrumented_result) {
  const CUresult result = launch_.run_unchecked();
  if (result == CUDA_SUCCESS) {
    report({.message = fmt::format("the driver refuses its rewritten form with `{}`",
                                   name_of(instrumented_result))});
  } else {
    report({.cause = Cause::kProgramFailed,
            .message = fmt::format("its launch was refused with `{}`", name_of(result)),
            .help = {"check its grid, block, shared memory size and stream"}});
  }
  return result;
}

CUresult Screening::screen() {
  device_.uses_heap |= kernel_->traits().uses_heap;
  options_.allows_strays = kernel_->traits().reaches_peers;
  if (!is_safe_to_run()) return conclude({.evidence = {.suspicions = screen::kStuck}});

  Outcome outcome = run_instrumented();
  if (outcome.has_hung() && needs_more_time(outcome)) outcome = run_instrumented();
  if (outcome.end == Outcome::End::kRefused) return run_unchecked(outcome.result);
  if (outcome.end == Outcome::End::kFailed || outcome.end == Outcome::End::kBlocked) return conclude(outcome);
  if (outcome.suspects(screen::kShadowIsFull)) {
    report(lack_of_device_memory());
  } else if (outcome.has_hung()) {
    explain_hang(outcome);
  } else if (is_undecided() || !outcome.marks.empty()) {
    decide_suspects(outcome);
  }

  if (outcome.has_hung() || !can_rerun(outcome)) return conclude(outcome);
  if (outcome.suspects(screen::kTrapped)) {
    // The program's own kernel prints the message, and gives the error that the program expects.
    report(trap_gap());
    shadow_->undo();
    return launch_.run_unchecked();
  }
  if (settings().provokes && replayed_ && replayed_->has_error(Kind::kDataRace)) {
    shadow_->undo();
    outcome = provoke(screened(), options_, *replayed_, *shadow_, reporter_);
  }
  return conclude(outcome);
}

// What the screen cannot follow is replayed first, and so can be kept from hanging the GPU.
bool Screening::is_safe_to_run() {
  if (!is_undecided() || kernel_->find_verdict(launch_.shape()) != nullptr) return true;
  if (!drain(launch_.stream())) throw Obstacle{blockage_gap()};
  accept(replay_on_cpu(nullptr, settings().judge_seconds));
  if (replayed_->end == ReplayResult::End::kStuck) return false;
  if (!replayed_->has_error(Kind::kBarrierMisuse)) return true;
  report({Cause::kProgramFailed, "it could hang the GPU, and was not run there"});
  return false;
}

// A run that has dropped an access to valid memory is made again.
Outcome Screening::run_instrumented() {
  options_.stuck_seconds = settings().stuck_seconds * (kernel_->is_slow ? kSlowKernelFactor : 1);
  for (;; shadow_->undo()) {
    Outcome outcome = shadow_->run(launch_, *kernel_, *plan_, options_);
    const u64 stray = outcome.evidence.stray_address;
    if (stray == 0 || options_.allows_strays || !can_rerun(outcome) || shadow_->holds(stray)) return outcome;
    if (allocations_.adopt(stray)) continue;
    if (!device_.facts().reads_pageable_memory || !allocations_.is_far_from_all(stray) ||
        !is_readable_by_host(stray))
      return outcome;
    report({.message = "it uses ordinary memory of the host, whose bounds are unknown",
            .help = {"allocate that with `cudaMallocManaged` or `cudaMallocHost`"}});
    options_.allows_strays = true;
  }
}

// The checks make a kernel many times slower, so one that shows no fault in a replay is given another chance.
bool Screening::needs_more_time(const Outcome& outcome) {
  if (kernel_->is_slow || !can_rerun(outcome)) return false;
  shadow_->undo();
  if (!replayed_) {
    ReplayResult replayed = replay_on_cpu(&outcome, std::min(kSecondsToProveHang, settings().judge_seconds));
    if (replayed.end == ReplayResult::End::kStuck || replayed.has_error()) accept(std::move(replayed));
  }
  kernel_->is_slow = !replayed_ || (replayed_->end != ReplayResult::End::kStuck && !replayed_->has_error());
  return kernel_->is_slow;
}

void Screening::decide_suspects(const Outcome& outcome) {
  const CachedVerdict* earlier = kernel_->find_verdict(launch_.shape());
  if (earlier != nullptr && std::ranges::includes(earlier->marks, outcome.marks)) {
    reporter_.totals.screening.reused_clearances += earlier->is_clear ? 1 : 0;
    return;
  }
  if (!replayed_ && kernel_->traits().has_unseen_writes) {
    report({.message = "it has new suspects, and its asynchronous writes cannot be taken back",
            .help = {"judge this launch first, with `--launch-skip`"}});
  } else if (!replayed_) {
    shadow_->undo();
    accept(replay_on_cpu(&outcome, settings().judge_seconds));
    shadow_->redo();
  }
  if (outcome.suspects(screen::kDropped) && !has_gap_ && !replayed_->has_error())
    report({Cause::kProgramFailed, "on the GPU it made an invalid access, which the CPU does not repeat"});
  CachedVerdict& verdict = kernel_->add_verdict(launch_.shape());
  verdict.marks.insert(outcome.marks.begin(), outcome.marks.end());
  verdict.is_clear &= !has_gap_ && !replayed_->has_error();
}

void Screening::explain_hang(const Outcome& outcome) {
  try {
    if (!replayed_ && !kernel_->traits().has_unseen_writes) {
      shadow_->undo();
      accept(replay_on_cpu(&outcome, settings().judge_seconds));
    }
  } catch (const Obstacle& obstacle) {
    report(obstacle.gap);
  }
  if (replayed_ && replayed_->end == ReplayResult::End::kStuck) return;
  report({.cause = Cause::kLimit,
          .message =
              fmt::format("it got nowhere on the GPU for {} s and was stopped, and no hang could be proved",
                          options_.stuck_seconds),
          .help = {"if it is meant to run this long, raise `--gpu-timeout`"}});
}

ReplayResult Screening::replay_on_cpu(const Outcome* outcome, u32 seconds) {
  Settings limited = reporter_.settings();
  limited.gpu.judge_seconds = seconds;
  try {
    return CpuReplay(screened(), limited, device_.facts(), allocations_, *shadow_, reporter_.sink())
        .replay(outcome);
  } catch (const Obstacle& obstacle) {
    return {.end = ReplayResult::End::kNotReplayed, .gaps = {obstacle.gap}};
  }
}

// What the machine says of memory or of work that it was not given is no evidence.
std::optional<std::string> Screening::doubt_about(const report::Finding& finding) const {
  const bool awaits_others = replayed_->polls_host_memory || (replayed_->polls_global_memory && may_overlap_);
  if (finding.kind == Kind::kDeadlock && awaits_others)
    return "it waits for ever, unless the host or another stream was to end the wait";
  const bool is_global = std::ranges::none_of(finding.sites, [](const source::SourceLocation& site) {
    return site.access && site.access->space != "global";
  });
  const bool lacks_memory = device_.uses_heap || (options_.allows_strays && !kernel_->traits().reaches_peers);
  if (finding.kind == Kind::kInvalidAccess && is_global && lacks_memory)
    return "it makes an invalid access, unless that is to the device's heap or the host's, which the judge "
           "lacks";
  return std::nullopt;
}

void Screening::accept(ReplayResult replayed) {
  replayed_ = std::move(replayed);
  reporter_.totals.screening.judged_launches += replayed_->end == ReplayResult::End::kNotReplayed ? 0 : 1;
  for (report::Finding& finding : std::exchange(replayed_->findings, {})) {
    if (const std::optional<std::string> doubt = doubt_about(finding)) {
      report({.message = *doubt,
              .site = finding.sites.empty() ? std::nullopt : std::optional(finding.sites[0]),
              .help = {"check it without `--gpu`"},
              .notes = {finding.message}});
    } else {
      reporter_.add(replayed_->findings.emplace_back(std::move(finding)));
    }
  }
  for (const report::Gap& gap : replayed_->gaps) report(gap);
  if (replayed_->end == ReplayResult::End::kTrapped) report(trap_gap());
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
