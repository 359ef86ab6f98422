// One lane's bulk or tensor copy, or reduction.
#include <fmt/format.h>

#include <cstring>

#include "machine/async/async_step.h"
#include "machine/async/tensor_map.h"

namespace warpsan::machine {
namespace {

using lower::Access;
using lower::Space;

std::optional<ByteRange> find_map(const AsyncStep& at, Async::Operand operand) {
  const Access& access = at.access(at.op.map_access);
  const u32 lane = first_lane(at.lanes);
  const std::optional<ByteRange> map =
      expect_range(at.step, {access, lane, at.wide(operand, lane), TensorMap::kBytes, access.alignment});
  if (map) announce(at.step, at.op.map_access, *map);
  return map;
}

std::span<u8, TensorMap::kBytes> bytes_of(const ByteRange& map) {
  return std::span<u8, TensorMap::kBytes>(map.data(), TensorMap::kBytes);
}

// The arithmetic of a reduction through a map. Only the types that say so flush subnormals.
Result<isa::AtomicUpdate*> reduction_for(std::string_view operation, const TensorMap& map) {
  constexpr std::array<std::string_view, 13> kTypes{"u8",  "u16", "u32", "s32",  "u64", "s64", "f16",
                                                    "f32", "f32", "f64", "bf16", "f32", "f32"};
  if (map.is_packed()) return invalid("packed elements cannot be reduced");
  std::string type(kTypes[static_cast<size_t>(map.type)]);
  const bool is_logical = operation == "and" || operation == "or" || operation == "xor";
  if (is_logical && type[0] != 'f') type[0] = 'b';
  const bool flushes = map.type == TensorMap::Type::kF32Ftz || map.type == TensorMap::Type::kTf32Ftz;
  return isa::decode_atomic(operation, type).map([&](const isa::AtomicArithmetic& arithmetic) {
    return flushes ? arithmetic.global : arithmetic.shared;
  });
}

// Its near end is the one in the shared memory of the block that issues it, or of a load's target.
class BulkCopy {
 public:
  explicit BulkCopy(const AsyncStep& at)
      : at_(at),
        step_(at.step),
        op_(at.op),
        lane_(first_lane(at.lanes)),
        source_(at.access(op_.source_access)),
        target_(at.access(op_.target_access)),
        update_(op_.arithmetic.shared) {}

  void execute() {
    // The order of atomics between blocks is the serial run's to choose.
    if (op_.reduces() && target_.space == Space::kGlobal) expect_serial_run(step_);
    if (!(op_.kind == Async::Kind::kTensorCopy ? plan_box() : plan_range())) return;
    const u64 target = at_.wide(Async::kTarget, lane_);
    const u64 mbarrier = at_.wide(Async::kMbarrier, lane_);
    if (!op_.multicasts) return deliver(target, mbarrier);

    // For a pair, each target's bytes count in the one of its blocks that is even or odd as the mbarrier's
    // is.
    const u32 window = static_cast<u32>(mbarrier) >> lower::kPeerShift;
    const u32 parity = (window == 0 ? step_.cta.rank : window - 1) % 2;
    for (const u32 rank : EachLane(multicast_ranks(at_))) {
      deliver(address_in_block(step_, target, rank),
              address_in_block(step_, mbarrier, op_.is_for_pair ? rank - rank % 2 + parity : rank));
    }
  }

 private:
  bool is_load() const { return source_.space == Space::kGlobal; }
  u32 near_offset() const {
    return at_.word(is_load() ? Async::kTarget : Async::kSource, lane_) & lower::kSharedOffsetMask;
  }

  // A piece's `global` is the address at the far end, which a copy to a peer has in shared memory too.
  bool plan_range() {
    bytes_ = at_.word(Async::kAmount, lane_);
    if (bytes_ % source_.alignment != 0) {
      at_.refuse(
          fmt::format("its size is {} bytes, which is not a multiple of {}", bytes_, source_.alignment));
      return false;
    }
    const u64 far = at_.wide(is_load() ? Async::kSource : Async::kTarget, lane_);
    if (op_.sources.size() > Async::kValues) return plan_masked_range(far);
    if (bytes_ != 0) pieces_.push_back({near_offset(), far, bytes_});
    return true;
  }

