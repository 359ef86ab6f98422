#include "support/arena.h"

#include <mutex>

#include "support/spin_lock.h"
#include "support/zeroed.h"

namespace warpsan {
namespace {

class ChunkPool {
 public:
  // Never destroyed: the program may launch kernels while it exits.
  static ChunkPool& instance() {
    static auto* const pool = new ChunkPool;
    return *pool;
  }

  u8* take() {
    for (;; add_slab()) {
      const std::scoped_lock hold(lock_);
      if (free_.empty()) continue;
      u8* const chunk = free_.back();
      free_.pop_back();
      return chunk;
    }
  }

  void give(const std::vector<u8*>& chunks) {
    const std::scoped_lock hold(lock_);
    free_.insert(free_.end(), chunks.rbegin(), chunks.rend());
  }

 private:
  // The slab is faulted in before any other thread can have a part of it, or each would clear a huge page.
  void add_slab() {
    constexpr size_t kHugePage = 2 << 20;
    Zeroed<u8> slab = map_zeroed(2 * kHugePage, 0);
    auto* const first = reinterpret_cast<u8*>(align_up(reinterpret_cast<size_t>(slab.get()), kHugePage));
    *first = 0;
    const std::scoped_lock hold(lock_);
    slabs_.push_back(std::move(slab));
    for (size_t end = kHugePage; end > 0; end -= Arena::kChunkBytes)
      free_.push_back(first + end - Arena::kChunkBytes);
  }

  SpinLock lock_;
  std::vector<u8*> free_;
  std::vector<Zeroed<u8>> slabs_;
};

}  // namespace

void Arena::add_chunk() {
  next_ = chunks_.emplace_back(ChunkPool::instance().take());
  left_ = kChunkBytes;
}

void Arena::clear() {
  if (!chunks_.empty()) ChunkPool::instance().give(chunks_);
  chunks_.clear();
  left_ = 0;
}

}  // namespace warpsan
