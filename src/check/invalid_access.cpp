#include "check/invalid_access.h"

#include <fmt/format.h>

namespace warpsan::check {
namespace {

using Reason = machine::InvalidAccess::Reason;

void explain_stray(const machine::InvalidAccess& event, report::Finding& finding) {
  const std::string type = type_name(*event.access);
  constexpr u64 kNearNull = 1 << 20;
  if (event.space == lower::Space::kLocal) {
    finding.message = fmt::format("{} outside every local variable", type);
    finding.notes = {"an array in the thread's own memory is indexed out of its bounds"};
  } else if (event.space == lower::Space::kShared) {
    finding.message = fmt::format("{} of shared memory in a kernel that has none", type);
  } else if (event.address < kNearNull) {
    finding.message = fmt::format("{} through a null pointer, at offset {}", type, event.address);
  } else {
    // The address itself would differ from run to run if it is the host's.
    finding.message = fmt::format("{} of an address that is in no allocation", type);
    finding.notes = {
        "a pointer from `malloc`, `new` or the host's stack is not valid on the device, and nor is one far "
        "outside its array"};
  }
}

void explain_overrun(const LaunchInfo& launch, const machine::InvalidAccess& event,
                     report::Finding& finding) {
  const machine::Object& object = *event.nearest;
  const s64 offset = finding.sites[0].access->offset;
  finding.message =
      fmt::format("{} {} of {}", type_name(*event.access), offset < 0 ? "before the start" : "past the end",
                  object_name(object, &launch));
  finding.notes.push_back(fmt::format("it touches bytes {} to {}, and there are {}", offset,
                                      offset + event.bytes - 1, object.size));
  if (object.is_dynamic)
    finding.help = {"the size of `extern __shared__` memory is the third argument of the launch, in bytes"};
  if (event.reason == Reason::kOverhang) {
    finding.notes.emplace_back(
        "a CAS loop on the word round a narrower value writes the other bytes back unchanged, so this works "
        "on hardware");
  }
}

report::Finding describe(const LaunchInfo& launch, const machine::InvalidAccess& event) {
  const lower::Access& access = *event.access;
  const std::string type = type_name(access);
  const machine::Object* object = event.nearest;
  report::Finding finding = launch.finding(
      report::Kind::kInvalidAccess,
      event.reason == Reason::kOverhang ? report::Severity::kNote : report::Severity::kError, "");
  finding.sites = {
      launch.site(event.where, fmt::format("{}-byte {} by {}", event.bytes, type, launch.who(event.where)))};
  std::string location = "local memory";
  if (object != nullptr) {
    const s64 address = event.space == lower::Space::kShared ? static_cast<s32>(event.address)
                                                             : static_cast<s64>(event.address);
    const s64 offset = address - static_cast<s64>(object->address);
    finding.sites[0].access = access_record(type, event.bytes, *object, offset, &launch);
    location = location_name(*object, offset, &launch);
    note_allocation(finding, *object, &launch);
  }
  if (event.reason == Reason::kFreed) {
    const std::string line = host_line(object->freed_at);
    finding.message = fmt::format("{} of {}, which has been freed", type, location);
    if (!line.empty()) finding.notes.push_back(fmt::format("it was freed at {}", line));
  } else if (event.reason == Reason::kMisaligned) {
    finding.message = fmt::format("misaligned {} of {}", type, location);
    finding.notes.push_back(fmt::format("the address has to be a multiple of {}", access.alignment));
  } else if (event.reason == Reason::kNoSuchBlock) {
    finding.message = fmt::format("{} of {} in a block that the cluster does not have", type, location);
    finding.notes.push_back(fmt::format("the ranks are 0 to {}", launch.cluster_size() - 1));
  } else if (event.reason == Reason::kOtherBlock) {
    finding.message =
        fmt::format("{} of {} in another block, by an instruction that stays in its own", type, location);
    finding.notes.emplace_back(
        "only `.shared::cluster` and generic accesses reach a peer, and of an mbarrier's operations only "
        "arrivals and byte counts");
  } else if (event.reason == Reason::kWrongSpace && event.space == lower::Space::kShared) {
    finding.message = fmt::format("{} through a pointer that has to be into shared memory, and is not", type);
  } else if (event.reason == Reason::kWrongSpace) {
    finding.message = fmt::format("{} through a pointer into the wrong kind of memory", type);
    finding.notes.emplace_back(
        event.space == lower::Space::kLocal
            ? "atomics work on global and shared memory, not on a thread's local variables"
            : "the instruction is for global memory, and the pointer is into shared or local memory");
  } else if (event.reason == Reason::kReadOnly) {
    finding.message = fmt::format("{} of {}, which is read-only on the device", type, location);
  } else if (object != nullptr) {
    explain_overrun(launch, event, finding);
  } else {
    explain_stray(event, finding);
  }
  return finding;
}

}  // namespace

void report_invalid_access(const LaunchInfo& launch, const machine::InvalidAccess& event,
                           Findings& findings) {
  findings.add({Checker::kInvalidAccess, launch.op(event.where.pc), nullptr, static_cast<u32>(event.reason)},
               1, [&] { return describe(launch, event); });
}

}  // namespace warpsan::check
