#include "generator.h"

#include <fmt/format.h>

#include <array>
#include <span>

#include "support/lanes.h"

namespace warpsan::testing {
namespace {

class Generator {
 public:
  Generator(const Shape& shape, Dice& dice) : shape_(shape), dice_(dice) {
    for (const u64 address : std::span(shape.arrays).subspan(1))
      arrays_.push_back({"global", std::to_string(address)});
    arrays_.push_back({"shared", "tile0"});
    arrays_.push_back({"shared", "tile1"});
    for (Array& array : arrays_) {
      array.index = shape.is_tame ? Index{"%id", dice.pick({0U, 1U, 32U})} : any_index();
      array.bytes = shape.mixes_widths ? dice.pick({1, 2, 4, 4, 8}) : 4;
    }
    for (Actor& actor : actors_) {
      const u32 anyone = dice.below(shape.threads);
      actor = {dice.below(shape.blocks), dice.one_in(2) ? anyone % 3 : anyone};
    }
  }

  std::string kernel(const std::string& name) {
    text_ = fmt::format(".visible .entry {}() {{\n", name);
    emit(".shared .align 16 .b8 tile0[{0}], tile1[{0}], flags[{0}], sink[{0}], gates[{0}]", kArrayBytes);
    emit(".reg .b32 %lane, %thread, %warp, %block, %id, %index, %value, %got, %seen, %pass");
    emit(".reg .b64 %at, %base, %long, %got64");
    emit(".reg .pred %p, %waits");
    emit("mov.u32 %lane, %laneid");
    emit("mov.u32 %thread, %tid.x");
    emit("mov.u32 %block, %ctaid.x");
    emit("mov.u32 %pass, 0");
    emit("shr.u32 %warp, %thread, 5");
    emit("mad.lo.u32 %id, %block, {}, %thread", shape_.threads);
    if (shape_.is_async || shape_.cluster > 1) begin_async_work();
    statements({}, 4 + dice_.below(14));
    if (shape_.cluster > 1) cluster_barrier("");
    emit("ret");
    return text_ + "}\n";
  }

 private:
  // The element that a thread touches: `(source ^ flip) + add >> halvings`, wrapped round.
  struct Index {
    std::string source;
    u32 flip = 0;
    u32 add = 0;
    u32 halvings = 0;
  };

  struct Array {
    std::string space;
    std::string base;
    Index index;  // as most accesses have it
    u32 bytes = 4;
  };

  struct Actor {
    u32 block = 0;
    u32 thread = 0;
  };

  // Who executes the statements being written.
  struct Context {
    LaneMask lanes = kAllLanes;
    bool has_whole_blocks = true;
    bool is_one_thread = false;
    bool is_in_loop = false;
    u32 depth = 0;
  };

  template <typename... Args>
  void emit(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...) + ";\n";
  }
  u32 new_label() { return labels_++; }
  void place(u32 label) { text_ += fmt::format("L{}:\n", label); }
  void skip_unless_equal(std::string_view reg, u32 value, u32 label) {
    emit("setp.ne.u32 %p, {}, {}", reg, value);
    emit("@%p bra L{}", label);
  }
  u32 warps() const { return divide_up(shape_.threads, kWarpSize); }
  Actor any_actor() { return actors_[dice_.below(actors_.size())]; }
  const char* any_scope() {
    if (shape_.cluster > 1 && dice_.one_in(3)) return "cluster";
    return dice_.pick({"cta", "gpu", "gpu", "sys"});
  }

  Index any_index() {
    Index index{.source = dice_.pick({"%id", "%id", "%id", "%id", "%thread", "%lane", "%block", "%warp"})};
    if (dice_.one_in(3)) index.flip = dice_.pick({1, 16, 32});
    if (dice_.one_in(4)) index.add = dice_.pick({1, 32, 64});
    if (dice_.one_in(8)) index.halvings = 1;
    return index;
  }

  void set_address(const Array& array, const Index& index, u32 stride, u32 offset) {
    emit("xor.b32 %index, {}, {}", index.source, index.flip);
    emit("add.u32 %index, %index, {}", index.add);
    emit("shr.u32 %index, %index, {}", index.halvings);
    emit("mad.lo.u32 %index, %index, {}, {}", stride, offset);
    emit("and.b32 %index, %index, {}", kArrayBytes - 1);
    emit("cvt.u64.u32 %at, %index");
    emit("mov.u64 %base, {}", array.base);
    emit("add.u64 %at, %at, %base");
  }

