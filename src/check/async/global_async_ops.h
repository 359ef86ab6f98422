// The ranges of global memory that one cluster's async operations have touched, during a parallel attempt.
//
// The attempt's proof has each as an ordinary access at its issue, which finds all that is not ordered even
// with that. These lists are for what follows the issue but not the end. Most are never searched, so an index
// is made only when something comes near.
#pragma once

#include <unordered_map>

#include "check/trace/extent.h"
#include "check/vocabulary.h"

namespace warpsan::check {

class GlobalAsyncOps {
 public:
  using Visit = std::function<void(const AsyncPart&)>;

  // `is_over` says of an async operation that nothing can race with it any more.
  explicit GlobalAsyncOps(std::function<bool(const AsyncOp&)> is_over) : is_over_(std::move(is_over)) {}

  bool may_meet(const machine::Region& region, Span span, bool writes) const;
  void for_each_conflict(const machine::Region& region, Span span, bool writes, const Visit& visit);
  void add(const std::shared_ptr<const AsyncOp>& async_op, std::span<const machine::ByteRange> byte_ranges,
           bool writes);

 private:
  struct Entry {
    Span span;
    u32 async_op = 0;
    u32 lane = 0;
  };

  struct Ranges {
    static constexpr size_t kFirstPruning = 1 << 14;

    Span extent;
    std::vector<std::shared_ptr<const AsyncOp>> async_ops;
    std::vector<Entry> entries;
    std::unordered_multimap<u32, u32> by_line;  // the first `indexed` entries
    size_t indexed = 0;
    size_t prune_at = kFirstPruning;
  };

  void search(Ranges& ranges, Span span, bool are_writes, const Visit& visit) const;
  void prune(Ranges& ranges) const;

  std::function<bool(const AsyncOp&)> is_over_;
  std::unordered_map<const machine::Region*, std::array<Ranges, 2>> regions_;  // reads, then writes
};

}  // namespace warpsan::check
