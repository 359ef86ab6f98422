// `cp.async`, `st.async` and `red.async`: up to 16 bytes for each lane, into shared memory.
#include <fmt/format.h>

#include <cstring>

#include "machine/async/async_step.h"
#include "machine/ops/access.h"

namespace warpsan::machine {
namespace {

std::optional<ByteRange> target_of(const AsyncStep& at, u32 lane) {
  return expect_range(at.step, {at.access(at.op.target_access), lane, at.wide(Async::kTarget, lane),
                                at.op.number, at.op.number});
}

u32 source_size(const AsyncStep& at, u32 lane) {
  const u32 bytes = at.word(Async::kAmount, lane);
  if (bytes <= at.op.number) return bytes;
  at.with_lanes(lane_bit(lane))
      .refuse(fmt::format("its source has {} bytes, and its target only {}", bytes, at.op.number));
  return at.op.number;
}

bool is_zeroed(const ByteRange& range) {
  return std::all_of(range.data(), range.data() + range.size(), [](u8 byte) { return byte == 0; });
}

}  // namespace

void copy_by_lane(const AsyncStep& at) {
  std::array<ByteRange, kWarpSize> reads;
  std::array<ByteRange, kWarpSize> writes;
  u32 read_count = 0;
  u32 write_count = 0;
  for (const u32 lane : EachLane(at.lanes)) {
    const u32 bytes = source_size(at, lane);
    const RangeRequest source{at.access(at.op.source_access), lane, at.wide(Async::kSource, lane), bytes,
                              at.op.number};
    const std::optional<ByteRange> from = bytes != 0 ? expect_range(at.step, source) : std::nullopt;
    if (from) reads[read_count++] = *from;
    std::optional<ByteRange> to = target_of(at, lane);
    if (!to) continue;

    const ByteRange rest{to->region, to->begin + bytes, to->end};
    to->is_unchanged = (!from || holds_same_bytes(*to, *from)) && is_zeroed(rest);
    tell(at.step, &AsyncObserver::overwriting, *to);
    if (from) move_bytes(at.step, *to, *from);
    if (rest.size() != 0) fill_bytes(rest, 0);
    if (!from && bytes != 0) spoil_bytes(at.step, *to);
    writes[write_count++] = *to;
  }
  announce_lanes(at.step, at.op.source_access, std::span(reads).first(read_count));
  at.tell_of_copy(
      {at.where(), &at.op, std::span(reads).first(read_count), std::span(writes).first(write_count)});
}

void store_asynchronously(const AsyncStep& at) {
  const u32 lane = first_lane(at.lanes);
  const std::optional<ByteRange> to = target_of(at, lane);
  if (to) tell(at.step, &AsyncObserver::overwriting, *to);
  if (to && at.op.reduces()) {
    const u64 operand = at.op.number == 8 ? at.wide(Async::kValues, lane) : at.word(Async::kValues, lane);
    u64 old = 0;
    std::memcpy(&old, to->data(), at.op.number);
    const u64 fresh = at.op.arithmetic.shared(old, operand, 0);
    std::memcpy(to->data(), &fresh, at.op.number);
  }
  for (u32 word = 0; to && word < at.op.number / 4; ++word) {
    const u32 offset = to->begin + 4 * word;
    Taint taint = at.step.warp.taints[at.op.sources[Async::kValues + word]][lane];
    if (at.op.reduces()) taint = merged(taint, to->region->taint(offset, 4));
    to->region->set_taint(offset, 4, sourced(at.step, taint, to->region->object, offset));
    const u32 value = at.word(Async::kValues + word, lane);
    if (!at.op.reduces()) std::memcpy(to->region->data + offset, &value, 4);
  }
  complete_on_mbarrier(at, {.writes = to ? std::span(&*to, 1) : std::span<const ByteRange>()},
                       at.wide(Async::kMbarrier, lane), at.op.number);
}

}  // namespace warpsan::machine
