// Log compaction: picks the entries of a long trace, or of a region's journals, that no later one stands for.
//
// A later entry stands for an earlier one if whatever races with the earlier races with it too. So compaction
// never hides that a word has a race, though it may leave out some of the instructions that take part. It
// does lose values. Forgotten says which, and the judge gives no excuse that would depend on them.
#pragma once

#include <map>
#include <unordered_map>

#include "check/trace/journal.h"

namespace warpsan::check {

class Forgotten {
 public:
  // An access can rely on the word's values only if all accesses before this time precede it.
  Time exact_since(u32 word) const { return std::max(all_before_, before_ ? before_.get()[word] : 0); }
  void forget_all_before(Time time) { all_before_ = std::max(all_before_, time); }
  void forget(Span span, Time before, u32 region_size);

 private:
  Time all_before_ = 0;
  Zeroed<Time> before_;  // by word
};

// It has to be shown the entries from the newest to the oldest.
class Compactor {
 public:
  explicit Compactor(u32 region_size) : region_size_(region_size), superseded_(region_size) {}

  // Who made an entry.
  struct Author {
    const OperationRecord& owner;
    const BlockRecord* block = nullptr;  // null if it is not known
    bool is_sealed = false;              // nothing in its launch can be ordered after it
    bool ran_alone = true;  // otherwise a strong read may be all that orders a write with later work
  };

  bool keeps(const WarpAccess& access, const Author& author);
  bool keeps(const RangeAccess& range);
  // Whether it would keep nothing of a launch that has touched only these bytes.
  bool covers(const OperationRecord& launch, Span reads, Span writes);

 private:
  // The words that some accesses have touched.
  class Cover {
   public:
    explicit Cover(u32 region_size) : words_(region_size / 4 + 1) {}

    bool contains(Span span) const {
      return span.is_empty() || words_.contains_all(span.first_word(), span.end_word());
    }
    void add(Span span) { words_.insert(divide_up(span.begin, 4U), span.end / 4); }

   private:
    machine::WordSet words_;
  };

  // The entries of one instruction on one stream. All plain reads count as one instruction, which is null.
  struct Site {
    explicit Site(u32 region_size) : cover(region_size) {}

    // Entries that stand only for what the operations before their owner did.
    struct Pending {
      const OperationRecord* owner = nullptr;
      std::vector<Span> spans;
    };

    // The entries that follow are this operation's.
    void turn_to(const OperationRecord& owner);
    // A later operation of the stream stands for an earlier one, and a sealed block for the rest of its
    // launch.
    void add(Span span, bool is_sealed) {
      Pending& own = pending.back();
      is_sealed&& own.owner->covers_its_stream() ? cover.add(span) : own.spans.push_back(span);
    }

    Cover cover;
    std::vector<Pending> pending;  // the last is the present operation's, which the others overlap
  };

  // Who made an entry, and what it did, but for its steps or pieces.
  using Fingerprint = std::array<u64, 4>;
  struct HashFingerprint {
    size_t operator()(const Fingerprint& fingerprint) const;
  };

  Site* site_of(const void* instruction, const OperationRecord& owner);
  bool is_covered(Span span, const Site* site) const {
    return (site != nullptr && site->cover.contains(span)) || superseded_.contains(span);
  }
  bool repeats(const Fingerprint& fingerprint, std::span<const std::byte> details);

  u32 region_size_;
  Cover superseded_;
  std::map<std::pair<const void*, u32>, Site> sites_;
  std::unordered_map<Fingerprint, std::span<const std::byte>, HashFingerprint> later_entries_;
};

// `watermark` is that of the latest work.
Trace compacted(const Trace& trace, u32 region_size, const EpochView& view, Time watermark,
                Forgotten& forgotten);

}  // namespace warpsan::check
