// Remembers who last won a compare-and-swap in a loop that waits, so that a hang can say who holds a lock.
#pragma once

#include <unordered_map>

#include "machine/events.h"

namespace warpsan::check {

class Locks {
 public:
  void accessed(const machine::AccessEvent& event) {
    if (event.access->atomic.is_cas && event.access->use.is_poll) note_winners(event);
  }

  // The thread that put the value there which the spin keeps reading; null if none is known to have.
  const machine::Where* holder_for(const machine::Wait& spin) const;

 private:
  struct Word {
    const machine::Object* object = nullptr;
    u64 offset = 0;
    u64 block = 0;  // for shared memory

    bool operator==(const Word&) const = default;
  };

  struct HashWord {
    size_t operator()(const Word& word) const;
  };

  struct Hold {
    machine::Where where;
    u32 value = 0;
  };

  void note_winners(const machine::AccessEvent& event);

  std::unordered_map<Word, Hold, HashWord> holds_;
};

}  // namespace warpsan::check
