// Faults in how tensor memory is allocated, addressed and freed.
#include "report/wording/tmem.h"

namespace warpsan::report {
namespace {

using machine::TmemMisuse;

void note_allocations(Draft& draft, const machine::TmemAllocations& allocations) {
  std::vector<std::string> names;
  names.reserve(allocations.size());
  for (const machine::TmemAllocation& allocation : allocations)
    names.push_back(
        fmt::format("{} from {}", columns_name(allocation.columns), draft.line(allocation.where.pc)));
  if (names.empty()) return draft.note("the block has no tensor memory at this point");
  draft.note("the block has {}", fmt::join(names, ", and "));
}

void word_bad_access(Draft& draft, const TmemMisuse& event, const std::string& work) {
  if (event.kind == TmemMisuse::Kind::kOutsideQuarter) {
    const u32 first = event.where.warp % machine::kTmemQuarters * kWarpSize;
    const bool is_misaligned = event.value >= first && event.value + event.limit <= first + kWarpSize;
    draft.headline("a {} names lanes {}-{} of tensor memory, {}", work, event.value,
                   event.value + event.limit - 1,
                   is_misaligned ? "which do not start at a multiple of 16" : "outside its warp's quarter");
    return draft.note("warp {} can reach only lanes {}-{}", event.where.warp, first, first + kWarpSize - 1);
  }
  draft.headline("a {} touches {} of tensor memory, and column {} {}", work, columns_name(event.columns),
                 event.value, event.other ? "has been freed" : "is not allocated");
  if (event.other) return draft.site_by(*event.other, "freed");
  note_allocations(draft, event.allocations);
}

void word_bad_free(Draft& draft, const TmemMisuse& event) {
  if (event.other) {
    draft.headline("{} of tensor memory are freed twice", columns_name(event.columns));
    return draft.site_by(*event.other, "first freed");
  }
  draft.headline("a `tcgen05.dealloc` names {}{}, which is not what one `tcgen05.alloc` gave",
                 columns_name(event.columns),
                 event.value != 0 ? fmt::format(" at lane {}", event.value) : "");
  note_allocations(draft, event.allocations);
}

// For one half of a pair's allocation or deallocation.
std::string request_at(const Draft& draft, Pc pc, machine::Columns columns) {
  if (draft.launch->async_at(pc).is_tmem(lower::TmemOp::Kind::kFree)) return "frees " + columns_name(columns);
  return "asks for " + counted(columns.count, "column");
}

}  // namespace

std::string columns_name(machine::Columns columns) {
  if (columns.count == 1) return fmt::format("column {}", columns.first);
  return fmt::format("columns {}-{}", columns.first, columns.end() - 1);
}

void word(Draft& draft, const TmemMisuse& event) {
  using Misuse = TmemMisuse::Kind;
  const std::string work = draft.work(event.where.pc);
  const Where other = event.other.value_or(Where{});
  draft.site_by(event.where, event.kind == Misuse::kLeak ? "allocated" : "executed");
  switch (event.kind) {
    case Misuse::kUnallocated:
    case Misuse::kFreed:
    case Misuse::kOutsideQuarter:
      return word_bad_access(draft, event, work);
    case Misuse::kNotAnAllocation:
      return word_bad_free(draft, event);
    case Misuse::kBadCount:
      return draft.headline("a {} is for {}, which is not a power of two from 32 to 512", work,
                            counted(event.value, "column"));
    case Misuse::kDifferentOperands:
      draft.headline("the lanes of a warp give one {} different operands", work);
      return draft.note("these lanes differ from the first, and the PTX ISA leaves the behaviour undefined");
    case Misuse::kPartialWarp:
      draft.headline("a {} is executed by only part of a warp", work);
      return draft.note("the other lanes have exited, or the block does not have them");
    case Misuse::kAfterRelinquish:
      draft.headline("a block allocates tensor memory after it has given up the right to");
      return draft.site_by(other, "given up");
    case Misuse::kGrowingAllocation:
      draft.headline("an allocation of {} columns of tensor memory follows one of {}", event.value,
                     event.limit);
      draft.site_by(other, "allocated");
      return draft.note("the PTX ISA says that a block's allocations should not grow");
    case Misuse::kLeak:
      draft.headline("a block exits without freeing {} of tensor memory", columns_name(event.columns));
      return draft.note(
          "the PTX ISA requires a `tcgen05.dealloc` for every allocation before the kernel exits");
    case Misuse::kNoPeer:
      draft.headline("a {} has `.cta_group::2`, and its block is not one of a pair", work);
      return draft.note("a pair is two blocks whose ranks differ in the lowest bit, and the cluster has {}",
                        counted(draft.launch->cluster_size(), "block"));
    case Misuse::kPeerNotStarted:
      draft.headline("a pair of blocks may allocate tensor memory before its second block has started");
      return draft.note(
          "with `.cta_group::2` the warp has to make sure that the other block is running, and nothing makes "
          "it wait "
          "for that block");
    case Misuse::kMixedGroups:
      draft.headline("the `tcgen05` instructions of one kernel have different `.cta_group`s");
      return draft.site_by(other, "executed");
    case Misuse::kPairDisagrees:
      draft.headline("the two blocks of a pair disagree: one {}, and the other {}",
                     request_at(draft, event.where.pc, event.columns),
                     request_at(draft, other.pc, event.other_columns));
      return draft.site_by(other, "executed");
  }
}

void word_stuck_allocation(Draft& draft, const machine::Wait& wait) {
  if (wait.kind == machine::Wait::Kind::kPeer) {
    draft.headline("a {} with `.cta_group::2` waits for ever for the other block of its pair",
                   draft.work(wait.where.pc));
    return draft.note(
        "a warp of each block has to execute it, and the first to come may wait for the second");
  }
  draft.headline("a `tcgen05.alloc` waits for ever for {} of tensor memory", counted(wait.value, "column"));
  note_allocations(draft, *wait.allocations);
  draft.note("there are {} in all, and no warp that could free some can go on", machine::kTmemColumns);
}

std::string help_for_allocation(repair::ChangeAllocation repair) {
  using enum repair::ChangeAllocation;
  switch (repair) {
    case kStayInside:
      return "allocate all the columns that it needs, and count them from the address that `tcgen05.alloc` "
             "stores";
    case kFreeLater:
      return "free the columns only after a barrier that every warp reaches when it has done with them";
    case kUseOwnQuarter:
      return "add `(warp % 4 * 32) << 16` to the address, where `warp` is the warp's index in its block";
    case kFreeAsAllocated:
      return "let one warp free each allocation once, with the address and the count that it was made with";
    case kRoundCount:
      return "round the count up to 32, 64, 128, 256 or 512";
    case kAgreeInWarp:
      return "give all the lanes the address or the count of the whole warp";
    case kUseWholeWarp:
      return "keep all 32 lanes running until the warp has executed it";
    case kRelinquishLater:
      return "move `tcgen05.relinquish_alloc_permit` after the block's last allocation";
    case kLargestFirst:
      return "make the largest allocation first";
    case kFreeBeforeExit:
      return "let one warp run `tcgen05.dealloc` on every way out of the kernel, once all have done with the "
             "columns";
    case kFreeFirst:
      return "let only one warp allocate, and ask for fewer columns or free some first";
    case kLaunchInPairs:
      return "launch it in clusters of an even size, as with `__cluster_dims__(2)`";
    case kAwaitPeer:
      return "put a barrier of the whole cluster before the allocation";
    case kUseOneGroup:
      return "give them all the same one";
    case kAgreeInPair:
      break;
  }
  return "let one warp of each block allocate and free the same columns, at the same point among their "
         "barriers";
}

}  // namespace warpsan::report
