// The proof that some lanes are stuck in a loop.
//
// A loop's slice is the registers and loads that decide whether it exits. A Probe copies the slice's
// registers at the loop's head, and notes the words that the loop then touches. If the lanes come back with
// the same registers, and the words that the slice read are unchanged, they will repeat for ever unless
// another thread changes one. A Watch keeps those words while the lanes are parked.
//
// Invariant: lanes are parked only if running them could change nothing but the words in their Watch.
//
// It errs towards no proof. A slice with a counter or a clock never repeats, and a loop that touches too many
// words is given up on. Such a hang meets the step limit, which makes the run incomplete and never clean.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "machine/events.h"

namespace warpsan::machine {

struct Watch {
  struct Word {
    const u32* location = nullptr;
    u32 value = 0;

    bool has_changed() const { return __atomic_load_n(location, __ATOMIC_RELAXED) != value; }
  };

  const lower::Loop* loop = nullptr;
  LaneMask lanes = 0;
  std::vector<Word> reads;
  // What parking postpones: values that the loop would write again, if `inputs` are unchanged, and words
  // to which it would write something new each time.
  std::vector<Word> writes;
  std::vector<Word> inputs;
  std::vector<const u32*> varied;
  bool is_global = false;  // it reads more than shared memory
  bool is_host_visible = false;
  // Set once every resident thread has been stuck, so that only this could end the wait.
  std::optional<FragileWait::Kind> depends_on;
  // The first word that the loop's site read.
  const Object* object = nullptr;
  u64 offset = 0;
  u32 value = 0;

  bool has_changed() const;
  // Whether running the loop again could change a word that matters.
  bool could_change(const std::function<bool(const u32*)>& matters) const;
};

class Probe {
 public:
  Probe(const lower::Loop& loop, LaneMask lanes, const isa::Registers& registers);

  const lower::Loop& loop() const { return *loop_; }
  LaneMask lanes() const { return lanes_; }

  // Around each access. `region` is null for local memory.
  void before_access(const lower::Access& access, const u32* location, const Region* region, u32 offset);
  void after_write(const u32* location);
  // After an asynchronous copy, for each word of its source and of its target.
  void copied_from(const u32* location, const Region& region);
  void copied_to(const u32* location);
  // For a word that may change with any pass, though the passes look alike: an mbarrier's, or a sum.
  void accumulated_in(const u32* location);

  // At the loop's head. The registers may repeat only every few passes, so the copy is kept for twice as
  // many passes each time that it fails (Brent's method).
  bool repeats(const isa::Registers& registers);
  bool is_between_copies() const { return passes_ == 0; }
  bool memory_is_unchanged() const;
  Watch watch() const;

  // The lanes met others at a barrier, an mbarrier or a collective, so they are stuck only if their whole
  // block is.
  bool cooperates = false;
  bool is_idle = false;
  // How often it has repeated while the block's progress counter has had this value.
  u32 quiescent_repeats = 0;
  u64 progress_count = 0;

 private:
  struct Word {
    u32 first = 0;
    u32 latest = 0;
    bool decides = false;  // the slice read it
    bool is_input = false;
    bool is_written = false;
    bool is_unsteady = false;
    bool is_transient = false;  // it has had another value in between
    bool is_disturbed = false;  // by another thread
    bool accumulates = false;
    bool is_local = false;
  };

  // Null if there is no room for it.
  Word* find_or_add(const u32* location);
  void take_copy(const isa::Registers& registers);
  bool same(const std::vector<lower::Slot>& slots, size_t first, const isa::Registers& registers) const;
  bool is_disturbed() const;
  bool is_stuck(const isa::Registers& registers);

  const lower::Loop* loop_;
  LaneMask lanes_;
  std::vector<Lanes> copy_;  // the slice, then the value slots
  std::unordered_map<const u32*, Word> words_;
  u32 passes_ = 0;
  u32 span_ = 1;
  bool overflowed_ = false;
  bool is_steady_ = false;
  bool is_global_ = false;
  bool is_host_visible_ = false;
  const Object* object_ = nullptr;
  u64 offset_ = 0;
  u32 value_ = 0;
};

}  // namespace warpsan::machine