  void set_value() {
    if (shape_.repeats_values) {
      emit("mov.u32 %value, {}", dice_.below(3) / 2);
    } else {
      emit("mad.lo.u32 %value, %id, 0x01030507, {}", dice_.below(1 << 30));
      emit("mad.lo.u32 %value, %pass, 0x0b0d1113, %value");
    }
    emit("mov.b64 %long, {{%value, %value}}");
  }

  std::string strong_order(const char* one_way) {
    if (dice_.one_in(3)) return ".volatile";
    return fmt::format(".{}.{}", dice_.pick({"relaxed", one_way}), any_scope());
  }
  std::string atomic_order() {
    if (dice_.one_in(3)) return dice_.one_in(4) ? ".cta" : "";
    return fmt::format(".{}.{}", dice_.pick({"relaxed", "acquire", "release", "acq_rel"}), any_scope());
  }

  void atomic(const std::string& space, u32 bytes) {
    const char* result = bytes == 8 ? "%got64" : "%got";
    const char* value = bytes == 8 ? "%long" : "%value";
    const u32 bits = 8 * bytes;
    if (dice_.one_in(4))
      return emit("atom{}.{}.cas.b{} {}, [%at], 0, {}", atomic_order(), space, bits, result, value);
    if (dice_.one_in(4))
      return emit("red.{}.{}.{}.add.u{} [%at], 1", dice_.pick({"relaxed", "release"}), any_scope(), space,
                  bits);
    emit("atom{}.{}.add.u{} {}, [%at], 1", atomic_order(), space, bits, result);
  }

  // Each access has registers of its own, as it would from a compiler, so that none seems to feed another.
  void access(const Context& context) {
    emit("{{ .reg .b32 %index, %value, %got; .reg .b64 %at, %base, %long, %got64");
    write_access(context);
    text_ += "}\n";
  }

  void write_access(const Context& context) {
    Array array = arrays_[dice_.below(arrays_.size())];
    const u32 bytes = shape_.mixes_widths && dice_.one_in(3) ? dice_.pick({1, 2, 4, 8}) : array.bytes;
    const bool is_pair = shape_.mixes_widths && dice_.one_in(6);
    const u32 whole = is_pair ? 2 * bytes : bytes;
    const u32 stride = std::max(whole, array.bytes);
    Index index = dice_.one_in(shape_.is_tame ? 8 : 4) ? any_index() : array.index;
    if (context.is_one_thread) index = {.source = "0", .add = any_actor().thread};
    const u32 offset = dice_.below(stride / whole) * whole;
    set_address(array, index, stride, offset);
    if (array.space == "shared" && shape_.cluster > 1 && dice_.one_in(2)) array.space = map_to_peer();
    set_value();
    if (bytes >= 4 && !is_pair && dice_.one_in(6)) {
      atomic(array.space, bytes);
      if (dice_.one_in(2)) use_result(bytes);
      return;
    }

    const bool loads = dice_.one_in(2);
    const std::string order = dice_.one_in(6) ? strong_order(loads ? "acquire" : "release") : "";
    const bool is_cached = loads && order.empty() && array.space == "global" && dice_.one_in(8);
    const std::string form = fmt::format("{}.{}{}{}.u{}", order, array.space, is_cached ? ".nc" : "",
                                         is_pair ? ".v2" : "", 8 * bytes);
    const std::string value = bytes == 8 ? "%long" : "%value";
    const std::string result = bytes == 8 ? "%got64" : "%got";
    if (!loads) return emit("st{} [%at], {}", form, is_pair ? "{" + value + ", " + value + "}" : value);
    emit("ld{} {}, [%at]", form, is_pair ? "{" + result + ", " + value + "}" : result);
    use_result(bytes);
    if (order != ".volatile" || dice_.one_in(2)) return;
    // That makes it data, and not a hint.
    set_address({"shared", "sink"}, {.source = "%thread"}, 4, 0);
    emit("st.shared.u32 [%at], %got");
  }

