// One block's tensor memory.
//
// Each block has all 512 columns to itself. On hardware, blocks on one multiprocessor share them, and one may
// have to wait for another's to be freed.
#pragma once

#include <optional>

#include "machine/region.h"
#include "machine/tmem/columns.h"

namespace warpsan::machine {

struct TensorMemory {
  // A warp's half of an allocation or a deallocation by a pair. It stays until the warp has its answer.
  struct PairCall {
    Where where;
    bool allocates = false;
    Columns columns;
    bool is_answered = false;
  };

  // What starts afresh with each block.
  struct Usage {
    TmemAllocations live;
    TmemAllocations freed;  // each with the place of its end; the latest first
    std::optional<TmemAllocation> latest;
    std::optional<Where> relinquished_at;
    std::optional<Where> first_with_group;
    std::vector<PairCall> calls;
  };

  TensorMemory(u32 block_slot, bool is_in_cluster);

  u32* at(TmemCell cell) { return &cells[cell.offset() / 4]; }
  // The first of these columns that is not allocated, or their end.
  u32 first_missing(Columns columns) const;
  // Null if no warp waits for the peer.
  PairCall* open_call();

  std::vector<u32> cells;
  Region region;
  Usage usage;
};

}  // namespace warpsan::machine
