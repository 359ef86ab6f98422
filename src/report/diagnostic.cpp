#include "report/diagnostic.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace warpsan::report {

std::vector<Step> steps_of(const std::vector<SourceLocation>& sites) {
  std::vector<Step> steps;
  for (const SourceLocation& site : sites) {
    Step step{.kind = Step::Kind::kWait,
              .track = "the host",
              .text = site.label,
              .is_key = site.access.has_value()};
    if (site.access) step.kind = site.access->type == "read" ? Step::Kind::kRead : Step::Kind::kWrite;
    if (site.access && site.access->type == "atomic") step.kind = Step::Kind::kAtomic;
    if (const std::optional<Thread>& thread = site.thread)
      step.track = fmt::format("block ({},{},{}), warp {}", thread->block.x, thread->block.y, thread->block.z,
                               thread->warp);
    if (const Frame* frame = blamed_frame(site)) step.place = *frame;
    steps.insert(steps.begin(), std::move(step));
  }
  return steps;
}

std::string identity_of(const Finding& finding) {
  std::vector<std::string> places;
  for (const SourceLocation& site : finding.sites) {
    const Frame* frame = blamed_frame(site);
    const std::string type = site.access ? site.access->type : "";
    const bool is_on_device_without_lines = !site.stack.empty() && !site.stack[0].has_line();
    places.push_back(frame == nullptr || is_on_device_without_lines
                         ? fmt::format("{} {} {}", finding.kernel, site.ptx_line, type)
                         : fmt::format("{}:{} {}", frame->file, frame->line, type));
  }
  std::ranges::sort(places);
  return fmt::format("{} {} {} {}", name_of(finding.kind), name_of(finding.severity), fmt::join(places, "\n"),
                     finding.conflict);
}

void add_kernels(Finding& finding, const Finding& repeat) {
  finding.other_kernels.insert(repeat.kernel);
  finding.other_kernels.insert(repeat.other_kernels.begin(), repeat.other_kernels.end());
  finding.other_kernels.erase(finding.kernel);
}

Exploration& Exploration::operator+=(const Exploration& other) {
  launches += other.launches;
  fixed_launches += other.fixed_launches;
  random_schedules += other.random_schedules;
  aimed_schedules += other.aimed_schedules;
  replayed_launches += other.replayed_launches;
  fingerprint += other.fingerprint;
  return *this;
}

Screening& Screening::operator+=(const Screening& other) {
  launches_without_ptx += other.launches_without_ptx;
  judged_launches += other.judged_launches;
  reused_clearances += other.reused_clearances;
  provoked_launches += other.provoked_launches;
  changed_results += other.changed_results;
  return *this;
}

Gap::Cause cause_of(Error::Kind kind) {
  if (kind == Error::Kind::kUnsupported) return Gap::Cause::kUnsupported;
  return kind == Error::Kind::kLimit ? Gap::Cause::kLimit : Gap::Cause::kInvalidInput;
}

std::string_view name_of(Kind kind) {
  switch (kind) {
    case Kind::kDataRace:
      return "data-race";
    case Kind::kDeadlock:
      return "deadlock";
    case Kind::kBarrierDivergence:
      return "barrier-divergence";
    case Kind::kBarrierMisuse:
      return "barrier-misuse";
    case Kind::kWarpMask:
      return "warp-mask";
    case Kind::kInvalidAccess:
      return "invalid-access";
    case Kind::kUninitializedRead:
      return "uninitialized-read";
    case Kind::kFailedAssertion:
      return "failed-assertion";
  }
  return "unknown";
}

std::string_view name_of(Severity severity) { return severity == Severity::kNote ? "note" : "error"; }

std::string_view name_of(Gap::Cause cause) {
  switch (cause) {
    case Gap::Cause::kInvalidInput:
      return "invalid-input";
    case Gap::Cause::kUnsupported:
      return "unsupported";
    case Gap::Cause::kLimit:
      return "limit";
    case Gap::Cause::kProgramFailed:
      return "program-failed";
    case Gap::Cause::kInternalError:
      return "internal-error";
    case Gap::Cause::kCrash:
      return "crash";
  }
  return "unknown";
}

std::string_view name_of(Step::Kind kind) {
  constexpr std::array kNames{"read", "write", "atomic", "fence", "barrier", "held", "wait", "fault"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace warpsan::report
