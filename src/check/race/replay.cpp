// Moves a region's journals into its cells, less what later launches have made redundant.
#include <map>

#include "check/race/shadow.h"

namespace warpsan::check {
namespace {

struct TimedEntry {
  const JournalEntry* entry;
  Time time;
};

// The words that the plain loads, or the plain stores, of some launches have touched. Whatever races with an
// access that precedes those launches races with one of theirs too.
class Cover {
 public:
  explicit Cover(u32 region_size) : words_(region_size / 4 + 1) {}

  void clear() { words_.clear(); }
  bool contains(Span span) const {
    return span.is_empty() || words_.contains_all(span.begin / 4, divide_up(span.end, 4U));
  }
  bool contains(const JournalEntry& entry, u32 bytes) const {
    bool has_all = true;
    for_each_span(entry, bytes, [&](Span span) { has_all &= contains(span); });
    return has_all;
  }
  void add(const JournalEntry& entry, u32 bytes) {
    for_each_span(entry, bytes, [&](Span span) { words_.insert(divide_up(span.begin, 4U), span.end / 4); });
  }

 private:
  template <typename Visit>
  static void for_each_span(const JournalEntry& entry, u32 bytes, const Visit& visit) {
    if (entry.is_contiguous) return visit({entry.begin, entry.begin + kWarpSize * bytes});
    const Lanes offsets = entry.offsets(bytes);
    for (const u32 lane : EachLane(entry.lanes)) visit({offsets[lane], offsets[lane] + bytes});
  }

  machine::WordSet words_;
};

// Where many blocks that released nothing make the same atomic access, a history would keep only the first
// and the last.
void drop_repeated_atomics(std::vector<TimedEntry>& entries, const Sites& sites) {
  std::map<std::tuple<u32, u32, LaneMask, bool>, std::pair<u32, u32>> ends;
  std::vector<const std::pair<u32, u32>*> ends_by_entry(entries.size());
  for (u32 index = 0; index < entries.size(); ++index) {
    const JournalEntry& entry = *entries[index].entry;
    if (!sites[entry.site].is_atomic() || sites[entry.site].access->is_cas || entry.steps != nullptr)
      continue;
    auto& same = ends.try_emplace({entry.site, entry.begin, entry.lanes, entry.is_contiguous}, index, index)
                     .first->second;
    same.second = index;
    ends_by_entry[index] = &same;
  }
  u32 kept = 0;
  for (u32 index = 0; index < entries.size(); ++index) {
    const auto* same = ends_by_entry[index];
    if (same == nullptr || index == same->first || index == same->second) entries[kept++] = entries[index];
  }
  entries.resize(kept);
}

// For each part.
std::vector<std::vector<TimedEntry>> needed_entries(std::span<const JournalPart> parts, u32 region_size,
                                                    const Sites& sites) {
  std::vector<std::vector<TimedEntry>> needed(parts.size());
  Cover reads(region_size);
  Cover writes(region_size);
  for (size_t index = parts.size(); index-- > 0;) {
    const JournalPart& part = parts[index];
    if (index + 1 < parts.size() && !part.journal->launch().precedes(parts[index + 1].journal->launch())) {
      reads.clear();
      writes.clear();
    }
    if (reads.contains(part.reads) && writes.contains(part.writes)) continue;
    part.journal->for_each_entry(part.region, [&](const JournalEntry& entry, Time offset) {
      const Site& site = sites[entry.site];
      if (!(site.writes ? writes : reads).contains(entry, site.access->bytes()))
        needed[index].push_back({&entry, entry.time + offset});
    });
    if (!part.journal->has_releases()) drop_repeated_atomics(needed[index], sites);
    for (const TimedEntry& each : std::span(needed[index]).first(index > 0 ? needed[index].size() : 0)) {
      const Site& site = sites[each.entry->site];
      if (site.is_plain) (site.writes ? writes : reads).add(*each.entry, site.access->bytes());
    }
  }
  return needed;
}

// The sites of an entry's quiet lanes, and of the others. A journal does not say which bytes a CAS changed,
// or what a repeated store replaced, so the worst is assumed.
std::pair<u32, u32> sites_of(const JournalEntry& entry, const Site& first, const JournalPart& part) {
  constexpr u32 kAllBytes = 0xF;
  if (first.access->is_cas) return {entry.site + Sites::kFailedCas, entry.site + kAllBytes};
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

bool Shadow::journals_may_touch(Span span, bool counts_reads, const OperationRecord& later) const {
  if (newest_journal < later.floor) return false;
  return std::ranges::any_of(journals, [&](const JournalPart& part) {
    return (part.writes.overlaps(span) || (counts_reads && part.reads.overlaps(span))) &&
           !part.journal->launch().precedes(later);
  });
}

[[gnu::noinline]] void Shadow::replay_journals(const Horizon& horizon) {
  forget_settled_journals();
  const std::vector<JournalPart> parts = std::exchange(journals, {});
  newest_journal = 0;
  const std::vector<std::vector<TimedEntry>> needed = needed_entries(parts, size_, horizon.sites);
  for (size_t index = 0; index < parts.size(); ++index) {
    for (const auto [entry, time] : needed[index]) {
      const Site& first = horizon.sites[entry->site];
      const Lanes offsets = entry->offsets(first.access->bytes());
      prepare(first.access->element_bytes, entry->begin, std::ranges::max(offsets) + first.access->bytes());
      const auto [quiet_site, other_site] = sites_of(*entry, first, parts[index]);
      AccessLog::Entry logged{.time = time,
                              .first_thread = entry->warp * kWarpSize,
                              .begin = entry->begin,
                              .floor = parts[index].journal->launch().floor};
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
