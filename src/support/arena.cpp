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

  // The slab is faulted in before any other thread can have a part of it, or each would clear a huge page.
  void add_slab() {
    u8* const first = next_slab();
    *first = 0;
    const std::scoped_lock hold(lock_);
    for (size_t end = kHugePage; end > 0; end -= Arena::kChunkBytes)
      free_.push_back(first + end - Arena::kChunkBytes);
  }

  void give(const std::vector<u8*>& chunks) {
    const std::scoped_lock hold(lock_);
    free_.insert(free_.end(), chunks.rbegin(), chunks.rend());
  }

 private:
  u8* next_slab() {
    constexpr size_t kSlabsAtOnce = 16;
    const std::scoped_lock hold(lock_);
    if (slabs_left_ == 0) {
      const Zeroed<u8>& mapping = mappings_.emplace_back(map_zeroed((kSlabsAtOnce + 1) * kHugePage, 0));
      next_slab_ = reinterpret_cast<u8*>(align_up(reinterpret_cast<size_t>(mapping.get()), kHugePage));
      slabs_left_ = kSlabsAtOnce;
    }
    --slabs_left_;
    return std::exchange(next_slab_, next_slab_ + kHugePage);
  }

  SpinLock lock_;
  std::vector<u8*> free_;
  std::vector<Zeroed<u8>> mappings_;
  u8* next_slab_ = nullptr;
  size_t slabs_left_ = 0;
};

}  // namespace

void Arena::add_chunk() {
  next_ = chunks_.emplace_back(ChunkPool::instance().take());
  left_ = kChunkBytes;
}

void Arena::stock_up() {
  try {
    ChunkPool::instance().add_slab();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): whoever needs the room reports it
  }
}

void Arena::clear() {
  if (!chunks_.empty()) ChunkPool::instance().give(chunks_);
  chunks_.clear();
  left_ = 0;
}

}  // namespace warpsan
