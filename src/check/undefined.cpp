#include "check/undefined.h"

#include <fmt/format.h>

#include <map>

namespace warpsan::check {
namespace {

using machine::Taint;
using machine::TaintSource;
using Source = TaintSource::Kind;

const lower::Op* op_of(const TaintSource& source) {
  return source.program == nullptr ? nullptr : &source.program->ops[source.pc];
}

source::SourceLocation source_site(const TaintSource& source, std::string_view label) {
  source::SourceLocation site = source.program->site(source.pc);
  site.label = label;
  return site;
}

// `effect` is "decides a branch" or the like. The finding's last site is the use.
report::Finding describe(const TaintSource& source, Taint taint, std::string_view effect,
                         const source::SourceLocation& use, const LaunchInfo* launch) {
  report::Finding finding{.kind = report::Kind::kUninitializedRead};
  if (launch != nullptr || source.program != nullptr)
    finding.kernel = (launch != nullptr ? launch->program : source.program)->name;
  if (source.kind == Source::kRegister) {
    finding.severity = report::Severity::kNote;
    finding.message = fmt::format("a variable that was never given a value {}", effect);
    if (source.program != nullptr) finding.sites = {source_site(source, "it is stored here")};
  } else if (source.kind == Source::kShuffle) {
    finding.kind = report::Kind::kWarpMask;
    finding.message = fmt::format("a value shuffled from a lane that took no part {}", effect);
    finding.sites = {source_site(
        source, fmt::format("reads from lane {}, which has exited or is not in the mask", taint.detail))};
    finding.notes = {"a shuffle from such a lane gives an undefined value, not zero"};
    finding.help = {
        "let all 32 lanes shuffle, with a neutral value in the spare ones, or ignore the result where the "
        "source lane is missing"};
  } else {
    const machine::Object* object = source.object;
    const std::string location =
        object == nullptr ? "a local variable" : location_name(*object, taint.detail, launch);
    finding.message = fmt::format("uninitialised data from {} {}", location, effect);
    finding.sites = {source_site(source, "read here, before anything has written it")};
    if (object != nullptr) note_allocation(finding, *object, launch);
    if (object != nullptr && object->is_allocation()) {
      finding.notes.emplace_back(
          "`cudaMalloc` does not clear memory, although a first run often finds zeros there");
      finding.help = {"write it first, with `cudaMemset` if it should start at zero"};
    } else if (object != nullptr) {
      finding.notes.emplace_back("shared memory starts with whatever an earlier block left there");
      finding.help = {"write every element that is read later, then `__syncthreads()`"};
    }
  }
  finding.sites.push_back(use);
  return finding;
}

struct Run {
  Taint taint;
  u32 offset = 0;
  u64 bytes = 0;
};

}  // namespace

void report_undefined_use(const LaunchInfo& launch, const machine::UndefinedUse& event, Findings& findings) {
  if (event.source.kind == Source::kInvalidLoad) return;  // it has been reported as that
  const Findings::Key key{Checker::kUndefined, op_of(event.source), launch.op(event.where.pc),
                          static_cast<u32>(event.source.kind)};
  findings.add(key, lane_count(event.where.lanes), [&] {
    constexpr std::array kEffects{"decides a branch", "is used in an address",
                                  "controls a barrier or a warp collective", "is printed"};
    const source::SourceLocation use =
        launch.site(event.where, fmt::format("used here by {}", launch.who(event.where)));
    return describe(event.source, event.taint, kEffects[static_cast<size_t>(event.kind)], use, &launch);
  });
}

void check_copied_bytes(const Operation& copy, u64 serial, const machine::Region& region, u32 begin, u32 end,
                        const machine::TaintSources& sources, Findings& findings) {
  if (region.is_range_defined(begin, end - begin)) return;
  std::map<u32, Run> runs;  // by source; 0 for padding and bytes that were never written
  for (u32 offset = begin; offset < end;) {
    const u32 bytes = std::min(4 - offset % 4, end - offset);
    if (const Taint taint = region.is_word_defined(offset) ? Taint{} : region.taint(offset, bytes)) {
      const bool matters = taint.is_spent != 0 || sources[taint.source].kind == Source::kInvalidLoad;
      runs.try_emplace(matters ? taint.source : 0, Run{taint, offset}).first->second.bytes += bytes;
    }
    offset += bytes;
  }
  for (const auto& entry : runs) {
    const TaintSource& source = sources[entry.first];
    const Run& run = entry.second;
    if (source.kind == Source::kInvalidLoad) continue;
    findings.add({Checker::kUndefined, op_of(source), nullptr, 0, serial}, divide_up<u64>(run.bytes, 4), [&] {
      const std::string location =
          location_name(*region.object, region.offset_in_object(run.offset), nullptr);
      const source::SourceLocation use =
          host_call_site(copy, fmt::format("{} copies it from {}", call_name(copy.call), location));
      if (entry.first != 0) return describe(source, run.taint, "reaches the host", use, nullptr);
      report::Finding finding{.kind = report::Kind::kUninitializedRead,
                              .severity = report::Severity::kNote,
                              .message = "padding, or memory that was never written, is copied to the host",
                              .sites = {use},
                              .notes = {"this is harmless as long as the host ignores those bytes"}};
      note_allocation(finding, *region.object, nullptr);
      return finding;
    });
  }
}

}  // namespace warpsan::check
