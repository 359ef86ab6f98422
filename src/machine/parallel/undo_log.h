// Lets a parallel attempt be undone: each page of global memory is saved before the first write to it.
//
// The WriteTracker is shared, and knows which pages have been saved. Each worker keeps the pages that it
// saved in an UndoLog of its own. This restores memory in place, at a cost that follows what the launch
// wrote; a replay that must leave the device alone uses a run::Checkpoint instead.
//
// Invariants: a page is saved exactly once, with its definedness, and no worker writes to it until that is
// done. So the logs are disjoint, and can be restored in any order.
#pragma once

#include <mutex>
#include <optional>

#include "machine/events.h"
#include "support/arena.h"
#include "support/spin_lock.h"

namespace warpsan::machine {

class WriteTracker {
 public:
  static constexpr u32 kPageBytes = Region::kPageBytes;

  // What is kept of one region.
  class RegionState {
   public:
    explicit RegionState(Region& whole);

    Region& region;
    // Null unless strong loads are followed. For each word, the highest block that wrote it strongly.
    Zeroed<u32> writers;

   private:
    friend class WriteTracker;
    enum class Saved : u8 { kNo, kInProgress, kYes };

    Zeroed<std::atomic<Saved>> pages_;
    // The host may be writing beside the kernel, so in its memory only these words are put back.
    std::optional<WordSet> written_;
  };

  // The pages that one worker has saved.
  class UndoLog {
   public:
    // Before the event's writes.
    void save(RegionState& state, const AccessEvent& event) {
      const u32 first = event.begin / kPageBytes;
      const u32 last = (event.end - 1) / kPageBytes;
      if (last - first > 1 || state.written_) return save_by_lane(state, event);
      if (!is_saved(state, first)) save_page(state, first);
      if (!is_saved(state, last)) save_page(state, last);
    }

    // Once no worker is writing, one of these is called.
    void keep_changes();
    void restore();

   private:
    struct Page;

    static bool is_saved(const RegionState& state, u32 page) {
      return state.pages_.get()[page].load(std::memory_order_acquire) == RegionState::Saved::kYes;
    }
    void save_by_lane(RegionState& state, const AccessEvent& event);
    void save_page(RegionState& state, u32 index);

    Arena arena_;
    const Page* latest_ = nullptr;
    std::vector<const Page*> incomplete_;  // of regions that have undefined words
  };

  explicit WriteTracker(bool follows_writers) : follows_writers_(follows_writers) {}
  ~WriteTracker();

  bool follows_writers() const { return follows_writers_; }
  // Any worker may call this.
  RegionState& state_for(Region& region);

 private:
  bool follows_writers_;
  SpinLock mutex_;
  std::unordered_map<Region*, RegionState> states_by_region_;
};

}  // namespace warpsan::machine
