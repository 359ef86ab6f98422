// Picks the entries of a region's journals that later ones have not made redundant.
#pragma once

#include "check/race/journal.h"
#include "support/thread_pool.h"

namespace warpsan::check {

struct TimedEntry {
  const JournalEntry* entry;
  Time time;
};

// For each of the first `count` parts. The rest only stand in for those. A thread pool changes no result.
std::vector<std::vector<TimedEntry>> sift_journals(std::span<const JournalPart> parts, size_t count,
                                                   u32 region_size, const AccessKinds& sites,
                                                   ThreadPool* thread_pool);

}  // namespace warpsan::check
