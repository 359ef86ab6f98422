// A finding as data: what went wrong, why, and which edits would repair it.
//
// A checker makes a Diagnosis and decides everything in it. report/wording turns it into a Finding, which has
// the sentences and the source lines, and decides nothing. A Diagnosis points at the launch's code and
// memory, so it is worded at once; a Finding stands alone.
#pragma once

#include "report/diagnosis/hangs.h"
#include "report/diagnosis/misuse.h"
#include "report/diagnosis/races.h"
#include "report/diagnosis/repairs.h"
#include "report/diagnostic.h"

namespace warpsan::report {

// Where the machine's event says all that is known of a fault, that event is the fault.
using Fault =
    std::variant<fault::DataRace, fault::EarlyAccumulatorRead, fault::Hang, machine::FragileWait,
                 fault::SplitBarrier, fault::DifferentBarriers, fault::SkippedBarrier,
                 fault::DividedClusterBarrier, fault::BadArrival, fault::ClashingArrivals, fault::WrongMask,
                 machine::AsyncMisuse, fault::EarlyMbarrierUse, fault::LateMbarrierUse,
                 fault::LiveMbarrierAccess, fault::OvertakingArrival, fault::UnorderedSignal,
                 fault::CopyPendingAtExit, fault::PeerNotRunning, fault::PartialProduct,
                 machine::InvalidAccess, fault::InvalidTransfer, machine::UndefinedUse, fault::UndefinedCopy,
                 fault::HostMemoryGone, machine::TmemMisuse>;

struct Diagnosis {
  Kind kind = Kind::kDataRace;
  Severity severity = Severity::kError;
  const LaunchInfo* launch =
      nullptr;  // whose instructions it names; null if only copies and memsets take part
  Fault fault;
  std::vector<repair::Repair> repairs;  // the best first
};

}  // namespace warpsan::report
