#include "reference.h"

namespace warpsan::testing {
namespace {

using Kind = lower::Access::Kind;
using Bytes = std::vector<std::optional<u8>>;
using lower::Async;

Bytes bytes_at(const machine::Region& region, u32 offset, u32 size) {
  Bytes bytes(size);
  for (u32 byte = 0; byte < size; ++byte) {
    if (!region.taint(offset + byte, 1)) bytes[byte] = region.data[offset + byte];
  }
  return bytes;
}

// Memory shows only the last lane's store. An earlier one's is what the next has overwritten.
Bytes bytes_left_by(const machine::AccessEvent& event, u32 lane) {
  const lower::Access& access = *event.access;
  for (const u32 later :
       EachLane(access.kind == Kind::kStore ? event.where.lanes & ~low_bits(lane + 1) : 0)) {
    if (event.offset(later) != event.offset(lane)) continue;
    const u32 piece_bytes = std::min<u32>(access.element_bytes, 4);
    Bytes bytes(access.bytes());
    for (u32 byte = 0; byte < bytes.size() && has_lane(event.overwritten.defined, later); ++byte)
      bytes[byte] = event.overwritten.pieces[byte / piece_bytes][later] >> 8 * (byte % piece_bytes);
    return bytes;
  }
  return bytes_at(*event.region, event.offset(lane), access.bytes());
}

}  // namespace

void Reference::Past::join(const Past& other) {
  operations.insert(other.operations.begin(), other.operations.end());
  known.join(other.known);
}

Reference& Reference::operator=(const Reference& other) {
  if (this == &other) return *this;
  order_ = other.order_;
  races_ = other.races_;
  races_.use_order(order_);
  launch_ = other.launch_;
  return *this;
}

void Reference::begin(const Past& past, const lower::Program* program, Geometry geometry) {
  launch_ = {past, races_.begin(past.operations), program, geometry};
}

Reference::Past Reference::end() {
  for (const auto& [region, offset, size] : launch_.reductions)
    races_.refresh_atomics(location_of(*region, offset), bytes_at(*region, offset, size));
  races_.end();
  Past past = launch_.past;
  past.operations.insert(launch_.number);
  for (const Agent agent : launch_.started) past.known.join(order_.past_of(agent));
  if (!launch_.started.empty()) past.known.learn_operation(launch_.number, launch_.started.front());
  return past;
}

void Reference::block_started(u32 block_slot, u64 block) {
  const u32 rank = block % launch_.geometry.cluster;
  const Agent first =
      order_.start_block(launch_.number, launch_.geometry.threads, launch_.past.known,
                         rank == 0 ? std::nullopt : std::optional(block_at(block_slot - rank)));
  launch_.blocks[launch_.first_slot + block_slot] = first;
  for (u32 thread = 0; thread < launch_.geometry.threads; ++thread) launch_.started.push_back(first + thread);
}

// A bulk copy should not be reading a block's shared memory when that goes.
void Reference::block_finished(u32 block_slot) {
  for (const auto& [agent, issuer] : launch_.issuers) {
    for (const Copy& copy : issuer.copies) {
      if (order_.block_of(agent) == block_at(block_slot) && copy.op->is_bulk() &&
          !order_.precedes(copy.read, false, agent))
        races_.note(copy.line);
    }
  }
}

std::vector<Agent> Reference::agents(const machine::Where& where) const {
  std::vector<Agent> lanes;
  for (const u32 lane : EachLane(where.lanes))
    lanes.push_back(block_at(where.block_slot) + where.warp * kWarpSize + lane);
  return lanes;
}

Location Reference::location_of(const machine::Region& region, u32 offset) const {
  return {region.is_shared() ? block_at(region.block_slot) : 0, region.address + offset};
}

void Reference::on_collective(const machine::CollectiveEvent& event) {
  if (event.collective.kind == lower::Collective::Kind::kSyncWarp)
    return order_.warp_barrier(agents(event.where));
  order_.collective(agents(event.where));
}

void Reference::arrived(const machine::BarrierArrival& event) {
  order_.arrive(agents(event.where), event.id, event.barrier.kind != lower::Barrier::Kind::kArrive);
}

void Reference::add(Location first, const Bytes& values, const Touch& touch) {
  if (touch.access.kind == Kind::kLoad && !launch_.reductions.empty()) races_.refresh_atomics(first, values);
  races_.add(first, values, touch);
  for (u32 byte = 0; byte < values.size() && touch.access.kind == Kind::kStore; ++byte)
    order_.overwrite({first.shared_by, first.address + byte});
}

void Reference::transferred(const machine::Region& region, u64 address, u32 size, bool writes) {
  if (launch_.started.empty()) block_started(0, 0);
  add({0, address}, bytes_at(region, address - region.address, size),
      {order_.step(block_at(0)),
       false,
       {.kind = writes ? Kind::kStore : Kind::kLoad},
       0,
       writes,
       0,
       false,
       writes && size <= 8});
}

void Reference::accessed(const machine::AccessEvent& event) {
  const lower::Access& access = *event.access;
  if (access.route.is_async) return;
  if (access.is_strong()) order_.run_together(agents(event.where));
  const bool fills_l1 = access.kind == Kind::kLoad && !access.is_strong() && !event.region->is_shared();
  for (const u32 lane : EachLane(event.where.lanes)) {
    const Agent agent = agents(event.where.with_lanes(lane_bit(lane)))[0];
    if (fills_l1) order_.fill_l1(agent, event.region->address + event.offset(lane));
    Touch touch{order_.step(agent), true, access, launch_.program->site(event.where.pc).ptx_line,
                access.kind != Kind::kLoad && !has_lane(event.failed, lane)};
    if (access.kind == Kind::kAtomic && !access.observes() && !event.region->is_shared())
      launch_.reductions.emplace(event.region, event.offset(lane), access.bytes());
    touch.is_quiet = has_lane(event.unchanged, lane);
    if (access.atomic.is_cas && touch.writes) touch.changed_bytes = event.changed_bytes[lane];
    add(location_of(*event.region, event.offset(lane)), bytes_left_by(event, lane), touch);
    for (u32 element = 0; element < access.elements && access.is_strong(); ++element) {
      const Location word = location_of(*event.region, event.offset(lane) + element * access.element_bytes);
      if (access.kind != Kind::kStore && (access.observes() || access.acquires()))
        order_.read_strongly(agent, word, access);
      if (touch.writes) order_.write_strongly(agent, word, access);
    }
  }
  if (access.acquires() && access.scope == lower::Scope::kGpu)
    order_.drop_l1(block_at(event.where.block_slot));
}

Moment Reference::start_copy(Agent issuer) {
  launch_.started.push_back(order_.start_block(launch_.number, 1, order_.past_of(issuer), std::nullopt));
  return order_.step(launch_.started.back());
}

void Reference::issued(const machine::IssueEvent& event) {
  const Async& op = *event.copy;
  const u32 line = launch_.program->site(event.where.pc).ptx_line;
  for (const machine::ByteRange& target : event.writes) {
    const Agent agent = agents(event.where.with_lanes(lane_bit(target.lane)))[0];
    Issuer& issuer = launch_.issuers[agent];
    const Copy copy{&op, start_copy(agent), start_copy(agent), issuer.commits[op.queue], line};
    Bytes written = bytes_at(*target.region, target.begin, target.size());
    for (const machine::ByteRange& source : event.reads) {
      if (source.lane != target.lane) continue;
      const Bytes read = bytes_at(*source.region, source.begin, source.size());
      add(location_of(*source.region, source.begin), read, {copy.read, false, {}, line});
      if (!op.reduces()) written = read;
    }
    add(location_of(*target.region, target.begin), written,
        {copy.write, false, {.kind = op.reduces() ? Kind::kAtomic : Kind::kStore}, line, true});

    if (!event.mbarrier) {
      issuer.copies.push_back(copy);
      continue;
    }
    Gate& gate = launch_.gates[location_of(*event.mbarrier->region, event.mbarrier->begin)];
    gate.arrived.learn(copy.read);
    gate.arrived.learn(copy.write);
  }
}

Reference::Gate& Reference::cluster_gate(u32 block_slot) {
  constexpr u64 kNoAddress = ~u64{0};
  return launch_.gates[{block_at(block_slot - block_slot % launch_.geometry.cluster), kNoAddress}];
}

void Reference::executed(const machine::Where& where, const Async& op) {
  for (const Agent agent : agents(where)) {
    Issuer& issuer = launch_.issuers[agent];
    if (op.kind == Async::Kind::kCommit) ++issuer.commits[op.queue];
    if (op.kind == Async::Kind::kClusterWait) order_.acquire(agent, cluster_gate(where.block_slot).passed);
    if (op.kind == Async::Kind::kClusterArrive) {
      cluster_gate(where.block_slot)
          .arrived.join(op.is_relaxed ? order_.fenced_for(agent, lower::Scope::kCluster)
                                      : order_.past_of(agent));
    }
    for (const Copy& copy : issuer.copies) {
      if (op.kind != Async::Kind::kWait || copy.op->queue != op.queue ||
          issuer.commits[op.queue] - copy.group <= op.number)
        continue;
      order_.learn(agent, copy.read);
      if (!op.frees_source_only) order_.learn(agent, copy.write);
    }
  }
}

void Reference::cluster_barrier_completed(u32 first_slot) {
  Gate& gate = cluster_gate(first_slot);
  gate.passed = std::exchange(gate.arrived, {});
}

void Reference::changed(const machine::MbarrierEvent& event) {
  Gate& gate = launch_.gates[location_of(*event.mbarrier.region, event.mbarrier.begin)];
  if (event.op.kind == Async::Kind::kInit) return;
  for (const Agent agent : agents(event.where)) {
    const bool is_remote = event.mbarrier.region->block_slot != event.where.block_slot;
    gate.arrived.join(order_.fenced_for(agent, is_remote ? lower::Scope::kCluster : lower::Scope::kCta));
    if (event.op.kind != Async::Kind::kSignal) {
      gate.arrived.join_behind_copy(order_.past_of(agent));
    } else if (!event.op.is_relaxed) {
      gate.arrived.join(order_.past_of(agent));
    }
    for (const Copy& copy : launch_.issuers[agent].copies) {
      if (event.op.kind != Async::Kind::kArriveForCopies || copy.op->kind != Async::Kind::kCopy) continue;
      gate.arrived.learn(copy.read);
      gate.arrived.learn(copy.write);
    }
  }
  if (event.ends_phase) gate.passed = gate.arrived;
}

void Reference::tested(const machine::MbarrierTest& event) {
  if (!event.has_passed) return;
  for (const Agent agent : agents(event.where))
    order_.acquire(agent, launch_.gates[location_of(*event.mbarrier.region, event.mbarrier.begin)].passed);
}

}  // namespace warpsan::testing
