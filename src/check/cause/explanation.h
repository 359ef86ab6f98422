// The causes and repairs of one race, and the functions that find them.
#pragma once

#include "check/async/groups.h"
#include "check/diagnosis.h"
#include "check/race.h"

namespace warpsan::check {

struct Explanation {
  std::vector<cause::RaceCause> causes;
  std::vector<repair::Repair> repairs;

  void blame(const cause::RaceCause& cause) { causes.push_back(cause); }
  void suggest(const repair::Repair& repair) { repairs.push_back(repair); }
};

// overlap_causes.cpp: for two operations. Returns whether the later is a dependent launch that overlaps the
// earlier.
bool explain_overlap(const Race& race, Explanation& out);

// thread_causes.cpp: for two threads of one launch.
void explain_threads(const Race& race, Explanation& out);
// timeline.cpp: for the same.
std::vector<fault::RaceEvent> timeline_of(const Race& race);

// edge_causes.cpp: for any two agents of one launch. Returns whether a partial edge leads from one to the
// other.
bool explain_partial_edge(const Race& race, Explanation& out);

// async_causes.cpp: for an asynchronous operation and anything else of its launch.
void explain_async(const Race& race, Explanation& out);
// For an earlier side that ends with the phase of an mbarrier that has this ticket.
void explain_unawaited_phase(const Race& race, const machine::ByteRange& mbarrier, Time ticket,
                             Explanation& out);
// For a product that its own warp has not waited for by the instruction `read`.
void explain_pending_product(const LaunchInfo& launch, const Groups::Products::Issue& issue,
                             const Groups::Products& products, Pc read, Explanation& out);

// tmem_causes.cpp: for an earlier side that is a `tcgen05` operation.
void explain_tmem_work(const Race& race, Explanation& out);

}  // namespace warpsan::check