  // A load counts only if its value is used.
  void use_result(u32 bytes) {
    emit("{}", bytes == 8 ? "cvt.u32.u64 %got, %got64" : "and.b32 %got, %got, 1");
    emit("nanosleep.u32 %got");
  }

  void fence() {
    if (dice_.one_in(3)) return emit("membar.{}", dice_.pick({"cta", "gl", "gl"}));
    emit("fence.{}.{}", dice_.pick({"sc", "acq_rel", "acq_rel", "acquire", "release"}), any_scope());
  }

  template <typename Write>
  void as(Actor actor, const Write& write) {
    const u32 end = new_label();
    skip_unless_equal("%id", actor.block * shape_.threads + actor.thread, end);
    write(Context{.lanes = lane_bit(actor.thread % kWarpSize),
                  .has_whole_blocks = false,
                  .is_one_thread = true,
                  .depth = kDeepest});
    place(end);
  }

  void maybe_fence(const Context& context) {
    if (dice_.one_in(2)) access(context);
    if (dice_.one_in(2)) fence();
    if (dice_.one_in(4)) access(context);
  }

  // One thread writes a flag, and another waits for that. Each part may be too weak.
  void handshake() {
    Actor from = any_actor();
    Actor to = any_actor();
    if (shape_.is_tame && from.block > to.block) std::swap(from, to);
    const bool is_shared = from.block == to.block && dice_.one_in(3);
    const Array flags =
        is_shared ? Array{"shared", "flags"} : Array{"global", std::to_string(shape_.arrays[0])};
    const Index flag{.source = "0", .add = dice_.below(6)};
    as(from, [&](const Context& context) {
      maybe_fence(context);
      set_address(flags, flag, 4, 0);
      if (dice_.one_in(2)) return emit("st{}.{}.u32 [%at], 1", strong_order("release"), flags.space);
      emit("atom{}.{}.add.u32 %got, [%at], 1", atomic_order(), flags.space);
    });
    as(to, [&](const Context& context) {
      const u32 again = new_label();
      set_address(flags, flag, 4, 0);
      place(again);
      if (dice_.one_in(shape_.is_tame ? 12 : 3)) {
        emit("atom{}.{}.or.b32 %seen, [%at], 0", atomic_order(), flags.space);
      } else {
        emit("ld{}.{}.u32 %seen, [%at]", strong_order("acquire"), flags.space);
      }
      emit("setp.eq.u32 %waits, %seen, 0");
      emit("@%waits bra L{}", again);
      if (dice_.one_in(8)) emit("st.{}.u32 [%at], 2", flags.space);
      maybe_fence(context);
    });
  }

  void named_barrier() {
    const u32 id = ++named_barriers_;
    const u32 first = dice_.below(warps());
    for (const u32 warp : {first, (first + 1) % warps()}) {
      const u32 end = new_label();
      skip_unless_equal("%warp", warp, end);
      emit("bar.{} {}, 64", warp == first && dice_.one_in(2) ? "arrive" : "sync", id);
      place(end);
    }
  }

  void branch(Context context) {
    const u32 otherwise = new_label();
    const u32 end = new_label();
    ++context.depth;
    Context rest = context;
    if (dice_.one_in(4)) {
      skip_unless_equal("%block", dice_.below(shape_.blocks), otherwise);
    } else if (dice_.one_in(3)) {
      skip_unless_equal("%warp", dice_.below(warps()), otherwise);
      rest.has_whole_blocks = context.has_whole_blocks = false;
    } else {
      const LaneMask lanes = dice_.pick({0xFFFFU, 0xFFFF0000U, 0x55555555U, 0x00FFFF00U, 0x3U, 0x6U, ~1U});
      emit("bfe.u32 %index, {}, %lane, 1", lanes);
      skip_unless_equal("%index", 1, otherwise);
      context.lanes &= lanes;
      rest.lanes &= ~lanes;
      rest.has_whole_blocks = context.has_whole_blocks = false;
    }
    statements(context, 1 + dice_.below(3));
    emit("{}", dice_.one_in(10) ? "ret" : fmt::format("bra L{}", end));
    place(otherwise);
    statements(rest, dice_.below(3));
    place(end);
  }

