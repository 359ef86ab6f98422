// What journals hold of one region, until it is needed in the region's trace.
#pragma once

#include <functional>

#include "check/trace/compaction.h"

namespace warpsan::check {

class JournalParts {
 public:
  struct Part {
    std::shared_ptr<Journal> journal;
    u16 region = 0;
    Span reads;
    Span writes;
    Trace::Position position;  // where its entries belong in the trace
  };

  // Is shown each entry on its way into the trace, and gives it its role.
  using Admit = std::function<void(WarpAccess&)>;

  std::span<const Part> parts() const { return parts_; }
  // 0 if there are none.
  Time newest() const { return parts_.empty() ? 0 : newest_; }
  bool may_touch(Span span, bool counts_reads, const OperationRecord& later) const;

  void add(Part part);
  void forget_settled();
  // For a trace that has been emptied.
  void restart();

  void move_all_to(Trace& trace, const Admit& admit);
  // Moves those of the launches that started before `kept_from`, less the entries that later ones stand for.
  // Returns the time before which some have been left out.
  Time sift_into(Trace& trace, Time kept_from, u32 region_size, const Admit& admit);

 private:
  // `entries` has those of each of the first parts, from the last to the first.
  void replace_first(std::vector<std::vector<WarpAccess>> entries, Trace& trace, const Admit& admit);

  std::vector<Part> parts_;
  Time newest_ = 0;
};

}  // namespace warpsan::check
