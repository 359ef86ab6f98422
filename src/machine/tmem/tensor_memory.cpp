#include "machine/tmem/tensor_memory.h"

#include "support/simd.h"

namespace warpsan::machine {
namespace {

constexpr u32 kCells = kTmemLanes * kTmemColumns;

// Never destroyed, since undefined values name it for as long as the process runs.
const Object& tensor_memory_object() {
  static const auto* const object = new Object{.kind = Object::Kind::kTensor, .size = u64{4} * kCells};
  return *object;
}

}  // namespace

TensorMemory::TensorMemory(u32 block_slot, bool is_in_cluster)
    : cells(kCells + kGatherSlack),
      region(tensor_memory_object(), 0, 4 * kCells, reinterpret_cast<u8*>(cells.data())) {
  region.block_slot = block_slot;
  if (is_in_cluster) region.open_to_cluster();
}

u32 TensorMemory::first_missing(Columns columns) const {
  u32 column = columns.first;
  while (const TmemAllocation* const allocation = allocation_with(usage.live, {column, 1})) {
    column = allocation->columns.end();
    if (column >= columns.end()) return columns.end();
  }
  return column;
}

TensorMemory::PairCall* TensorMemory::open_call() {
  const auto found = std::ranges::find(usage.calls, false, &PairCall::is_answered);
  return found != usage.calls.end() ? &*found : nullptr;
}

}  // namespace warpsan::machine