  // `.cp_mask` chooses among each 16 bytes. A piece that starts inside a word ends with it.
  bool plan_masked_range(u64 target) {
    if (target % target_.alignment != 0)
      return expect_range(step_, {target_, lane_, target, 1, target_.alignment}).has_value();
    alignment_ = 1;
    const u32 mask = at_.word(Async::kValues, lane_);
    for (u32 byte = 0; byte < std::min(bytes_, lower::kSharedOffsetMask); ++byte) {
      if (!has_lane(mask, byte % 16)) continue;
      Piece* const last = pieces_.empty() ? nullptr : &pieces_.back();
      if (last != nullptr && last->global + last->bytes == target + byte &&
          (last->global % 4 == 0 || byte % 4 != 0)) {
        ++last->bytes;
      } else {
        pieces_.push_back({near_offset() + byte, target + byte, 1});
      }
    }
    return true;
  }

  bool plan_box() {
    map_range_ = find_map(at_, is_load() ? Async::kSource : Async::kTarget);
    if (!map_range_) return false;
    map_ = TensorMap::decode(bytes_of(*map_range_));
    std::vector<s32> values;
    for (u32 operand = Async::kValues; operand < op_.sources.size(); ++operand)
      values.push_back(static_cast<s32>(at_.word(operand, lane_)));
    const TensorCopy copy{op_.tensor_mode, is_load(), std::span(values).first(op_.number),
                          std::span(values).subspan(op_.number)};
    Result<void> allowed =
        map_ ? check_copy(*map_, copy) : invalid("its tensor map was not made by `cuTensorMapEncodeTiled`");
    if (allowed && op_.reduces())
      allowed = reduction_for(op_.reduction, *map_).map([&](isa::AtomicUpdate* found) { update_ = found; });
    if (!allowed) {
      at_.refuse(allowed.error());
      return false;
    }
    alignment_ = 1;
    bytes_ = box_bytes(*map_, copy);
    box_pieces(*map_, copy, near_offset(), pieces_);
    return true;
  }

  void deliver(u64 target, u64 mbarrier) {
    reads_.clear();
    writes_.clear();
    const u64 near = is_load() ? target : at_.wide(Async::kSource, lane_);
    const Access& near_access = is_load() ? target_ : source_;
    const bool is_aligned = near % near_access.alignment == 0;
    if (is_aligned) {
      move_pieces(near);
    } else {
      expect_range(step_, {near_access, lane_, near, 1, near_access.alignment});
    }
    announce_reads();
    const IssueEvent event{at_.where(), &op_, reads_, writes_, map_range_};
    if (op_.has_mbarrier) complete_on_mbarrier(at_, event, mbarrier, bytes_);
    if (!op_.has_mbarrier) at_.tell_of_copy(event);
  }

  void move_pieces(u64 near) {
    for (const Piece& piece : pieces_) {
      const u64 shared = near - near_offset() + piece.shared;
      if (!piece.is_outside && !is_load() && map_ && map_->is_padded()) {
        pack(piece.global, shared, piece.bytes);
      } else if (!piece.is_outside) {
        move(is_load() ? shared : piece.global, is_load() ? piece.global : shared, piece.bytes);
      } else if (is_load()) {
        fill(shared, piece.bytes);
      }
    }
  }

  // Once, however many blocks get them.
  void announce_reads() {
    if (!is_load() || has_announced_reads_) return;
    has_announced_reads_ = true;
    for (const ByteRange& read : reads_) announce_pieces(step_, op_.source_access, read);
  }

  void fill(u64 target, u32 bytes) {
    const std::optional<ByteRange> to = expect_range(step_, {target_, lane_, target, bytes});
    if (!to) return;
    tell(step_, &AsyncObserver::overwriting, *to);
    fill_bytes(*to, map_->fill());
    append(writes_, *to);
  }

  // A store of 6-bit elements finds each in a byte of its own.
  void pack(u64 target, u64 source, u32 bytes) {
    const std::optional<ByteRange> from = expect_range(step_, {source_, lane_, source, bytes / 3 * 4});
    const std::optional<ByteRange> to = expect_range(step_, {target_, lane_, target, bytes});
    if (!to) return;
    announce_pieces(step_, op_.target_access, *to);
    tell(step_, &AsyncObserver::overwriting, *to);
    from ? pack_six_bit_bytes(step_, *to, *from) : spoil_bytes(step_, *to);
    if (from) append(reads_, *from);
    append(writes_, *to);
  }

