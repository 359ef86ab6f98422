#include "reference_races.h"

#include <algorithm>

namespace warpsan::testing {
namespace {

using AccessKind = lower::Access::Kind;

// Memory shows only the last lane's value. An earlier one's is the same if those after it changed nothing.
std::array<std::optional<u8>, 8> value_of(const machine::AccessEvent& event, u32 lane, u32 element) {
  const lower::Access& access = *event.access;
  const u32 offset = event.offset(lane) + element * access.element_bytes;
  for (const u32 later : EachLane(event.where.lanes & ~low_bits(lane + 1))) {
    const bool keeps = access.kind == AccessKind::kLoad || has_lane(event.failed, later) ||
                       (access.atomic.is_cas && event.changed_bytes[later] == 0) ||
                       (access.kind == AccessKind::kStore && has_lane(event.unchanged, later));
    if (event.offset(later) == event.offset(lane) && !keeps) return {};
  }
  std::array<std::optional<u8>, 8> value;
  for (u32 byte = 0; byte < access.element_bytes; ++byte) {
    if (!event.region->taint(offset + byte, 1)) value[byte] = event.region->data[offset + byte];
  }
  return value;
}

}  // namespace

void ReferenceRaces::begin(const Knowledge& past, const lower::Program* program, u32 threads) {
  past_ = past;
  program_ = program;
  threads_ = threads;
  started_.clear();
}

Knowledge ReferenceRaces::end() const {
  Knowledge past = past_;
  for (const Agent agent : started_) past.join(order_.past_of(agent));
  return past;
}

void ReferenceRaces::block_started(u32 block_slot, u64 /*block*/) {
  blocks_[first_slot_ + block_slot] = order_.start_block(threads_, past_);
  for (u32 thread = 0; thread < threads_; ++thread) started_.push_back(block_at(block_slot) + thread);
}

std::vector<Agent> ReferenceRaces::agents(const machine::Where& where) const {
  std::vector<Agent> lanes;
  for (const u32 lane : EachLane(where.lanes))
    lanes.push_back(block_at(where.block_slot) + where.warp * kWarpSize + lane);
  return lanes;
}

void ReferenceRaces::fenced(const machine::Where& where, lower::Fence fence) {
  order_.fence(agents(where), fence);
}

void ReferenceRaces::on_collective(const machine::CollectiveEvent& event) {
  if (event.collective.kind == lower::Collective::Kind::kSyncWarp)
    return order_.warp_barrier(agents(event.where));
  order_.collective(agents(event.where));
}

void ReferenceRaces::arrived(const machine::BarrierArrival& event) {
  order_.arrive(agents(event.where), event.id, event.barrier.kind != lower::Barrier::Kind::kArrive);
}

void ReferenceRaces::transferred(u64 address, std::span<const u8> bytes, bool writes) {
  block_started(0, 0);
  const Moment moment = order_.step(block_at(0));
  const lower::Access access{.kind = writes ? AccessKind::kStore : AccessKind::kLoad, .element_bytes = 1};
  for (const u8 byte : bytes)
    touch(0, {.moment = moment, .access = access, .writes = writes, .address = address++, .value = {byte}});
}

void ReferenceRaces::accessed(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  const Agent block = block_at(event.where.block_slot);
  const Agent shared_by = event.region->is_shared() ? block : 0;
  if (access.is_strong()) order_.run_together(agents(event.where));
  for (const u32 lane : EachLane(event.where.lanes)) {
    Record record{.moment = order_.step(block + event.where.warp * kWarpSize + lane),
                  .access = access,
                  .line = program_->site(event.where.pc).ptx_line,
                  .writes = access.kind != AccessKind::kLoad && !has_lane(event.failed, lane)};
    if (access.atomic.is_cas && record.writes) record.changed_bytes = event.changed_bytes[lane];
    for (u32 element = 0; element < access.elements; ++element) {
      record.address = event.region->address + event.offset(lane) + element * access.element_bytes;
      record.value = value_of(event, lane, element);
      touch(shared_by, record);
    }
    for (u32 element = 0; element < access.elements && access.is_strong(); ++element)
      synchronise({shared_by, event.region->address + event.offset(lane) + element * access.element_bytes},
                  record);
  }
}

void ReferenceRaces::touch(Agent shared_by, Record record) {
  const lower::Access& access = record.access;
  for (u64 at = record.address; at < record.address + access.element_bytes; ++at) {
    std::vector<Record>& earlier = records_[{shared_by, at}];
    record.may_rely_on_value = false;
    record.ordered_value = shared_by == 0 ? std::optional<u8>(0) : std::nullopt;
    for (const Record& old : earlier) {
      if (old.writes && precedes(old, record)) record.ordered_value = old.byte_at(at);
      if (old.writes && are_morally_strong(old, record)) record.may_rely_on_value = true;
    }
    compare({shared_by, at}, earlier, record);
    earlier.push_back(record);
    if (access.kind == AccessKind::kStore) order_.overwrite({shared_by, at});
  }
}

void ReferenceRaces::synchronise(Location word, const Record& record) {
  const lower::Access& access = record.access;
  if (access.kind != AccessKind::kStore && !access.atomic.is_reduction)
    order_.read_strongly(record.moment.agent, word, access);
  if (record.writes) order_.write_strongly(record.moment.agent, word, access);
}

void ReferenceRaces::compare(Location byte, std::span<Record> earlier, const Record& fresh) {
  const bool stores = fresh.access.kind == AccessKind::kStore;
  bool keeps_value = false;
  for (const Record& old : earlier) {
    if (old.writes) keeps_value = stores && old.byte_at(byte.address) == fresh.byte_at(byte.address);
  }
  for (size_t index = 0; index < earlier.size(); ++index) {
    Record& old = earlier[index];
    if (!old.writes && !fresh.writes) continue;
    if (precedes(old, fresh) || is_observed(earlier.subspan(index), fresh)) {
      ordered_conflicts_ += old.moment.agent != fresh.moment.agent ? 1 : 0;
      old.is_overwritten |= stores && old.access.kind == AccessKind::kStore;
      continue;
    }
    const bool is_allowed = are_morally_strong(old, fresh);
    if (is_allowed && !(old.access.is_volatile && fresh.access.is_volatile)) continue;
    RacesAt& races = races_[byte];
    races.pairs.insert(std::minmax(old.line, fresh.line));
    if (is_allowed || !is_error(old, fresh, byte.address)) continue;
    races.has_error = true;
    const bool reads_same =
        old.byte_at(byte.address) && old.byte_at(byte.address) == fresh.byte_at(byte.address) &&
        ((!old.writes && old.may_rely_on_value) || (!fresh.writes && fresh.may_rely_on_value));
    races.must_be_reported |= !(old.is_overwritten && keeps_value) && !reads_same;
  }
}

bool ReferenceRaces::precedes(const Record& old, const Record& fresh) const {
  const bool are_strong = old.access.is_strong() && fresh.access.is_strong();
  return order_.precedes(old.moment, !old.writes, fresh.moment.agent) ||
         (are_strong && order_.ran_before(old.moment, fresh.moment.agent));
}

bool ReferenceRaces::are_morally_strong(const Record& a, const Record& b) const {
  const bool are_wide = a.access.scope == lower::Scope::kGpu && b.access.scope == lower::Scope::kGpu;
  return a.access.is_strong() && b.access.is_strong() && a.access.element_bytes == b.access.element_bytes &&
         (are_wide || order_.block_of(a.moment.agent) == order_.block_of(b.moment.agent));
}

bool ReferenceRaces::is_observed(std::span<const Record> from_write, const Record& fresh) const {
  const Record& write = from_write[0];
  if (!write.writes) return false;
  const Record* source = &write;
  for (const Record& later : from_write.subspan(1)) {
    if (later.access.kind == AccessKind::kStore) {
      if (write.access.kind != AccessKind::kStore) return false;
      source = &later;
    } else if (source->moment.agent == write.moment.agent && later.access.observes() &&
               are_morally_strong(write, later) && are_morally_strong(*source, later) &&
               order_.precedes(later.moment, !later.writes, fresh.moment.agent)) {
      return true;
    }
  }
  return false;
}

bool ReferenceRaces::is_error(const Record& old, const Record& fresh, u64 at) {
  const auto leaves_alone = [](const Record& cas, const Record& other) {
    const u32 bytes = other.access.element_bytes;
    return cas.access.atomic.is_cas && cas.access.element_bytes == 4 && bytes < 4 &&
           (cas.changed_bytes >> other.address % 4 & low_bits(bytes)) == 0;
  };
  const bool are_atomic = old.access.kind == AccessKind::kAtomic && fresh.access.kind == AccessKind::kAtomic;
  if (are_atomic && old.access.element_bytes != fresh.access.element_bytes) return false;
  if (leaves_alone(old, fresh) || leaves_alone(fresh, old)) return false;
  // An atomic's result depends on what it reads, so it never counts as writing the same value.
  const auto updates = [](const Record& each) {
    return each.writes && each.access.kind == AccessKind::kAtomic;
  };
  if (updates(old) || updates(fresh) || !old.byte_at(at) || old.byte_at(at) != fresh.byte_at(at)) return true;
  if (old.writes && fresh.writes) return false;
  return (old.writes ? fresh : old).ordered_value != old.byte_at(at);
}

}  // namespace warpsan::testing
