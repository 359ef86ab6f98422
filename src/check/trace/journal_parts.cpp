#include "check/trace/journal_parts.h"

#include <algorithm>

namespace warpsan::check {
namespace {

template <typename Visit>
void for_each_from_last(const JournalParts::Part& part, const Visit& visit) {
  const std::span<const Journal::Run> runs = part.journal->runs();
  for (size_t nth = runs.size(); nth-- > 0;) {
    const auto& run = runs[nth];
    for (u32 index = run.count; index-- > 0;) {
      if (run.first[index].region == part.region) visit(run, run.first[index]);
    }
  }
}

WarpAccess adopted(Trace& trace, Journal& journal, const Journal::Run& run, const WarpAccess& entry) {
  return trace.adopt(journal.timed(run, entry), *run.values);
}

}  // namespace

bool JournalParts::may_touch(Span span, bool counts_reads, const OperationRecord& later) const {
  // The latest are the likeliest, and those from before its watermark precede it.
  for (auto part = parts_.rbegin(); part != parts_.rend() && part->journal->newest() >= later.watermark;
       ++part) {
    const bool is_near = part->writes.overlaps(span) || (counts_reads && part->reads.overlaps(span));
    if (is_near && !part->journal->launch().precedes(later)) return true;
  }
  return false;
}

void JournalParts::add(Part part) {
  if (parts_.size() == parts_.capacity()) forget_settled();
  newest_ = part.journal->newest();
  parts_.push_back(std::move(part));
}

void JournalParts::forget_settled() {
  std::erase_if(parts_, [](const Part& part) { return part.journal->launch().is_settled; });
}

void JournalParts::restart() {
  for (Part& part : parts_) part.position = {};
}

void JournalParts::replace_first(std::vector<std::vector<WarpAccess>> entries, Trace& trace,
                                 const Admit& admit) {
  u32 inserted = 0;
  for (size_t index = 0; index < parts_.size(); ++index) {
    parts_[index].position.accesses += inserted;
    if (index >= entries.size()) continue;
    std::ranges::reverse(entries[index]);
    std::ranges::for_each(entries[index], admit);
    trace.insert(parts_[index].position, entries[index]);
    inserted += entries[index].size();
  }
  parts_.erase(parts_.begin(), parts_.begin() + std::ssize(entries));
}

void JournalParts::move_all_to(Trace& trace, const Admit& admit) {
  forget_settled();
  std::vector<std::vector<WarpAccess>> entries(parts_.size());
  for (size_t index = 0; index < parts_.size(); ++index) {
    for_each_from_last(parts_[index], [&](const Journal::Run& run, const WarpAccess& entry) {
      entries[index].push_back(adopted(trace, *parts_[index].journal, run, entry));
    });
  }
  replace_first(std::move(entries), trace, admit);
}

Time JournalParts::sift_into(Trace& trace, Time kept_from, u32 region_size, const Admit& admit) {
  forget_settled();
  const auto is_kept = [&](const Part& part) { return part.journal->launch().start >= kept_from; };
  std::vector<std::vector<WarpAccess>> entries(std::ranges::find_if(parts_, is_kept) - parts_.begin());
  if (entries.empty()) return 0;

  Compactor compactor(region_size);
  Time dropped_before = 0;
  for (size_t index = parts_.size(); index-- > 0;) {
    const Part& part = parts_[index];
    const OperationRecord& launch = part.journal->launch();
    const bool is_moved = index < entries.size();
    const Compactor::Author author{launch, nullptr, !part.journal->has_releases(),
                                   launch.ends_after_all_earlier()};
    bool has_dropped = true;
    if (!compactor.covers(launch, part.reads, part.writes)) {
      has_dropped = false;
      for_each_from_last(part, [&](const Journal::Run& run, const WarpAccess& entry) {
        const bool is_needed = compactor.keeps(entry, author);
        if (is_needed && is_moved) entries[index].push_back(adopted(trace, *part.journal, run, entry));
        has_dropped |= !is_needed;
      });
    }
    if (is_moved && has_dropped) dropped_before = std::max(dropped_before, part.journal->newest() + 1);
  }
  replace_first(std::move(entries), trace, admit);
  return dropped_before;
}

}  // namespace warpsan::check
