// Each thread's own memory. The lanes' words are interleaved, so the usual access, with one address in all
// lanes, is a vector move.
#include <fmt/format.h>

#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

constexpr u32 kLargestStack = 512 * 1024;  // CUDA's limit for a thread

void show_probes(Step& step, const lower::Access& access, const LocalWord& word, LaneMask lanes,
                 bool is_after) {
  for (Probe& probe : step.warp.probes) {
    for (const u32 lane : EachLane(probe.lanes() & lanes)) {
      if (is_after) {
        probe.after_write(&word.values[lane]);
      } else {
        probe.before_access(access, &word.values[lane], nullptr, 0);
      }
    }
  }
}

void load_piece(Step& step, const LocalWord& word, u32 address, Pieces pieces, LaneMask lanes, Lanes& values,
                LaneTaints& taints) {
  const u32 shift = 8 * (address % 4);
  Lanes extended;
  for (u32 lane = 0; lane < kWarpSize; ++lane) extended[lane] = pieces.extend(word.values[lane] >> shift);
  blend(values, extended, lanes);
  for (const u32 lane : EachLane(word.taints.lanes() & lanes)) {
    const Taint taint = word.taints[lane];
    taints.set(lane, sourced(step, taint.with_bits(pieces.extend(taint.bits >> shift)), nullptr, address));
  }
}

void store_piece(Step& step, const lower::Op& op, LocalWord& word, u32 address, Pieces pieces, u32 piece,
                 LaneMask lanes) {
  const u32 shift = 8 * (address % 4);
  const u32 covered = low_bits(8 * pieces.bytes) << shift;
  const Lanes& values = step.source(op, lower::kFirstValue + piece);
  Lanes updated;
  for (u32 lane = 0; lane < kWarpSize; ++lane) {
    updated[lane] = (word.values[lane] & ~covered) | (values[lane] << shift & covered);
  }
  blend(word.values, updated, lanes);
  if (pieces.bytes == 4) word.taints.clear(lanes);
  const LaneMask tainted = word.taints.lanes() | step.source_taints(op, lower::kFirstValue + piece).lanes();
  for (const u32 lane : EachLane(tainted & lanes)) {
    const Taint old = word.taints[lane];
    const Taint fresh = stored_taint(step, op, pieces, piece, lane);
    word.taints.set(lane, merged(fresh.with_bits(fresh.bits << shift), old.with_bits(old.bits & ~covered)));
  }
}

}  // namespace

LaneMask access_local(Step& step, const lower::Op& op, const Lanes& addresses, LaneMask lanes,
                      Loaded& loaded) {
  const lower::Access& access = step.launch.program.accesses[op.detail];
  const u32 address = addresses[first_lane(lanes)];
  lanes &= lanes_where([&](u32 lane) { return addresses[lane] == address; });
  if (op.code == lower::Code::kCheckLoad || op.code == lower::Code::kHoldLoad) return lanes;
  LocalMemory& local = step.warp.local;
  const u64 last_word = (u64{address} + access.bytes() - 1) / 4;
  LaneMask valid = 0;
  if (last_word < local.size() && address % access.alignment == 0 && op.code != lower::Code::kAtomic) {
    valid = lanes & local[address / 4].valid & local[last_word].valid;
  }
  for (const u32 lane : EachLane(lanes & ~valid))
    access_invalidly(step, op, lower::Space::kLocal, address, lane, loaded);
  if (valid == 0) return lanes;

  const Pieces pieces(access);
  for (u32 piece = 0; piece < pieces.count; ++piece) {
    const u32 at = address + piece * pieces.bytes;
    LocalWord& word = local[at / 4];
    show_probes(step, access, word, valid, false);
    if (op.code == lower::Code::kLoad) {
      load_piece(step, word, at, pieces, valid, loaded.values[piece], loaded.taints[piece]);
    } else {
      store_piece(step, op, word, at, pieces, piece, valid);
      show_probes(step, access, word, valid, true);
    }
  }
  return lanes;
}

void enter_frame(Step& step, const lower::Op& op) {
  const Lanes& addresses = step.source(op, 0);
  const Lanes& sizes = step.source(op, 1);
  LocalMemory& local = step.warp.local;
  for (LaneMask rest = step.lanes; rest != 0;) {
    const u32 address = addresses[first_lane(rest)];
    const u32 size = sizes[first_lane(rest)];
    const LaneMask lanes =
        rest & lanes_where([&](u32 lane) { return addresses[lane] == address && sizes[lane] == size; });
    rest &= ~lanes;
    if (u64{address} + size > kLargestStack) {
      return step.fail(Failure::Kind::kLimit,
                       fmt::format("a thread's stack grew past {} KB", kLargestStack / 1024));
    }
    const u32 end = divide_up(address + size, 4U);
    const u32 gap_end = end + lower::kFrameGap / 4;
    local.grow_to(gap_end);
    for (u32 index = address / 4; index < gap_end; ++index) {
      LocalWord& word = local[index];
      word.valid = index < end ? word.valid | lanes : word.valid & ~lanes;
      word.taints.set_unwritten(lanes);
    }
  }
}

}  // namespace warpsan::machine
