// Makes a word's history from its region's trace, when the word first becomes suspect.
#pragma once

#include "check/judge/history.h"
#include "check/trace/interval_index.h"
#include "check/trace/trace.h"

namespace warpsan::check {

// It indexes the trace as far as that has grown. Most regions never need one.
class Replay {
 public:
  explicit Replay(u32 region_size) : region_size_(region_size) {}

  // `present` is the word's value after the trace's last entry.
  History history_of(u32 word, WordValue present, const Trace& trace, const EpochView& view);
  // For a trace that has dropped entries.
  void clear();

 private:
  static constexpr u32 kLineWords = 32;

  // In a list of warp accesses, from the newest to the oldest. The link 0 ends it.
  struct Link {
    u32 access = 0;
    u32 next = 0;
  };

  void catch_up(const Trace& trace);
  void link(u32& head, u32 access);
  // These two go from the newest to the oldest.
  std::vector<u32> accesses_near(u32 word) const;
  std::vector<u32> ranges_over(u32 word);

  u32 region_size_;
  Trace::Position indexed_;
  Span linked_;
  // Contiguous accesses are listed by line, and the others by word.
  Zeroed<u32> by_line_;
  Zeroed<u32> by_word_;
  std::vector<Link> links_{1};
  IntervalIndex<u32> ranges_;
};

}  // namespace warpsan::check
