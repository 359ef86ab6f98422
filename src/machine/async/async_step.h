// The lanes that execute one kAsync operation, and what its parts share.
#pragma once

#include "machine/async/async.h"

namespace warpsan::machine {

using lower::Async;

struct AsyncStep {
  Step& step;
  const Async& op;
  LaneMask lanes;

  u32 word(u32 operand, u32 lane) const { return step.registers.read(op.sources[operand])[lane]; }
  u64 wide(u32 operand, u32 lane) const { return u64{word(operand + 1, lane)} << 32 | word(operand, lane); }
  const lower::Access& access(u32 index) const { return step.launch.program.accesses[index]; }
  Where where() const { return step.where().with_lanes(lanes); }
  AsyncStep with_lanes(LaneMask others) const { return {step, op, others}; }
  // The hardware would not take these operands.
  void refuse(std::string problem) const;
  // The same, unless they are only unsupported. Then the launch fails.
  void refuse(const Error& error) const;
  // Tells the observer and the probes of a copy that has been made.
  void tell_of_copy(const IssueEvent& event) const;
};

template <typename Method, typename... Args>
void tell(const Step& step, Method method, const Args&... args) {
  if (AsyncObserver* const observer = step.launch.observer->async()) (observer->*method)(args...);
}

// ranges.cpp
struct RangeRequest {
  const lower::Access& access;
  u32 lane = 0;
  u64 address = 0;  // generic
  u32 bytes = 0;
  u32 alignment = 1;
};
// It stops short where a large object's region ends. The second reports what the first does not find.
std::optional<ByteRange> find_range(Step& step, const RangeRequest& request);
std::optional<ByteRange> expect_range(Step& step, const RangeRequest& request);
// These tell the ordinary observer of an access before it happens. For the last two, `access` is the first of
// the sizes, and the last is for a warp whose lanes have one range each.
void announce(Step& step, u32 access, const ByteRange& range);
void announce_pieces(Step& step, u32 access, ByteRange range);
void announce_lanes(Step& step, u32 access, std::span<const ByteRange> byte_ranges);
bool holds_same_bytes(const ByteRange& to, const ByteRange& from);
// With their definedness.
void move_bytes(Step& step, const ByteRange& to, const ByteRange& from);
void reduce_bytes(Step& step, const ByteRange& to, const ByteRange& from, isa::AtomicUpdate* update,
                  u32 width);
// From 16 bytes to 12.
void pack_six_bit_bytes(Step& step, const ByteRange& to, const ByteRange& from);
void fill_bytes(const ByteRange& to, u16 pattern);
// For the target of a copy whose source is invalid.
void spoil_bytes(Step& step, const ByteRange& to);

// small_copies.cpp
void copy_by_lane(const AsyncStep& at);
void store_asynchronously(const AsyncStep& at);
// bulk_copies.cpp
// Those of the blocks in its mask that exist, and the same shared address in one of them.
u32 multicast_ranks(const AsyncStep& at);
u64 address_in_block(const Step& step, u64 address, u32 rank);
void copy_in_bulk(const AsyncStep& at);
void replace_in_map(const AsyncStep& at);
void acquire_maps(const AsyncStep& at);

// launch_control.cpp
void try_to_cancel(const AsyncStep& at);

// mbarriers.cpp
void set_up_mbarriers(const AsyncStep& at);
void signal_mbarriers(const AsyncStep& at, const lower::Op& op);
// Tells of a copy by one lane, and gives its bytes to the mbarrier at this generic address.
void complete_on_mbarrier(const AsyncStep& at, IssueEvent event, u64 address, u32 bytes);
// The arrival of one lane's `tcgen05.commit`.
void arrive_for_commit(const AsyncStep& at, u64 address);

// probing.cpp. The first comes before the operation, and the second after it.
void prepare_probes(const AsyncStep& at);
void show_probes_copy(const AsyncStep& at, const IssueEvent& event);
void show_probes_signal(const AsyncStep& at, const u32* phase);

// gates.cpp. The waits return whether the lanes can go on.
void arrive_in_cluster(const AsyncStep& at);
bool wait_for_cluster(const AsyncStep& at);
void commit_products(const AsyncStep& at);
bool wait_for_products(const AsyncStep& at);
// Returns false.
bool stop_at_gate(Step& step);
void open_gates(std::span<Warp> warps);

// register_pool.cpp
bool set_registers(const AsyncStep& at);
// After the warp's last lane has exited.
void leave_register_pool(Step& step);

}  // namespace warpsan::machine
