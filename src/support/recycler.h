// Room for objects of one size that one thread makes and others destroy, which malloc serves badly. Freed
// room gathers in its thread, and goes back to the others a batch at a time. None is returned to the system.
#pragma once

#include <array>
#include <mutex>
#include <utility>
#include <vector>

#include "support/spin_lock.h"

namespace warpsan {

template <size_t kBytes>
class Recycler {
 public:
  static void* take() {
    if (own == nullptr || own->count == 0) own = depot().exchange_for_full(give_up_own());
    if (own->count > kAhead) __builtin_prefetch(own->rooms[own->count - 1 - kAhead], 1);
    return own->rooms[--own->count];
  }

  static void give(void* room) {
    if (own == nullptr || own->count == kBatch) own = depot().exchange_for_empty(give_up_own());
    own->rooms[own->count++] = room;
  }

 private:
  static constexpr u32 kBatch = 128;
  static constexpr u32 kAhead = 8;

  struct Batch {
    u32 count = 0;
    std::array<void*, kBatch> rooms{};
  };

  // What is handed in may be null. A batch with any room in it counts as full.
  class Depot {
   public:
    Batch* exchange_for_full(Batch* empty) {
      if (Batch* const full = exchange(empty, full_)) return full;
      Batch* const batch = exchange_for_empty(nullptr);
      auto* const rooms = static_cast<u8*>(::operator new(kBatch* kBytes));
      for (; batch->count < kBatch; ++batch->count)
        batch->rooms[batch->count] = rooms + batch->count * kBytes;
      return batch;
    }

    Batch* exchange_for_empty(Batch* full) {
      Batch* const empty = exchange(full, empty_);
      return empty != nullptr ? empty : new Batch;
    }

    void take_back(Batch* given) {
      const std::scoped_lock hold(lock_);
      if (given != nullptr) (given->count == 0 ? empty_ : full_).push_back(given);
    }

   private:
    Batch* exchange(Batch* given, std::vector<Batch*>& from) {
      take_back(given);
      const std::scoped_lock hold(lock_);
      if (from.empty()) return nullptr;
      Batch* const taken = from.back();
      from.pop_back();
      return taken;
    }

    SpinLock lock_;
    std::vector<Batch*> full_;
    std::vector<Batch*> empty_;
  };

  static Batch* give_up_own() {
    struct AtThreadExit {
      ~AtThreadExit() { depot().take_back(std::exchange(own, nullptr)); }
    };
    static thread_local const AtThreadExit kReturnsBatch;
    return std::exchange(own, nullptr);
  }

  // Never destroyed: the program may launch kernels while it exits.
  static Depot& depot() {
    static auto* const kept = new Depot;
    return *kept;
  }

  [[gnu::tls_model("initial-exec")]] static inline thread_local Batch* own = nullptr;
};

}  // namespace warpsan