  void loop(Context context) {
    context.is_in_loop = true;
    ++context.depth;
    const u32 again = new_label();
    emit("mov.u32 %pass, 0");
    place(again);
    statements(context, 2 + dice_.below(4));
    emit("add.u32 %pass, %pass, 1");
    skip_unless_equal("%pass", 2 + dice_.below(2), again);
  }

  void cluster_barrier(std::string_view order) {
    emit("barrier.cluster.arrive{}", order);
    emit("barrier.cluster.wait");
  }

  // Moves the address to a block of the cluster, and returns its space.
  std::string map_to_peer() {
    emit("mapa.shared::cluster.u64 %at, %at, {}", dice_.below(shape_.cluster));
    return "shared::cluster";
  }

  // Each mbarrier waits for one arrival, and serves for one phase.
  void begin_async_work() {
    emit(".reg .b64 %from, %gate");
    const u32 end = new_label();
    skip_unless_equal("%thread", 0, end);
    for (u32 gate = 0; gate < kGates; ++gate) emit("mbarrier.init.shared.b64 [gates+{}], 1", 8 * gate);
    place(end);
    shape_.cluster > 1 ? cluster_barrier("") : emit("bar.sync 0");
  }

  const Array& any_array(std::string_view space) {
    const u32 first = space == "global" ? 0 : arrays_.size() - 2;
    return arrays_[first + dice_.below(2)];
  }

  // Leaves the source in `%from` and the target in `%at`.
  void set_copy_addresses(std::string_view from, std::string_view to, u32 bytes, bool is_by_one_thread) {
    for (const std::string_view space : {from, to}) {
      const Array& array = any_array(space);
      Index index = dice_.one_in(4) ? any_index() : array.index;
      if (is_by_one_thread) index = {.source = "0", .add = dice_.pick({0U, 0U, 1U, 2U, 8U})};
      // Most of a tame kernel's copies stay away from its other accesses, and from other blocks' copies.
      if (shape_.is_tame && !dice_.one_in(4)) {
        set_address(array, {.source = is_by_one_thread ? "%block" : "%id"}, is_by_one_thread ? 128 : bytes,
                    kArrayBytes / 2);
      } else {
        set_address(array, index, bytes, 0);
      }
      if (space == from) emit("mov.u64 %from, %at");
    }
  }

  void small_copy(bool is_by_one_thread) {
    const u32 bytes = dice_.pick({4, 4, 4, 8, 16});
    set_copy_addresses("global", "shared", bytes, is_by_one_thread);
    emit("cp.async.ca.shared.global [%at], [%from], {}", bytes);
  }

  void wait_for_bulk_copies() {
    emit("cp.async.bulk.wait_group{} {}", dice_.one_in(3) ? ".read" : "", dice_.pick({0, 0, 0, 1}));
  }

  // By one thread of each block, or of one.
  template <typename Write>
  void as_leader(const Write& write, bool is_in_each_block = true) {
    const u32 end = new_label();
    skip_unless_equal(is_in_each_block ? "%thread" : "%id", any_actor().thread, end);
    write();
    place(end);
  }

  void bulk_store() {
    as_leader(
        [&] {
          set_copy_addresses("shared", "global", 16, true);
          emit("fence.proxy.async");
          const bool reduces = dice_.one_in(4);
          emit("cp{}.async.bulk.global.shared::cta.bulk_group{} [%at], [%from], {}", reduces ? ".reduce" : "",
               reduces ? ".add.u32" : "", dice_.pick({16, 32, 128}));
          if (!dice_.one_in(8)) emit("cp.async.bulk.commit_group");
          if (!dice_.one_in(3)) wait_for_bulk_copies();
        },
        dice_.one_in(2));
  }

