// Global memory as it was before a launch, kept a page at a time as workers first write to it.
#pragma once

#include <mutex>
#include <optional>

#include "machine/events.h"
#include "support/arena.h"
#include "support/spin_lock.h"

namespace warpsan::machine {

class Snapshot {
 public:
  static constexpr u32 kPageBytes = Region::kPageBytes;

  // What is kept of one region.
  class Part {
   public:
    explicit Part(Region& whole);

    Region& region;
    // Null unless strong loads are followed. For each word, the highest block that wrote it strongly.
    Zeroed<u32> writers;

   private:
    friend class Snapshot;
    enum class Saved : u8 { kNo, kSoon, kYes };

    Zeroed<std::atomic<Saved>> pages_;
    // The host may be writing beside the kernel, so in its memory only these words are put back.
    std::optional<WordSet> written_;
  };

  // The pages that one worker has saved.
  class UndoLog {
   public:
    // Before the event's writes.
    void save(Part& part, const AccessEvent& event) {
      const u32 first = event.begin / kPageBytes;
      const u32 last = (event.end - 1) / kPageBytes;
      if (last - first > 1 || part.written_) return save_by_lane(part, event);
      if (!is_saved(part, first)) save_page(part, first);
      if (!is_saved(part, last)) save_page(part, last);
    }

    // Once no worker is writing, one of these is called.
    void keep_changes();
    void restore();

   private:
    struct Page;

    static bool is_saved(const Part& part, u32 page) {
      return part.pages_.get()[page].load(std::memory_order_acquire) == Part::Saved::kYes;
    }
    void save_by_lane(Part& part, const AccessEvent& event);
    void save_page(Part& part, u32 index);

    Arena room_;
    const Page* latest_ = nullptr;
    std::vector<const Page*> incomplete_;  // of regions that have undefined words
  };

  explicit Snapshot(bool follows_writers) : follows_writers_(follows_writers) {}
  ~Snapshot();

  bool follows_writers() const { return follows_writers_; }
  // Any worker may call this.
  Part& part_of(Region& region);

 private:
  bool follows_writers_;
  SpinLock mutex_;
  std::unordered_map<Region*, Part> parts_;
};

}  // namespace warpsan::machine
