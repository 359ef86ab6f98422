// Finding, announcing and moving the bytes of an asynchronous copy.
#include <cstring>

#include "machine/async/async_step.h"
#include "machine/ops/access.h"
#include "machine/ops/shape.h"
#include "machine/pool_map.h"

namespace warpsan::machine {
namespace {

using lower::Space;

Space space_for(const RangeRequest& request) {
  return request.access.space == Space::kGeneric ? space_of(request.address) : request.access.space;
}

void announce_event(Step& step, AccessEvent& event, u32 access, Region* region) {
  event.access = &step.launch.program.accesses[access];
  event.access_index = access;
  event.region = region;
  event.end = event.begin + event.pattern->span + event.access->bytes();
  if (region->object->kind == Object::Kind::kParameters) return;
  if (event.access->kind != lower::Access::Kind::kLoad) prepare_access<lower::Code::kStore>(step, event);
  step.launch.observer->accessed(event);
}

bool is_defined(const ByteRange& range) { return range.region->is_range_defined(range.begin, range.size()); }

Taint taint_at(Step& step, const ByteRange& from, u32 done, u32 bytes) {
  const Region& region = *from.region;
  return sourced(step, region.taint(from.begin + done, bytes), region.object,
                 region.offset_in_object(from.begin + done));
}

void set_taint(Step& step, const ByteRange& to, u32 done, u32 bytes, Taint taint) {
  if (taint && !to.region->is_shared()) expect_serial_run(step);
  to.region->set_taint(to.begin + done, bytes, taint);
}

}  // namespace

std::optional<ByteRange> find_range(Step& step, const RangeRequest& request) {
  const Space space = space_for(request);
  if (space != space_of(request.address) || space == Space::kLocal) return std::nullopt;
  u64 address = space == Space::kGlobal ? request.address : static_cast<u32>(request.address);
  Cta* const peer = space == Space::kShared ? peer_at(step, request.access, address) : nullptr;
  if (peer != nullptr) address &= lower::kSharedOffsetMask;
  Region* const region =
      peer != nullptr ? shared_region_near(step.launch, *peer, address) : find_region(step, space, address);
  if (region == nullptr || (address & (request.alignment - 1)) != 0) return std::nullopt;
  const u64 begin = address - region->address;
  const bool writes = request.access.kind != lower::Access::Kind::kLoad;
  if (begin >= region->size || region->offset_in_object(begin) + request.bytes > region->object->size ||
      (writes && !may_write(*region))) {
    return std::nullopt;
  }
  const PoolMap* const pools = region->object->pools.get();
  if (pools != nullptr && !pools->allows({address, address + request.bytes})) return std::nullopt;
  return ByteRange{region, static_cast<u32>(begin),
                   static_cast<u32>(std::min<u64>(begin + request.bytes, region->size)),
                   static_cast<u8>(request.lane)};
}

std::optional<ByteRange> expect_range(Step& step, const RangeRequest& request) {
  const std::optional<ByteRange> found = find_range(step, request);
  if (found) return found;
  InvalidAccess event{.where = step.where().with_lanes(lane_bit(request.lane)),
                      .access = &request.access,
                      .bytes = request.bytes};
  if (space_for(request) == Space::kShared && space_of(request.address) != Space::kShared) {
    event.reason = InvalidAccess::Reason::kWrongSpace;
    event.space = Space::kShared;
    step.launch.observer->accessed_invalidly(event);
  } else {
    report_invalid(step, event, space_for(request), request.address);
  }
  return std::nullopt;
}

void announce(Step& step, u32 access, const ByteRange& range) {
  Pattern& pattern = step.launch.access_caches[access].pattern;
  if (pattern.lanes != lane_bit(range.lane) || pattern.span != 0) {
    learn_pattern<VectorTarget::kPortable>(pattern, {}, lane_bit(range.lane),
                                           step.launch.program.accesses[access]);
    pattern.id = ++step.launch.patterns_made;
  }
  AccessEvent event;
  event.where = step.where().with_lanes(pattern.lanes);
  event.begin = range.begin;
  event.pattern = &pattern;
  event.unchanged = range.is_unchanged ? pattern.lanes : 0;
  announce_event(step, event, access, range.region);
}

void announce_pieces(Step& step, u32 access, ByteRange range) {
  constexpr u32 kCoarsestGranule = 8;
  while (range.size() != 0) {
    u32 bytes = std::min(std::bit_floor(range.size()), lower::kWidestPiece);
    if (range.begin % kCoarsestGranule != 0) bytes = std::min(bytes, range.begin & -range.begin);
    announce(step, access + std::countr_zero(bytes), range);
    range.begin += bytes;
  }
}

void announce_lanes(Step& step, u32 access, std::span<const ByteRange> byte_ranges) {
  for (LaneMask rest = low_bits(byte_ranges.size()); rest != 0;) {
    const ByteRange& leader = byte_ranges[first_lane(rest)];
    if (!std::has_single_bit(leader.size())) {
      announce_pieces(step, access, leader);
      rest &= rest - 1;
      continue;
    }
    Lanes offsets = broadcast(leader.begin);
    LaneMask lanes = 0;
    for (const u32 index : EachLane(rest)) {
      const ByteRange& range = byte_ranges[index];
      if (range.region != leader.region || range.size() != leader.size()) continue;
      offsets[range.lane] = range.begin;
      lanes |= lane_bit(range.lane);
      rest &= ~lane_bit(index);
    }
    const u32 sized = access + std::countr_zero(leader.size());
    Pattern& pattern = step.launch.access_caches[sized].pattern;
    const Lanes steps_before = pattern.steps;
    const LaneMask lanes_before = pattern.lanes;
    AccessEvent event;
    event.where = step.where().with_lanes(lanes);
    event.pattern = &pattern;
    event.begin =
        learn_pattern<VectorTarget::kPortable>(pattern, offsets, lanes, step.launch.program.accesses[sized]);
    if (lanes != lanes_before || pattern.steps != steps_before) pattern.id = ++step.launch.patterns_made;
    announce_event(step, event, sized, leader.region);
  }
}

bool holds_same_bytes(const ByteRange& to, const ByteRange& from) {
  return std::memcmp(to.data(), from.data(), from.size()) == 0 && is_defined(to) && is_defined(from);
}

void move_bytes(Step& step, const ByteRange& to, const ByteRange& from) {
  std::memmove(to.data(), from.data(), from.size());
  if (is_defined(from)) return to.region->define_range(to.begin, from.size());
  for (u32 done = 0; done < from.size(); done += 4) {
    const u32 bytes = std::min(from.size() - done, 4U);
    Taint taint = taint_at(step, from, done, bytes);
    if (taint.bits == ~0U && !to.region->is_shared()) taint.is_spent = 1;
    set_taint(step, to, done, bytes, taint);
  }
}

void reduce_bytes(Step& step, const ByteRange& to, const ByteRange& from, isa::AtomicUpdate* update,
                  u32 width) {
  for (u32 done = 0; done < from.size(); done += width) {
    u64 old = 0;
    u64 operand = 0;
    std::memcpy(&old, to.data() + done, width);
    std::memcpy(&operand, from.data() + done, width);
    const u64 fresh = update(old, operand, 0);
    std::memcpy(to.data() + done, &fresh, width);
  }
  if (is_defined(to) && is_defined(from)) return;
  const u32 bytes = std::min(width, 4U);
  for (u32 done = 0; done < from.size(); done += bytes) {
    Taint taint = merged(taint_at(step, to, done, bytes), taint_at(step, from, done, bytes));
    taint.is_spent = 1;
    set_taint(step, to, done, bytes, taint.with_bits(taint ? low_bits(8 * bytes) : 0));
  }
}

void pack_six_bit_bytes(Step& step, const ByteRange& to, const ByteRange& from) {
  std::array<u8, 12> packed{};
  for (u32 bit = 0; bit < 8 * packed.size(); ++bit)
    packed[bit / 8] |= (from.data()[bit / 6] >> bit % 6 & 1) << bit % 8;
  std::memcpy(to.data(), packed.data(), to.size());
  if (is_defined(from)) return to.region->define_range(to.begin, to.size());
  for (u32 done = 0; done < to.size(); done += 4) {
    Taint taint;
    for (u32 bit = 0; bit < 32; ++bit) {
      const u32 position = 8 * done + bit;
      const Taint element = taint_at(step, from, position / 6, 1);
      if (has_lane(element.bits, position % 6)) taint = merged(taint, element.with_bits(1U << bit));
    }
    taint.is_spent |= taint.bits == ~0U ? 1 : 0;
    set_taint(step, to, done, 4, taint);
  }
}

void fill_bytes(const ByteRange& to, u16 pattern) {
  for (u32 offset = to.begin; offset < to.end; ++offset)
    to.region->data[offset] = pattern >> 8 * (offset % 2);
  to.region->define_range(to.begin, to.size());
}

void spoil_bytes(Step& step, const ByteRange& to) {
  const Taint taint{.bits = ~0U,
                    .source = step.launch.taint_source({.kind = TaintSource::Kind::kInvalidLoad})};
  for (u32 done = 0; done < to.size(); done += 4)
    set_taint(step, to, done, std::min(to.size() - done, 4U), taint);
}

}  // namespace warpsan::machine
