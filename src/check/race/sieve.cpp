#include "check/race/sieve.h"

#include <map>

namespace warpsan::check {
namespace {

// The words that some accesses have touched.
class Cover {
 public:
  explicit Cover(u32 region_size) : words_(region_size / 4 + 1) {}

  void clear() { words_.clear(); }
  bool contains(Span span) const {
    return span.is_empty() || words_.contains_all(span.begin / 4, divide_up(span.end, 4U));
  }
  bool contains(const JournalEntry& entry, u32 bytes) const {
    if (bytes <= 4 && !entry.is_contiguous)
      return holds_for_spans(entry, bytes, [&](Span span) { return words_.contains(span.begin / 4); });
    return holds_for_spans(entry, bytes, [&](Span span) { return contains(span); });
  }
  void add(const JournalEntry& entry, u32 bytes) {
    holds_for_spans(entry, bytes, [&](Span span) {
      words_.insert(divide_up(span.begin, 4U), span.end / 4);
      return true;
    });
  }

 private:
  template <typename Test>
  static bool holds_for_spans(const JournalEntry& entry, u32 bytes, const Test& test) {
    if (entry.steps == nullptr)
      return test({entry.begin, entry.begin + bytes * (entry.is_contiguous ? kWarpSize : 1)});
    bool holds = true;
    for (const u32 step : std::span(entry.steps, lane_count(entry.lanes)))
      holds &= test({entry.begin + step, entry.begin + step + bytes});
    return holds;
  }

  machine::WordSet words_;
};

// Where many blocks that released nothing make the same atomic access, a history would keep only the first
// and the last.
void drop_repeated_atomics(std::vector<TimedEntry>& entries, const AccessKinds& sites) {
  std::map<std::tuple<u32, u32, LaneMask, bool>, std::pair<u32, u32>> ends;
  std::vector<const std::pair<u32, u32>*> ends_by_entry(entries.size());
  for (u32 index = 0; index < entries.size(); ++index) {
    const JournalEntry& entry = *entries[index].entry;
    if (!sites[entry.site].is_atomic() || sites[entry.site].access->atomic.is_cas || entry.steps != nullptr)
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

// Goes from the newest part to the oldest. Whatever races with an access races too with a plain one of its
// kind in a later launch, and with a later read by the same instruction.
class Sieve {
 public:
  Sieve(u32 region_size, const AccessKinds& sites, ThreadPool* thread_pool)
      : region_size_(region_size),
        sites_(sites),
        thread_pool_(thread_pool),
        reads_(region_size),
        writes_(region_size) {}

  void forget_later_parts() {
    reads_.clear();
    writes_.clear();
    reads_by_site_.clear();
    found_.clear();
  }

  void cover_with(const JournalPart& part) {
    for_each_uncovered(part, [&](const JournalEntry& entry, u32 /*block*/) { add(entry); });
  }

  std::vector<TimedEntry> sift(const JournalPart& part, bool has_older_parts) {
    // Nothing can come after just one of its readers, so each stands for the others.
    const bool are_readers_alike = part.writes.is_empty() && !part.journal->has_releases();
    std::vector<TimedEntry> needed;
    for_each_uncovered(part, [&](const JournalEntry& entry, u32 block) {
      needed.push_back({&entry, entry.time + part.journal->time_offset(block)});
      if (are_readers_alike && sites_[entry.site].is_plain) add(entry);
    });
    if (!part.journal->has_releases()) drop_repeated_atomics(needed, sites_);
    for (const TimedEntry& each : std::span(needed).first(has_older_parts ? needed.size() : 0))
      add(*each.entry);
    return needed;
  }

 private:
  bool is_covered(const JournalEntry& entry) const {
    const AccessKind& site = sites_[entry.site];
    const u32 bytes = site.access->bytes();
    if ((site.writes ? writes_ : reads_).contains(entry, bytes)) return true;
    if (site.writes || site.is_plain || may_have_observed_) return false;
    const auto same = reads_by_site_.find(entry.site);
    return same != reads_by_site_.end() && same->second.contains(entry, bytes);
  }

  void add(const JournalEntry& entry) {
    const AccessKind& site = sites_[entry.site];
    if (site.is_plain) return (site.writes ? writes_ : reads_).add(entry, site.access->bytes());
    if (!site.writes) found_.push_back(&entry);
  }

  // Reads that are not plain stand only for those of earlier launches.
  void begin(const JournalPart& part) {
    for (const JournalEntry* entry : std::exchange(found_, {})) {
      Cover& cover = reads_by_site_.try_emplace(entry->site, region_size_).first->second;
      cover.add(*entry, sites_[entry->site].access->bytes());
    }
    may_have_observed_ = !part.journal->launch().follows_all_earlier() || part.journal->has_releases();
  }

  // Most entries are covered before their batch begins, and the workers can throw those out side by side.
  template <typename Visit>
  void for_each_uncovered(const JournalPart& part, const Visit& visit) {
    if (reads_.contains(part.reads) && writes_.contains(part.writes)) return;
    begin(part);
    constexpr size_t kLargestBatch = 4096;
    std::span<const Journal::Run> rest = part.journal->runs();
    for (size_t size = 1; !rest.empty(); size = std::min(2 * size, kLargestBatch)) {
      const std::span<const Journal::Run> batch = rest.first(std::min(size, rest.size()));
      rest = rest.subspan(batch.size());
      const std::vector<std::vector<const JournalEntry*>> candidates = uncovered_in(batch, part.region);
      for (size_t index = 0; index < batch.size(); ++index) {
        for (const JournalEntry* entry : candidates[index]) {
          if (!is_covered(*entry)) visit(*entry, batch[index].block);
        }
      }
    }
  }

  std::vector<std::vector<const JournalEntry*>> uncovered_in(std::span<const Journal::Run> runs,
                                                             u16 region) const {
    std::vector<std::vector<const JournalEntry*>> uncovered(runs.size());
    ThreadPool alone(1);
    (thread_pool_ != nullptr ? *thread_pool_ : alone).for_each(runs.size(), [&](u32 /*worker*/, u64 index) {
      for (const JournalEntry& entry : runs[index].entries()) {
        if (entry.region == region && !is_covered(entry)) uncovered[index].push_back(&entry);
      }
      return true;
    });
    return uncovered;
  }

  u32 region_size_;
  const AccessKinds& sites_;
  ThreadPool* thread_pool_;
  Cover reads_;
  Cover writes_;
  std::map<u32, Cover> reads_by_site_;
  std::vector<const JournalEntry*> found_;  // for those, in the part before
  bool may_have_observed_ = false;          // the part's strong reads may give order
};

}  // namespace

std::vector<std::vector<TimedEntry>> sift_journals(std::span<const JournalPart> parts, size_t count,
                                                   u32 region_size, const AccessKinds& sites,
                                                   ThreadPool* thread_pool) {
  std::vector<std::vector<TimedEntry>> needed(count);
  if (count == 0) return needed;
  Sieve sieve(region_size, sites, thread_pool);
  for (size_t index = parts.size(); index-- > 0;) {
    const JournalPart& part = parts[index];
    if (index + 1 < parts.size() && !part.journal->launch().precedes(parts[index + 1].journal->launch()))
      sieve.forget_later_parts();
    if (index >= count) sieve.cover_with(part);
    if (index < count) needed[index] = sieve.sift(part, index > 0);
  }
  return needed;
}

}  // namespace warpsan::check
