// Accesses to a region, a lane at a time.
#include <cstring>

#include "machine/ops/words.h"

namespace warpsan::machine {
namespace {

u64 read_bytes(const u8* data, u32 bytes) {
  switch (bytes) {
    case 1:
      return *data;
    case 2:
      return __atomic_load_n(reinterpret_cast<const u16*>(data), __ATOMIC_RELAXED);
    case 4:
      return __atomic_load_n(reinterpret_cast<const u32*>(data), __ATOMIC_RELAXED);
    default:
      return __atomic_load_n(reinterpret_cast<const u64*>(data), __ATOMIC_RELAXED);
  }
}

void write_bytes(u8* data, u32 bytes, u64 value) {
  switch (bytes) {
    case 1:
      *data = value;
      break;
    case 2:
      __atomic_store_n(reinterpret_cast<u16*>(data), value, __ATOMIC_RELAXED);
      break;
    case 4:
      __atomic_store_n(reinterpret_cast<u32*>(data), value, __ATOMIC_RELAXED);
      break;
    default:
      __atomic_store_n(reinterpret_cast<u64*>(data), value, __ATOMIC_RELAXED);
  }
}

// The taint of a value of one or two words.
struct WideTaint {
  Taint blamed;
  u64 bits = 0;

  void add(Taint word, u32 index) {
    blamed = merged(blamed, word);
    bits |= u64{word.bits} << 32 * index;
  }
  Taint word(u32 index) const { return blamed.with_bits(bits >> 32 * index); }
};

struct AtomicLane {
  isa::AtomicUpdate* update = nullptr;
  u64 old = 0;
  u64 operand = 0;
  u64 swapped = 0;  // for a CAS
};

u64 wide_source(const Step& step, const lower::Op& op, u32 first, u32 words, u32 lane) {
  return words == 2 ? step.wide_source(op, first, lane) : step.source(op, first)[lane];
}

void update_taints(Step& step, const lower::Op& op, const AccessEvent& event, u32 lane, AtomicLane values,
                   Loaded& loaded) {
  Region& region = *event.region;
  const Pieces pieces(*event.access);
  const u32 offset = event.offset(lane);
  WideTaint old;
  WideTaint operand;  // the last one, which for a CAS is the new value
  for (u32 i = 0; i < pieces.count; ++i) {
    old.add(sourced(step, region.taint(offset + 4 * i, pieces.bytes), region.object,
                    region.offset_in_object(offset)),
            i);
    operand.add(step.source_taints(op, op.source_count - pieces.count + i)[lane], i);
  }
  for (u32 i = 0; i < op.result_count; ++i) loaded.taints[i].set(lane, old.word(i));
  if (has_lane(event.failed, lane)) return;

  WideTaint fresh = operand;
  const isa::Spread spread = event.access->atomic.arithmetic.spread;
  if (!event.access->atomic.is_cas && spread == isa::Spread::kBitwise) {
    const auto result = [&](u64 old_fill, u64 operand_fill) {
      return values.update((values.old & ~old.bits) | old_fill,
                           (values.operand & ~operand.bits) | operand_fill, 0);
    };
    const u64 zeros = result(0, 0);
    fresh.bits = (zeros ^ result(old.bits, 0)) | (zeros ^ result(0, operand.bits)) |
                 (zeros ^ result(old.bits, operand.bits));
    fresh.blamed = merged(operand.blamed, old.blamed);
  } else if (!event.access->atomic.is_cas) {
    fresh = {merged(old.blamed, operand.blamed), spread_bits(spread, old.bits | operand.bits)};
    fresh.blamed.is_spent = 1;
  }
  for (u32 i = 0; i < pieces.count; ++i) region.set_taint(offset + 4 * i, pieces.bytes, fresh.word(i));
}

void note_comparison(AccessEvent& event, u32 lane, u64 old, u64 expected, u64 fresh) {
  if (old != expected) event.failed |= lane_bit(lane);
  event.changed_bytes[lane] = old == fresh ? 0 : differing_bytes(old, fresh);
}

void report_overhang(Step& step, const AccessEvent& event) {
  const Region& region = *event.region;
  for (const u32 lane : EachLane(event.where.lanes)) {
    if (event.offset(lane) + 4 <= region.size) continue;
    step.launch.observer->accessed_invalidly(
        {.where = event.where.with_lanes(lane_bit(lane)),
         .access = event.access,
         .reason = event.access->use.is_retried ? InvalidAccess::Reason::kOverhang
                                                : InvalidAccess::Reason::kOutOfBounds,
         .space = region.is_shared() ? lower::Space::kShared : lower::Space::kGlobal,
         .address = region.address + event.offset(lane),
         .bytes = 4,
         .nearest = region.object});
  }
}

template <typename Visit>
void for_each_probed_word(Step& step, const AccessEvent& event, const Visit& visit) {
  for (Probe& probe : step.warp.probes) {
    for (const u32 lane : EachLane(probe.lanes() & event.where.lanes)) {
      for (u32 byte = 0; byte < event.access->bytes(); byte += 4) {
        const u32 offset = event.offset(lane) + byte;
        visit(probe, reinterpret_cast<const u32*>(event.region->data) + offset / 4, offset);
      }
    }
  }
}

}  // namespace

u8 differing_bytes(u64 a, u64 b) {
  u8 bytes = 0;
  for (u32 byte = 0; byte < 4; ++byte) bytes |= ((a ^ b) >> 8 * byte & 0xFF) != 0 ? 1 << byte : 0;
  return bytes;
}

LaneMask defined_lanes(const AccessEvent& event) {
  LaneMask defined = 0;
  for (const u32 lane : EachLane(event.where.lanes)) {
    if (event.region->is_range_defined(event.offset(lane), event.access->bytes())) defined |= lane_bit(lane);
  }
  return defined;
}

Taint sourced(Step& step, Taint taint, const Object* object, u64 offset) {
  if (!taint || taint.source != 0) return taint;
  if (object != nullptr) {
    const Object& piece = innermost_object(*object, offset);
    offset -= piece.address - object->address;
    object = &piece;
  }
  taint.source = step.launch.taint_source(
      {.kind = TaintSource::Kind::kLoad, .program = &step.launch.program, .pc = step.pc, .object = object});
  taint.detail = offset;
  return taint;
}

Taint stored_taint(const Step& step, const lower::Op& op, Pieces pieces, u32 piece, u32 lane) {
  Taint taint = step.source_taints(op, lower::kFirstValue + piece)[lane];
  if (!taint) return taint;
  if (taint.source == 0) {
    taint.source = step.launch.taint_source(
        {.kind = TaintSource::Kind::kRegister, .program = &step.launch.program, .pc = step.pc});
  }
  return taint.with_bits(taint.bits & low_bits(8 * pieces.bytes));
}

void load_by_lane(Step& step, const AccessEvent& event, Loaded& loaded) {
  const Region& region = *event.region;
  const Pieces pieces(*event.access);
  for (u32 piece = 0; piece < pieces.count; ++piece) {
    for (const u32 lane : EachLane(event.where.lanes)) {
      const u32 offset = event.offset(lane) + piece * pieces.bytes;
      loaded.values[piece][lane] = pieces.extend(read_bytes(region.data + offset, pieces.bytes));
      if (region.is_all_defined() || region.is_word_defined(offset)) continue;
      const Taint taint =
          sourced(step, region.taint(offset, pieces.bytes), region.object, region.offset_in_object(offset));
      loaded.taints[piece].set(lane, taint.with_bits(pieces.extend(taint.bits)));
    }
  }
}

void store_by_lane(Step& step, const lower::Op& op, AccessEvent& event) {
  Region& region = *event.region;
  const Pieces pieces(*event.access);
  const u32 all_bits = low_bits(8 * pieces.bytes);
  Overwritten& old = event.overwritten;
  event.unchanged = event.where.lanes;
  for (const u32 lane : EachLane(event.where.lanes)) {
    std::array<Taint, isa::kMaxResultSlots> taints{};
    bool is_wholly_undefined = step.warp.taints.any();
    for (u32 piece = 0; piece < pieces.count && step.warp.taints.any(); ++piece) {
      taints[piece] = stored_taint(step, op, pieces, piece, lane);
      is_wholly_undefined &= taints[piece].bits == all_bits;
    }
    old.defined_bytes[lane] = region.defined_bytes(event.offset(lane), event.access->bytes());
    if (old.defined_bytes[lane] == low_bits(event.access->bytes())) {
      old.defined |= lane_bit(lane);
    } else if (old.defined_bytes[lane] != 0) {
      old.partly_defined |= lane_bit(lane);
    }
    for (u32 piece = 0; piece < pieces.count; ++piece) {
      const u32 offset = event.offset(lane) + piece * pieces.bytes;
      const u32 value = step.source(op, lower::kFirstValue + piece)[lane] & all_bits;
      old.pieces[piece][lane] = read_bytes(region.data + offset, pieces.bytes);
      if (old.pieces[piece][lane] != value || taints[piece]) event.unchanged &= ~lane_bit(lane);
      write_bytes(region.data + offset, pieces.bytes, value);
      if (taints[piece] || !region.is_word_defined(offset)) {
        if (is_wholly_undefined && !region.is_shared()) taints[piece].is_spent = 1;
        region.set_taint(offset, pieces.bytes, taints[piece]);
      }
    }
  }
  event.unchanged &= old.defined;
}

void update_atomically(Step& step, const lower::Op& op, AccessEvent& event, Loaded& loaded) {
  Region& region = *event.region;
  const lower::Access& access = *event.access;
  if (access.bytes() == 16) return swap_wide(step, op, event, loaded);
  const u32 bytes = access.element_bytes;
  const u32 words = divide_up(bytes, 4U);
  const u64 all_bits = ~u64{0} >> (64 - 8 * bytes);
  bool is_defined = reads_defined_words(event);
  for (u32 i = lower::kFirstValue; i < op.source_count; ++i) {
    is_defined &= (step.source_taints(op, i).lanes() & event.where.lanes) == 0;
  }
  if (event.end > region.size) report_overhang(step, event);

  if (is_defined && bytes == 4) return update_words(step, op, event, loaded.values[0]);
  AtomicLane values{.update = region.is_shared() ? access.atomic.arithmetic.shared
                                                 : access.atomic.arithmetic.global};
  for (const u32 lane : EachLane(event.where.lanes)) {
    const u32 offset = event.offset(lane);
    values.old = read_bytes(region.data + offset, bytes);
    values.operand = wide_source(step, op, lower::kFirstValue, words, lane) & all_bits;
    if (access.atomic.is_cas) values.swapped = wide_source(step, op, lower::kFirstValue + words, words, lane);
    const u64 fresh = values.update(values.old, values.operand, values.swapped);
    if (fresh != values.old) write_bytes(region.data + offset, bytes, fresh);
    loaded.values[0][lane] = values.old;
    loaded.values[1][lane] = values.old >> 32;
    if (access.atomic.is_cas) note_comparison(event, lane, values.old, values.operand, fresh);
    if (!is_defined) update_taints(step, op, event, lane, values, loaded);
  }
}

void show_probes_before(Step& step, const AccessEvent& event) {
  drop_departed_probes(step);
  for_each_probed_word(step, event, [&](Probe& probe, const u32* location, u32 offset) {
    probe.before_access(*event.access, location, event.region, offset);
  });
}

void show_probes_after(Step& step, const AccessEvent& event) {
  for_each_probed_word(step, event,
                       [](Probe& probe, const u32* location, u32) { probe.after_write(location); });
}

}  // namespace warpsan::machine
