// A finding while it is being worded, and the functions that word each type of fault.
#pragma once

#include <fmt/format.h>

#include "report/diagnosis/diagnosis.h"
#include "report/wording/names.h"

namespace warpsan::report {

struct Draft {
  explicit Draft(const Diagnosis& diagnosis)
      : launch(diagnosis.launch),
        finding{.kind = diagnosis.kind,
                .severity = diagnosis.severity,
                .kernel = launch != nullptr ? launch->program->name : ""} {}

  const LaunchInfo* launch;
  Finding finding;

  template <typename... Args>
  void headline(fmt::format_string<Args...> format, Args&&... args) {
    finding.message = fmt::format(format, std::forward<Args>(args)...);
  }
  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    finding.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  // With its label. The first is the primary one.
  template <typename... Args>
  void site(const Where& where, fmt::format_string<Args...> format, Args&&... args) {
    finding.sites.push_back(site_at(*launch, where, fmt::format(format, std::forward<Args>(args)...)));
  }
  // One whose label is "executed by warp 0" or the like.
  void site_by(const Where& where, std::string_view deed) { site(where, "{} by {}", deed, who(where)); }
  // Says where the object was allocated, unless it is a variable.
  void note_allocation(const machine::Object& object);

  std::string who(const Where& where) const { return report::who(*launch, where); }
  std::string call(Pc pc) const { return call_at(*launch, pc); }
  std::string work(Pc pc) const { return work_at(*launch, pc); }
  std::string location(MemoryLocation place) const {
    return location_name(*place.object, place.offset, launch);
  }
  // The file of the primary site goes without saying, so that site has to be there.
  std::string line(Pc pc) const { return line_of(*launch, pc, finding.sites.at(0).position); }
  // "`__syncwarp()` on line 19", "`cp.async.wait_group 1` on line 19".
  std::string call_on_line(Pc pc) const { return fmt::format("{} on {}", call(pc), line(pc)); }
  std::string wait_on_line(Pc pc) const;
  // "the write on line 19".
  std::string access_on_line(const lower::Access& access) const {
    return fmt::format("the {} on {}", type_name(access), line(access.pc));
  }
};

// Each gives the headline, the sites and the notes.

// races.cpp
void word(Draft& draft, const fault::DataRace& race);
void word(Draft& draft, const fault::EarlyAccumulatorRead& fault);
// hangs.cpp
void word(Draft& draft, const fault::Hang& hang);
void word(Draft& draft, const machine::FragileWait& wait);
// barriers.cpp
void word(Draft& draft, const fault::SplitBarrier& fault);
void word(Draft& draft, const fault::DifferentBarriers& fault);
void word(Draft& draft, const fault::SkippedBarrier& fault);
void word(Draft& draft, const fault::DividedClusterBarrier& fault);
void word(Draft& draft, const fault::BadArrival& fault);
void word(Draft& draft, const fault::ClashingArrivals& fault);
void word(Draft& draft, const fault::WrongMask& fault);
// async.cpp
void word(Draft& draft, const machine::AsyncMisuse& event);
void word(Draft& draft, const fault::EarlyMbarrierUse& fault);
void word(Draft& draft, const fault::LateMbarrierUse& fault);
void word(Draft& draft, const fault::LiveMbarrierAccess& fault);
void word(Draft& draft, const fault::OvertakingArrival& fault);
void word(Draft& draft, const fault::UnorderedSignal& fault);
void word(Draft& draft, const fault::CopyPendingAtExit& fault);
void word(Draft& draft, const fault::PeerNotRunning& fault);
void word(Draft& draft, const fault::PartialProduct& fault);
// tmem_misuse.cpp
void word(Draft& draft, const machine::TmemMisuse& event);
// invalid_access.cpp
void word(Draft& draft, const machine::InvalidAccess& event);
void word(Draft& draft, const fault::HostMemoryGone& fault);
void word(Draft& draft, const fault::InvalidTransfer& fault);
// undefined.cpp
void word(Draft& draft, const machine::UndefinedUse& event);
void word(Draft& draft, const fault::UndefinedCopy& fault);

// Parts of those that have files of their own.

// race_causes.cpp
void note_causes(Draft& draft, const fault::RaceSide& earlier, const fault::RaceSide& later,
                 const std::vector<cause::RaceCause>& causes);
// race_timeline.cpp. The draft's sites are the later access and then the earlier.
std::vector<Step> timeline_of(const Draft& draft, const fault::DataRace& race);
// stuck_mbarriers.cpp
void word_stuck_mbarriers(Draft& draft, const cause::StuckMbarriers& stuck);
// registers.cpp
void word_register_misuse(Draft& draft, const machine::AsyncMisuse& event);
void word_too_few_registers(Draft& draft, const machine::Wait& wait);
// repairs.cpp
std::string help_for(const Draft& draft, const repair::Repair& repair);

}  // namespace warpsan::report
