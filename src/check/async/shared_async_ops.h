// The async operations that have touched each word of one block's shared memory: the last to write it, and
// those that have read it or reduced into it since. Neighbouring words mostly have the same, and are judged
// together.
#pragma once

#include "check/trace/extent.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class SharedAsyncOps {
 public:
  void clear();
  bool may_meet(Span addresses, bool writes) const {
    return written_.overlaps(addresses) || (writes && read_.overlaps(addresses));
  }
  // Those that conflict with a read, or with a write. A run of words that have the same is visited once.
  template <typename Visitor>
  void for_each_conflict(Span addresses, bool writes, const Visitor& visit) const {
    Word before;
    for (u32 index = addresses.begin / 4;
         index < std::min<size_t>(divide_up(addresses.end, 4U), words_.size()); ++index) {
      const Word word = words_[index];
      const u32 address = std::max(4 * index, addresses.begin);
      if (word.writer != before.writer && word.writer != 0) visit(part_for(word.writer, true), address);
      for (u32 link = word.others != before.others && (writes || has_reductions_) ? word.others : 0;
           link != 0; link = links_[link].next) {
        const AsyncPart part = part_for(links_[link].mark, links_[link].reduces);
        if (writes || part.writes) visit(part, address);
      }
      before = word;
    }
  }

  // The ranges that follow are this async operation's.
  void begin(std::shared_ptr<const AsyncOp> async_op);
  void add_write(const machine::ByteRange& range);
  // A read or a reduction. It takes the place of those of its kind that have ended for its issuer.
  void add_other(const machine::ByteRange& range, bool reduces, const Viewer& issuer);

 private:
  // A mark is the index of an async operation, times 32, plus a lane.
  struct Word {
    u32 writer = 0;  // a mark
    u32 others = 0;  // a link
  };

  struct Link {
    u32 mark = 0;
    u32 next = 0;
    bool reduces = false;
  };

  static constexpr size_t kFirstCollection = 1024;

  AsyncPart part_for(u32 mark, bool writes) const {
    return {*async_ops_[mark / kWarpSize], mark % kWarpSize, writes};
  }
  u32 mark_for(const machine::ByteRange& range) const {
    return (async_ops_.size() - 1) * kWarpSize + range.lane;
  }
  std::span<Word> words_of(const machine::ByteRange& range, Span& extent);
  u32 extended(u32 list, Link fresh, const Viewer& issuer);
  void collect();

  std::vector<Word> words_;
  std::vector<Link> links_{1};
  std::vector<std::shared_ptr<const AsyncOp>> async_ops_{1};
  Span written_;
  Span read_;
  bool has_reductions_ = false;
  size_t collect_at_ = kFirstCollection;
  std::vector<std::pair<u32, u32>> extensions_;  // of lists, by the latest async operation
};

}  // namespace warpsan::check
