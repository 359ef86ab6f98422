// The lines of global memory that a block may have in its multiprocessor's L1 cache.
//
// Old code acquires without a fence, which works only because what it then loads is not in that cache. A weak
// load fills a line, and only a device fence or an acquire drops it. So a write that the block has heard of
// since it filled the line may be missing there. The model follows the order of this run, and never evicts.
#pragma once

#include <unordered_map>

#include "order/epoch_table.h"

namespace warpsan::order {

// Whether the launch's instructions allow it at all.
bool may_read_stale_lines(const OperationRecord& launch);

class L1Cache {
 public:
  struct Line {
    Clock known;  // what the block had heard of when it was filled
    Pc filled_at = 0;
  };

  // For a new block. One that is not tracked stays empty.
  void reset(bool is_tracked);
  void invalidate();
  // A strong read has found this much released to the device, whether it acquires that or not.
  void learn_of(const Clock& released, const machine::AccessEvent& read);
  // Returns the lanes that may get a stale line.
  LaneMask load(const machine::AccessEvent& event) {
    return is_tracked_ && goes_through(*event.access, *event.region) ? fill(event) : 0;
  }

  // These are null unless the block has heard of something since it filled the line.
  const Line* line_at(u64 address) const;
  const Line* line_for(const lower::Access& load, const machine::Region& region, u32 offset) const {
    return goes_through(load, region) ? line_at(region.address + offset) : nullptr;
  }
  bool may_lack(const Line& line, const BlockRecord& writer, Stamp write) const {
    return writer.is_known_to(unfenced_, write, false) && !writer.is_known_to(line.known, write, false);
  }
  Pc last_flag_read() const { return last_flag_read_; }

 private:
  static constexpr u32 kLineBytes = 128;
  static constexpr size_t kFirstSort = 1024;

  static bool goes_through(const lower::Access& access, const machine::Region& region) {
    return access.kind == lower::Access::Kind::kLoad && !access.is_strong() && !access.bypasses_l1 &&
           !access.route.is_async && !region.is_shared();
  }
  LaneMask fill(const machine::AccessEvent& event);

  bool is_tracked_ = false;
  Clock known_;
  Clock unfenced_;  // the part of that which it has acquired without a fence
  Pc last_flag_read_ = 0;
  // By the line's number. Most blocks never hear of anything, so the latest fills are only listed.
  std::vector<std::pair<u64, Pc>> recent_;
  size_t sort_at_ = kFirstSort;
  std::unordered_map<u64, Line> older_;
};

}  // namespace warpsan::order
