// `tcgen05.alloc` and `tcgen05.dealloc`. An allocation takes the lowest free columns that are aligned to its
// size, and waits until there are some.
//
// In a pair, a warp of each block takes part. An allocation is made in both blocks when the second warp
// comes. Each warp frees its own block's columns at once, and then waits for the other, as the PTX ISA says
// it may.
#include "machine/tmem/footprint.h"

namespace warpsan::machine {
namespace {

using Misuse = TmemMisuse::Kind;
using PairCall = TensorMemory::PairCall;
using Usage = TensorMemory::Usage;

bool is_valid_count(u32 count) {
  return std::has_single_bit(count) && count >= kFewestColumns && count <= kTmemColumns;
}

// A wrong one is rounded up, so that one fault gives one finding.
u32 column_count(const AsyncStep& at) {
  const u32 count = uniform_operand(at, Async::kAmount);
  if (is_valid_count(count)) return count;
  report_tmem_misuse(at.step, {.where = at.where(), .kind = Misuse::kBadCount, .value = count});
  return std::bit_ceil(std::clamp(count, kFewestColumns, kTmemColumns));
}

void check_permission(const AsyncStep& at, const Usage& usage, u32 count) {
  if (usage.relinquished_at)
    report_tmem_misuse(
        at.step, {.where = at.where(), .kind = Misuse::kAfterRelinquish, .other = usage.relinquished_at});
  if (!usage.latest || usage.latest->columns.count >= count) return;
  report_tmem_misuse(at.step, {.where = at.where(),
                               .kind = Misuse::kGrowingAllocation,
                               .value = count,
                               .limit = usage.latest->columns.count,
                               .other = usage.latest->where});
}

std::optional<Columns> find_room(const AsyncStep& at, u32 count) {
  for (Columns columns{0, count}; columns.end() <= kTmemColumns; columns.first += count) {
    const auto has_room = [&](const std::unique_ptr<Cta>& cta) {
      return allocation_with(tensor_memory_of(*cta).usage.live, columns) == nullptr;
    };
    if (std::ranges::all_of(blocks_of(at), has_room)) return columns;
  }
  return std::nullopt;
}

void take_columns(TmemFootprint& footprint, Cta& cta, const TmemAllocation& allocation) {
  TensorMemory& memory = tensor_memory_of(cta);
  memory.usage.live.push_back(allocation);
  memory.usage.latest = allocation;
  const TmemCell first{0, allocation.columns.first};
  const u32 cells = allocation.columns.count * kTmemLanes;
  std::fill_n(memory.at(first), cells, 0);
  memory.region.forget_range(first.offset(), 4 * cells);
  footprint.write(memory, {allocation.columns, kAllTmemLanes});
}

void give_back_columns(const AsyncStep& at, TmemCell first, u32 count) {
  TensorMemory& memory = tensor_memory_of(at.step.cta);
  Usage& usage = memory.usage;
  const Columns columns{first.column, count};
  const TmemAllocation* const found = allocation_with(usage.live, {first.column, 1});
  if (found == nullptr || found->columns != columns || first.lane != 0) {
    TmemMisuse misuse{at.where(), Misuse::kNotAnAllocation, columns, first.lane};
    misuse.allocations = usage.live;
    const TmemAllocation* const freed = allocation_with(usage.freed, {first.column, 1});
    if (found == nullptr && freed != nullptr) misuse.other = freed->where;
    report_tmem_misuse(at.step, misuse);
  }
  if (found == nullptr) return;

  // It ends the allocation that was most likely meant, so that no leak is reported too.
  const Columns ended = found->columns;
  TmemFootprint footprint(at);
  footprint.write(memory, {ended, kAllTmemLanes});
  footprint.tell();
  const auto is_ended = [&](const TmemAllocation& each) { return each.columns == ended; };
  std::erase_if(usage.live, is_ended);
  std::erase_if(usage.freed, is_ended);
  usage.freed.insert(usage.freed.begin(), {ended, at.where()});
  for (const std::unique_ptr<Cta>& cta : blocks_of(at)) open_gates(cta->warps);
}

std::vector<PairCall>::iterator call_of(Usage& usage, u32 warp) {
  return std::ranges::find(usage.calls, warp, [](const PairCall& call) { return call.where.warp; });
}

bool has_called(const AsyncStep& at) {
  Usage& usage = tensor_memory_of(at.step.cta).usage;
  return call_of(usage, at.step.warp.index) != usage.calls.end();
}

// Answers this warp's call and the peer's first open one, if there is one and its columns can be had.
void match_with_peer(const AsyncStep& at, PairCall& own) {
  Cta& peer = peer_of(at.step.cta);
  PairCall* const other = tensor_memory_of(peer).open_call();
  if (other == nullptr) return;
  if (own.allocates != other->allocates || own.columns != other->columns) {
    report_tmem_misuse(at.step, {.where = own.where,
                                 .kind = Misuse::kPairDisagrees,
                                 .columns = own.columns,
                                 .other = other->where,
                                 .other_columns = other->columns});
  }
  if (own.allocates || other->allocates) {
    const std::optional<Columns> room = find_room(at, std::max(own.columns.count, other->columns.count));
    if (!room) return;
    TmemFootprint footprint(at);
    for (const auto& [cta, call] : {std::pair(&at.step.cta, &own), std::pair(&peer, other)}) {
      call->columns.first = room->first;
      if (call->allocates) take_columns(footprint, *cta, {call->columns, call->where});
    }
    footprint.tell(0, other->where);
  }
  own.is_answered = other->is_answered = true;
  open_gates(peer.warps);
}

// Nothing while the warp has to wait.
std::optional<Columns> await_peer(const AsyncStep& at) {
  Usage& usage = tensor_memory_of(at.step.cta).usage;
  const auto call = call_of(usage, at.step.warp.index);
  if (!call->is_answered) match_with_peer(at, *call);
  if (!call->is_answered) return std::nullopt;
  const Columns columns = call->columns;
  usage.calls.erase(call);
  return columns;
}

std::optional<Columns> allocate_in_pair(const AsyncStep& at, u32 count) {
  if (!has_called(at)) {
    Usage& usage = tensor_memory_of(at.step.cta).usage;
    check_permission(at, usage, count);
    tell_of_tmem(at.step, &TmemObserver::turned_to_peer, at.where());
    usage.calls.push_back({at.where(), true, {0, count}});
  }
  return await_peer(at);
}

std::optional<Columns> allocate_alone(const AsyncStep& at, u32 count) {
  const std::optional<Columns> room = find_room(at, count);
  if (!room) return std::nullopt;
  check_permission(at, tensor_memory_of(at.step.cta).usage, count);
  TmemFootprint footprint(at);
  take_columns(footprint, at.step.cta, {*room, at.where()});
  footprint.tell();
  return room;
}

}  // namespace

bool allocate_columns(const AsyncStep& at, const lower::Op& op) {
  const u32 count = column_count(at.with_lanes(at.step.lanes));
  const std::optional<Columns> columns =
      at.op.tmem.is_for_pair() ? allocate_in_pair(at, count) : allocate_alone(at, count);
  if (!columns) return stop_at_gate(at.step);
  at.step.write(op.operands.results[0], broadcast(columns->first), at.step.lanes);
  return true;
}

bool free_columns(const AsyncStep& at) {
  if (!has_called(at)) {
    // The lanes on other paths may have gone on, and their registers with them.
    const AsyncStep path = at.with_lanes(at.step.lanes);
    const TmemCell first = TmemCell::at_address(uniform_operand(path, Async::kTarget));
    const u32 count = column_count(path);
    give_back_columns(at, first, count);
    if (!at.op.tmem.is_for_pair()) return true;
    tensor_memory_of(at.step.cta).usage.calls.push_back({at.where(), false, {first.column, count}});
  }
  return await_peer(at) ? true : stop_at_gate(at.step);
}

void report_leaked_columns(const Step& step) {
  for (const TmemAllocation& allocation : step.cta.tensor_memory->usage.live)
    report_tmem_misuse(step, {allocation.where, Misuse::kLeak, allocation.columns});
}

Wait allocation_wait(const Step& step, const Where& where) {
  const lower::Program& program = step.launch.program;
  const Async& op = program.async[program.ops[where.pc].detail];
  const bool lacks_peer = op.tmem.is_for_pair() && tensor_memory_of(peer_of(step.cta)).open_call() == nullptr;
  return {.where = where,
          .kind = lacks_peer ? Wait::Kind::kPeer : Wait::Kind::kColumns,
          .value = step.registers.read(op.sources[Async::kAmount])[first_lane(where.lanes)],
          .allocations = &tensor_memory_of(step.cta).usage.live};
}

}  // namespace warpsan::machine