  void move(u64 target, u64 source, u32 bytes) {
    std::optional<ByteRange> from = expect_range(step_, {source_, lane_, source, bytes, alignment_});
    std::optional<ByteRange> to = expect_range(step_, {target_, lane_, target, bytes, alignment_});
    if (!to) return;
    const u32 size = std::min(to->size(), from ? from->size() : bytes);
    to->end = to->begin + size;
    if (from) from->end = from->begin + size;
    to->is_unchanged = from && !op_.reduces() && holds_same_bytes(*to, *from);
    if (!to->region->is_shared()) announce_pieces(step_, op_.target_access, *to);
    tell(step_, &AsyncObserver::overwriting, *to);
    from ? write(*to, *from) : spoil_bytes(step_, *to);
    if (from) append(reads_, *from);
    append(writes_, *to);
    if (size < bytes) move(target + size, source + size, bytes - size);
  }

  static void append(std::vector<ByteRange>& byte_ranges, const ByteRange& next) {
    ByteRange* const last = byte_ranges.empty() ? nullptr : &byte_ranges.back();
    if (last == nullptr || last->region != next.region || last->end != next.begin)
      return byte_ranges.push_back(next);
    last->end = next.end;
    last->is_unchanged &= next.is_unchanged;
  }

  void write(const ByteRange& to, const ByteRange& from) const {
    if (op_.reduces())
      return reduce_bytes(step_, to, from, update_,
                          map_ ? map_->element_bits() / 8 : op_.arithmetic.type.bits / 8);
    move_bytes(step_, to, from);
    if (!map_ || !is_load() || !map_->rounds_on_load()) return;
    for (u32& word : std::span(reinterpret_cast<u32*>(to.data()), to.size() / 4)) word = round_to_tf32(word);
  }

  const AsyncStep& at_;
  Step& step_;
  const Async& op_;
  u32 lane_;
  const Access& source_;
  const Access& target_;
  isa::AtomicUpdate* update_;
  u32 alignment_ = source_.alignment;  // that each piece must have
  u32 bytes_ = 0;                      // that its mbarrier counts
  std::optional<ByteRange> map_range_;
  std::optional<TensorMap> map_;
  std::vector<Piece> pieces_;
  std::vector<ByteRange> reads_;
  std::vector<ByteRange> writes_;
  bool has_announced_reads_ = false;
};

}  // namespace

u32 multicast_ranks(const AsyncStep& at) {
  const u32 ranks = at.word(Async::kExtra, first_lane(at.lanes));
  const u32 blocks = at.step.cta.cluster.size();
  if (ranks >> blocks != 0)
    at.refuse(fmt::format("its mask is {:#x}, and the cluster has {} blocks", ranks, blocks));
  return ranks & low_bits(blocks);
}

u64 address_in_block(const Step& step, u64 address, u32 rank) {
  const u64 peer = rank == step.cta.rank ? 0 : rank + 1;
  return (address & ~u64{~lower::kSharedOffsetMask}) | peer << lower::kPeerShift;
}

void copy_in_bulk(const AsyncStep& at) { BulkCopy(at).execute(); }

// A fence reads nothing, so an invalid address is left for the copy to report.
void acquire_maps(const AsyncStep& at) {
  for (LaneMask rest = at.lanes; rest != 0;) {
    const u64 address = at.wide(Async::kTarget, first_lane(rest));
    const LaneMask same =
        rest & lanes_where([&](u32 lane) { return at.wide(Async::kTarget, lane) == address; });
    const RangeRequest request{at.access(at.op.map_access), first_lane(same), address, TensorMap::kBytes};
    if (const std::optional<ByteRange> map = find_range(at.step, request))
      tell(at.step, &AsyncObserver::acquired_map, at.where().with_lanes(same), *map);
    rest &= ~same;
  }
}

void replace_in_map(const AsyncStep& at) {
  const std::optional<ByteRange> map = find_map(at, Async::kTarget);
  if (!map) return;
  const Result<void> done = replace_field(bytes_of(*map), static_cast<TensorField>(at.op.field), at.op.number,
                                          at.wide(Async::kValues, first_lane(at.lanes)));
  if (!done) at.refuse(done.error());
}

}  // namespace warpsan::machine
