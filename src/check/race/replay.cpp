// Moves a region's journals into its cells.
#include "check/race/shadow.h"
#include "check/race/sieve.h"

namespace warpsan::check {
namespace {

// The sites of an entry's quiet lanes, and of the others. A journal does not say which bytes a CAS changed,
// or what a repeated store replaced, so the worst is assumed.
std::pair<u32, u32> sites_of(const JournalEntry& entry, const AccessKind& first, const JournalPart& part) {
  constexpr u32 kAllBytes = 0xF;
  if (first.access->atomic.is_cas) return {entry.site + AccessKinds::kFailedCas, entry.site + kAllBytes};
  if (!first.is_store()) return {entry.site, entry.site};
  const Effect changing =
      entry.follows_read || entry.follows_write ? Effect::kChangesAgain : Effect::kChanges;
  const Effect silent = part.has_earlier_writes ? Effect::kSilentInLaunch : Effect::kSilent;
  return {entry.site + static_cast<u32>(entry.follows_write ? changing : silent),
          entry.site + static_cast<u32>(changing)};
}

}  // namespace

void Shadow::forget_settled_journals() {
  std::erase_if(journals, [](const JournalPart& part) { return part.journal->launch().is_settled; });
}

u64 Shadow::cell_bytes_for_journals() const {
  Span touched;
  for (const JournalPart& part : journals) {
    touched.add(part.reads);
    touched.add(part.writes);
  }
  return touched.is_empty() ? 0 : u64{touched.end - touched.begin} / 4 * 2 * sizeof(Stamp);
}

bool Shadow::journals_may_touch(Span span, bool counts_reads, const OperationRecord& later) const {
  if (newest_journal < later.watermark) return false;
  return std::ranges::any_of(journals, [&](const JournalPart& part) {
    return (part.writes.overlaps(span) || (counts_reads && part.reads.overlaps(span))) &&
           !part.journal->launch().precedes(later);
  });
}

[[gnu::noinline]] void Shadow::replay_journals(const Horizon& horizon, Time kept_from,
                                               ThreadPool* thread_pool) {
  forget_settled_journals();
  const auto first_kept = std::ranges::find_if(
      journals, [&](const JournalPart& part) { return part.journal->launch().start >= kept_from; });
  const std::vector<std::vector<TimedEntry>> needed =
      sift_journals(journals, first_kept - journals.begin(), size_, horizon.sites, thread_pool);
  const std::vector<JournalPart> parts(journals.begin(), first_kept);
  journals.erase(journals.begin(), first_kept);
  if (journals.empty()) newest_journal = 0;
  for (size_t index = 0; index < parts.size(); ++index) {
    for (const auto [entry, time] : needed[index]) {
      const AccessKind& first = horizon.sites[entry->site];
      const Lanes offsets = entry->offsets(first.access->bytes());
      prepare(first.access->element_bytes, entry->begin, std::ranges::max(offsets) + first.access->bytes());
      const auto [quiet_site, other_site] = sites_of(*entry, first, parts[index]);
      AccessLog::Entry logged{.time = time,
                              .first_thread = entry->warp * kWarpSize,
                              .begin = entry->begin,
                              .watermark = parts[index].journal->launch().watermark};
      for (const auto& [site, lanes] :
           {std::pair{quiet_site, entry->lanes & entry->quiet}, {other_site, entry->lanes & ~entry->quiet}}) {
        logged.site = site;
        logged.lanes = lanes;
        logged.pattern = entry->is_contiguous && lanes == kAllLanes ? AccessLog::kContiguous : 0;
        if (lanes != 0) stamp_cells(logged, offsets, horizon);
      }
    }
  }
}

}  // namespace warpsan::check