  // One thread of each block ends a new mbarrier's phase, in one of the ways that there are.
  void open_gate() {
    const u32 gate = 8 * gates_++;
    const u32 way = dice_.below(shape_.cluster > 1 ? 4 : 3);
    as_leader([&] {
      if (way == 0) return emit("mbarrier.arrive.shared.b64 _, [gates+{}]", gate);
      if (way == 1) {
        small_copy(true);
        return emit("cp.async.mbarrier.arrive.noinc.shared.b64 [gates+{}]", gate);
      }
      const u32 bytes = way == 2 ? dice_.pick({16, 32, 128}) : 4;
      emit("mbarrier.arrive.expect_tx.shared.b64 _, [gates+{}], {}", gate, bytes);
      set_copy_addresses("global", "shared", std::min(bytes, 16U), true);
      if (way == 3) return store_to_neighbour(gate);
      emit("fence.proxy.async");
      emit("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%at], [%from], {}, [gates+{}]",
           bytes, gate);
    });
    if (!dice_.one_in(4)) wait_at_gate(gate);
  }

  void store_to_neighbour(u32 gate) {
    set_value();
    emit("mov.u32 %index, %cluster_ctarank");
    emit("xor.b32 %index, %index, 1");
    emit("mov.u64 %gate, gates");
    emit("mapa.shared::cluster.u64 %gate, %gate, %index");
    emit("mapa.shared::cluster.u64 %at, %at, %index");
    emit("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%at], %value, [%gate+{}]", gate);
  }

  void wait_at_gate(u32 gate) {
    const u32 again = new_label();
    const u32 end = new_label();
    if (dice_.one_in(3)) skip_unless_equal(dice_.one_in(2) ? "%warp" : "%thread", 0, end);
    place(again);
    emit("mbarrier.try_wait.parity{}.shared.b64 %p, [gates+{}], 0",
         shape_.cluster > 1 ? ".acquire.cluster" : "", gate);
    emit("@!%p bra L{}", again);
    place(end);
  }

  void async_statement(const Context& context) {
    const u32 roll = dice_.below(context.depth == 0 ? 12 : 7);
    if (roll < 3) {
      small_copy(false);
      if (!dice_.one_in(4)) emit("cp.async.commit_group");
      if (dice_.one_in(2) || shape_.is_tame) emit("cp.async.wait_group 0");
      return;
    }
    if (roll < 4) return emit("cp.async.commit_group");
    if (roll < 6)
      return dice_.one_in(2) ? emit("cp.async.wait_all") : emit("cp.async.wait_group {}", dice_.below(2));
    if (roll < 7) return wait_for_bulk_copies();
    if (roll < 9 || gates_ == kGates) return bulk_store();
    if (roll < 10 && gates_ > 0) return wait_at_gate(8 * dice_.below(gates_));
    open_gate();
  }

  void statement(const Context& context) {
    const u32 roll = dice_.below(100);
    const bool is_outermost = context.depth == 0;
    if (shape_.is_async && dice_.one_in(3)) return async_statement(context);
    if (shape_.cluster > 1 && is_outermost && dice_.one_in(8))
      return cluster_barrier(dice_.one_in(4) ? ".relaxed" : "");
    if (roll < 12 && context.has_whole_blocks) return emit("bar.sync 0");
    if (roll < 20) return emit("bar.warp.sync {}", context.lanes);
    if (roll < 24) return emit("shfl.sync.bfly.b32 %got, %lane, 0, 31, {}", context.lanes);
    if (roll < 30) return fence();
    if (roll < 43 && context.depth < kDeepest) return branch(context);
    if (roll < 47 && !context.is_in_loop && context.depth < kDeepest) return loop(context);
    if (roll < 51 && is_outermost && warps() > 1 && named_barriers_ < 15) return named_barrier();
    if (roll < 63 && is_outermost) return handshake();
    if (roll < 75 && is_outermost) return as(any_actor(), [&](const Context& one) { access(one); });
    access(context);
  }

  void statements(const Context& context, u32 count) {
    for (u32 i = 0; i < count && context.lanes != 0; ++i) statement(context);
  }

  static constexpr u32 kDeepest = 2;
  static constexpr u32 kGates = 4;

  const Shape& shape_;
  Dice& dice_;
  std::vector<Array> arrays_;
  std::array<Actor, 3> actors_;
  std::string text_;
  u32 labels_ = 0;
  u32 gates_ = 0;
  u32 named_barriers_ = 0;
};

}  // namespace

std::string generate_kernel(const std::string& name, const Shape& shape, Dice& dice) {
  return Generator(shape, dice).kernel(name);
}

}  // namespace warpsan::testing
